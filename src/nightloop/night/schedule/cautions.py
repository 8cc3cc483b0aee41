"""What would go wrong at night, though it works in the user's terminal now."""

import os
import time
from collections.abc import Iterator

from nightloop.night.env_file import night_variables
from nightloop.night.plan import plan_night
from nightloop.night.record import NightRecord
from nightloop.store.control import Control
from nightloop.store.workspace import Workspace


def cautions(workspace: Workspace) -> Iterator[str]:
    yield from plan_night(NightRecord(workspace, "night-to-come"), time.time()).faults
    available = night_variables(workspace)
    for name, provider in workspace.config.providers.items():
        if provider.key_variable and provider.key_variable not in available:
            yield (
                f"{name} needs {provider.key_variable}, which a scheduled night does not inherit. "
                "Put it in a file of NAME=value lines, and name that with env_file in [night]."
            )
    if zone := os.environ.get("TZ"):
        yield f"TZ is {zone} here, but a scheduled night follows the system's time zone."
    if Control(workspace).paused:
        yield "The workspace is paused, so no night works until `loop resume`."
