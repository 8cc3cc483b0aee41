"""How much time a run has left, and how it is shared between proposing, racing and confirming."""

import math
import time

from nightloop.engine.state.run_state import RunState

ASSUMED_START_SECONDS = 1.0
PLANNED_PAIRS = 80
CELLS_PER_CANDIDATE = 8  # The race wants about this many more once no new candidate can come.
CONFIRMATION_SHARE = 0.4
LAST_RACE_SHARE = 0.25


class Clock:
    """The limit --wall-minutes follows the monotonic clock, while --deadline-epoch follows the calendar."""

    def __init__(self, state: RunState) -> None:
        self._state = state
        self._started = time.monotonic() - state.elapsed

    def left(self) -> float:
        limits = self._state.limits
        by_wall = (limits.wall_minutes or math.inf) * 60 - self._elapsed()
        return min(by_wall, (limits.deadline_epoch or math.inf) - time.time())

    def cell_seconds(self) -> float:
        """How long a cell really holds a worker."""
        state = self._state
        assumed = state.frozen.seconds + ASSUMED_START_SECONDS
        return (state.seconds_held + assumed) / (state.cells + 1)

    def fits(self, cells: int) -> bool:
        """Whether so many cells in a row end in time, even if each uses all of its own."""
        return cells * (self._state.frozen.seconds + ASSUMED_START_SECONDS) <= self.left()

    def left_to_race(self, workers: int) -> float:
        """The time left until a finalist must be named, if it is still to be reviewed and confirmed."""
        if self._state.frozen.is_short:
            return self.left()
        needed = self._work(2 * PLANNED_PAIRS, workers) + self.reply_seconds()
        return self.left() - min(needed, CONFIRMATION_SHARE * self._total())

    def left_to_propose(self, workers: int) -> float:
        """The time before a new candidate could no longer finish the race."""
        race = self._state.race
        needed = self._work(2 * race.rule.full + CELLS_PER_CANDIDATE * len(race.candidates), workers)
        return self.left_to_race(workers) - min(needed, LAST_RACE_SHARE * self._total())

    def reply_seconds(self) -> float:
        """How long the slowest of the latest calls took."""
        return max((call.seconds for call in self._state.conversation.calls[-4:]), default=0.0)

    def _work(self, cells: int, workers: int) -> float:
        return cells * self.cell_seconds() / max(workers, 1)

    def _elapsed(self) -> float:
        return time.monotonic() - self._started

    def _total(self) -> float:
        return self._elapsed() + max(self.left(), 0)
