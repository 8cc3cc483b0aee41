"""Deciding when a run gives up waiting for a cluster's first worker.

The run's own clock cannot decide this, because the ledger is not open yet.
"""

import math
import time

from nightloop.config.run import RunSettings
from nightloop.errors import MachineError
from nightloop.store.control import Control


class PausedError(MachineError):
    """The workspace was paused before the run had a worker."""


class Patience:
    def __init__(self, settings: RunSettings, elapsed: float, control: Control) -> None:
        by_wall = (settings.wall_minutes or math.inf) * 60 - elapsed
        left = min(by_wall, (settings.deadline_epoch or math.inf) - time.time())
        # A run that is already out of time was resumed only to write its evidence, so it may wait.
        self._until = time.monotonic() + left if left > 0 else math.inf
        self._control = control

    def check(self) -> None:
        if self._control.paused:
            raise PausedError("The workspace is paused. `loop resume` lifts the pause.")
        if self._control.stopped:
            raise MachineError("The run was stopped before the cluster had a worker for it.")
        if time.monotonic() > self._until:
            raise MachineError("The deadline came before the cluster had a worker for the run.")
