"""How much time a run has left, and how it is shared between proposing, racing and confirming."""

import math
import time
from itertools import pairwise

from nightloop.engine.cells.gpu_time import ASSUMED_START_SECONDS, GpuMeter
from nightloop.engine.state.run_state import RunState
from nightloop.stats.leading import CONFIRMATION_SHARE, cells_to_confirm

CELLS_PER_CANDIDATE = 40  # The race wants about this many more once no new candidate can come.
LAST_RACE_SHARE = 0.25


class Clock:
    """The limit --wall-minutes follows the monotonic clock, while --deadline-epoch follows the calendar.

    The limit --gpu-minutes is shared out in the same way, but it does not run down while a model thinks. So
    it ends a stage once that stage's part is spent, and never shortens the wait for a reply.
    """

    def __init__(self, state: RunState) -> None:
        self._state = state
        self._started = time.monotonic() - state.elapsed
        self.gpu = GpuMeter(state.frozen.cell_size.gpus, state.gpu_seconds, state.limits.gpu_minutes)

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
        seconds = self._state.frozen.seconds
        return cells * (seconds + ASSUMED_START_SECONDS) <= self.left() and self.gpu.fits([seconds] * cells)

    def nearest_limit(self) -> str:
        """The stop reason of a run that has no time for more."""
        return "gpu_minutes" if self._gpu_cells_to_propose() <= 0 else "deadline"

    def gpu_cells_left(self) -> float:
        """How many more cells --gpu-minutes allows. Like the last seconds, its last part holds no pair."""
        pair = self.gpu.worst_case([self._state.frozen.seconds] * 2)
        return self._gpu_cells(self.gpu.cap - self.gpu.used() - pair)

    def gpu_cells_to_race(self) -> float:
        """The same, without the cells that are kept for a confirmation."""
        if self._state.frozen.is_short:
            return self.gpu_cells_left()
        thorough_pairs = self._state.settings.thorough_pairs if math.isfinite(self.left()) else 0
        return self.gpu_cells_left() - cells_to_confirm(thorough_pairs, self._gpu_cells(self.gpu.cap))

    def left_to_race(self, workers: int) -> float:
        """The time left until a finalist must be named, if it is still to be reviewed and confirmed."""
        if self.gpu_cells_to_race() <= 0:
            return 0
        if self._state.frozen.is_short:
            return self.left()
        cells = cells_to_confirm(self._state.settings.thorough_pairs, math.inf)
        needed = self._work(cells, workers) + self.reply_seconds()
        return self.left() - min(needed, CONFIRMATION_SHARE * self._total())

    def left_to_propose(self, workers: int) -> float:
        """The time before a new candidate could no longer finish the race."""
        if self._gpu_cells_to_propose() <= 0:
            return 0
        needed = self._work(self._cells_to_finish_race(), workers)
        return self.left_to_race(workers) - min(needed, LAST_RACE_SHARE * self._total())

    def reply_seconds(self) -> float:
        """How long the slowest of the latest calls took."""
        return max((call.seconds for call in self._state.conversation.calls[-4:]), default=0.0)

    def cells_in(self, seconds: float, workers: int) -> float:
        return max(seconds, 0) / self._work(1, workers)

    def cells_left(self, workers: int) -> float:
        """No pair starts unless it could use all of its time, so the last seconds hold no cells."""
        cells = self.cells_in(self.left() - 2 * (self._state.frozen.seconds + ASSUMED_START_SECONDS), workers)
        return _within(cells, self.gpu_cells_left())

    def cells_to_race(self, workers: int) -> float:
        return _within(self.cells_in(self.left_to_race(workers), workers), self.gpu_cells_to_race())

    def cells_in_all(self, workers: int) -> float:
        return _within(self.cells_in(self._total(), workers), self._gpu_cells(self.gpu.cap))

    def _cells_to_finish_race(self) -> int:
        race = self._state.race
        return 2 * race.rule.full + CELLS_PER_CANDIDATE * len(race.candidates)

    def _gpu_cells_to_propose(self) -> float:
        last_race = min(self._cells_to_finish_race(), LAST_RACE_SHARE * self._gpu_cells(self.gpu.cap))
        return self.gpu_cells_to_race() - last_race

    def _gpu_cells(self, gpu_seconds: float) -> float:
        return gpu_seconds / (self.gpu.gpus * self.cell_seconds()) if self.gpu.is_capped else math.inf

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


def _within(cells: float, gpu_cells: float) -> float:
    """A run plans to fill its time only if it has a deadline. A cap on GPU time is not one."""
    return min(cells, max(gpu_cells, 0)) if math.isfinite(cells) else cells
