"""A run together with the views that it leaves in its folder."""

from nightloop.engine.launch import Launched, launch
from nightloop.engine.run import Watcher
from nightloop.settings import RunSettings
from nightloop.store.control import Control
from nightloop.store.workspace import Workspace


def run_and_report(
    workspace: Workspace, settings: RunSettings, watcher: Watcher, control: Control | None = None
) -> Launched:
    return launch(workspace, settings, watcher, control=control)
