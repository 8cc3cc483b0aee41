"""How much time a run has left, and how it is shared between proposing, racing and confirming."""

import math
import time
from itertools import pairwise

from nightloop.engine.state.run_state import RunState
from nightloop.stats.leading import CONFIRMATION_SHARE, cells_to_confirm

ASSUMED_START_SECONDS = 1.0
CELLS_PER_CANDIDATE = 40  # The race wants about this many more once no new candidate can come.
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
        cells = cells_to_confirm(self._state.settings.thorough_pairs, math.inf)
        needed = self._work(cells, workers) + self.reply_seconds()
        return self.left() - min(needed, CONFIRMATION_SHARE * self._total())

    def left_to_propose(self, workers: int) -> float:
        """The time before a new candidate could no longer finish the race."""
        race = self._state.race
        needed = self._work(2 * race.rule.full + CELLS_PER_CANDIDATE * len(race.candidates), workers)
        return self.left_to_race(workers) - min(needed, LAST_RACE_SHARE * self._total())

    def reply_seconds(self) -> float:
        """How long the slowest of the latest calls took."""
        return max((call.seconds for call in self._state.conversation.calls[-4:]), default=0.0)

    def cells_in(self, seconds: float, workers: int) -> float:
        return max(seconds, 0) / self._work(1, workers)

    def cells_left(self, workers: int) -> float:
        """No pair starts unless it could use all of its time, so the last seconds hold no cells."""
        return self.cells_in(self.left() - 2 * (self._state.frozen.seconds + ASSUMED_START_SECONDS), workers)

    def cells_in_all(self, workers: int) -> float:
        return self.cells_in(self._total(), workers)

    def _work(self, cells: float, workers: int) -> float:
        return cells * max(self.cell_seconds() / max(workers, 1), self._recent_pace())

    def _recent_pace(self) -> float:
        """The time from one cell to the next, which for short cells is mostly our own work.

        The longest gaps are left out, because those are waits for a model.
        """
        times = self._state.cell_times
        if len(times) < (times.maxlen or 0):
            return 0.0
        gaps = sorted(later - earlier for earlier, later in pairwise(times))[:-10]
        return sum(gaps) / len(gaps)

    def _elapsed(self) -> float:
        return time.monotonic() - self._started

    def _total(self) -> float:
        return self._elapsed() + max(self.left(), 0)
