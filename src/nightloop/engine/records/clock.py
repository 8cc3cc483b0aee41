"""How a record hunt shares its time. It keeps none for a confirmation."""

from nightloop.engine.state.clock import LAST_RACE_SHARE, Clock

REPLIES_FOR_A_REVIEW = 2
REVIEW_SHARE = 0.2


class HuntClock(Clock):
    def left_to_race(self, workers: int) -> float:
        return self.left() - min(REPLIES_FOR_A_REVIEW * self.reply_seconds(), REVIEW_SHARE * self._total())

    def gpu_cells_to_race(self) -> float:
        return self.gpu_cells_left()

    def left_to_propose(self, workers: int) -> float:
        """A candidate's first cell runs alone, and then it needs one on each other target."""
        if self._gpu_cells_to_propose() <= 0:
            return 0
        needed = self.cell_seconds() + self._work(len(self._state.frozen.targets) - 1, workers)
        return self.left_to_race(workers) - min(needed, LAST_RACE_SHARE * self._total())

    def _cells_to_finish_race(self) -> int:
        return len(self._state.frozen.targets)
