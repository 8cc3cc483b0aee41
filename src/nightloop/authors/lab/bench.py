"""Running experiments on the development targets. The lab and `loop try` both measure through this."""

import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from dataclasses import dataclass, field
from threading import Event

from nightloop.problem.manifest import Metric
from nightloop.problem.packing import PackedInstance
from nightloop.problem.solver import Solver
from nightloop.workers.pool import Cell, Outcome, Pool
from nightloop.workers.scoring import Score

_LOOK_UP_SECONDS = 0.1


@dataclass(frozen=True)
class Trial:
    """One cell that an experiment wants."""

    solver: Solver
    target: str
    seed: int
    seconds: float


@dataclass(frozen=True)
class Reading:
    trial: Trial
    outcome: Outcome
    score: Score
    """The verifier's word on the outcome."""


@dataclass
class Bench:
    """Its cells go through the same workers as a run's, so each has a core to itself."""

    pool: Pool
    targets: Mapping[str, PackedInstance]
    metric: Metric
    seconds: float
    """The time that a cell has in the race."""
    verify: Callable[[Trial, Outcome], Score]
    solver_in: Callable[[Solver], Solver]
    """Picks the solver's own files out of a draft. It raises BadProposal if they may not be run."""
    runnable: Callable[[Solver], Solver]
    """Gives the files that a worker needs in order to run a solver."""
    allowance: float = math.inf
    """How many seconds of the workers' time it may use."""
    deadline: float = math.inf
    """When it must have finished, on the monotonic clock."""
    seconds_spent: float = 0
    cancelled: Event = field(default_factory=Event)

    def seconds_left(self) -> float:
        """The longest that one more job may take."""
        return max(0.0, min(self.allowance - self.seconds_spent, self.deadline - time.monotonic()))

    def measure(self, groups: Sequence[Sequence[Trial]]) -> list[list[Reading]]:
        """Run each group's trials in turn on one worker. If time runs out, the last groups are left out."""
        outcomes = self.run([self._cell(trial) for trial in group] for group in groups)
        return [
            [Reading(trial, each, self.verify(trial, each)) for trial, each in zip(group, done, strict=True)]
            for group, done in zip(groups, outcomes, strict=False)
        ]

    def run(self, jobs: Iterable[Sequence[Cell]]) -> list[list[Outcome]]:
        """Run as many of the jobs as there is time for, and return their outcomes in the same order.

        Raises MachineError if a worker fails, and CancelledError once `cancelled` is set.
        """
        started: list[Future[list[Outcome]]] = []
        running: dict[Future[list[Outcome]], float] = {}
        try:
            for cells in jobs:
                # A long queue would keep the race's cells waiting behind it.
                self._wait(running, until_fewer_than=max(self.pool.capacity(), 1))
                seconds = sum(cell.seconds for cell in cells)
                promised = self.seconds_spent + sum(running.values())
                if seconds > min(self.allowance - promised, self.seconds_left()):
                    break
                started.append(self.pool.submit(cells))
                running[started[-1]] = seconds
            self._wait(running, until_fewer_than=1)
        finally:
            for job in running:
                self.pool.cancel(job)
        return [job.result() for job in started]

    def _wait(self, running: dict[Future[list[Outcome]], float], until_fewer_than: int) -> None:
        while not self.cancelled.is_set():
            if len(running) < until_fewer_than:
                return
            for job in wait(running, _LOOK_UP_SECONDS, FIRST_COMPLETED).done:
                del running[job]
                self.seconds_spent += sum(outcome.seconds_held for outcome in job.result())
        raise CancelledError

    def _cell(self, trial: Trial) -> Cell:
        return Cell(self.runnable(trial.solver), self.targets[trial.target], trial.seconds, trial.seed)
