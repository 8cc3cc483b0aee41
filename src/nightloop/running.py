"""Launching a run, and then leaving its report in its folder."""

from nightloop.engine.launch import launch
from nightloop.engine.setup.resolve import RunRequest
from nightloop.engine.state.recorder import Watcher
from nightloop.report.html.writing import leave_page
from nightloop.report.terminal.summary import Reported
from nightloop.store.control import Control
from nightloop.store.workspace import Workspace


def run_and_report(
    workspace: Workspace, request: RunRequest, watcher: Watcher, control: Control | None = None
) -> Reported:
    launched = launch(workspace, request, watcher, control=control)
    if launched.state:
        in_a_hurry = launched.result.status in ("interrupted", "paused")
        if trouble := leave_page(workspace, launched.folder, launched.state, with_picture=not in_a_hurry):
            watcher.note(trouble)
    return Reported(launched.folder, launched.result, launched.state, workspace)
