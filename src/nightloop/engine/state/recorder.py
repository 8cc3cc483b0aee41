"""The only way in which a run's state changes: an event goes to the ledger, and then into the state."""

from typing import Protocol

from nightloop.engine.records.clock import HuntClock
from nightloop.engine.state.clock import Clock
from nightloop.engine.state.run_state import RunState
from nightloop.store.events import Event
from nightloop.store.ledger import Ledger
from nightloop.store.workspace import RunFolder


class Watcher(Protocol):
    """The engine prints nothing. Whoever starts a run watches it through this."""

    def note(self, text: str) -> None:
        """Hear of something that is not a fact of the run, such as an image being built."""

    def event(self, state: RunState, seconds_left: float) -> None:
        """Hear that `state.last` has just been recorded."""


class Recorder:
    def __init__(self, folder: RunFolder, ledger: Ledger, state: RunState, watcher: Watcher) -> None:
        self.folder = folder
        self.state = state
        self.clock = HuntClock(state) if state.hunt else Clock(state)
        self._ledger = ledger
        self._watcher = watcher
        watcher.event(state, self.clock.left())

    def record(self, event: Event) -> None:
        self.state.apply(self._ledger.append(event))
        self._watcher.event(self.state, self.clock.left())

    def reread(self) -> None:
        """Replace the state with what the ledger on disk says."""
        self._ledger = Ledger(self.folder.ledger)
        self.state = RunState.fold(self._ledger.read()) or self.state
