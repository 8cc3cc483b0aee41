"""Running experiments on the development targets. The lab and `loop try` both measure through this."""

import math
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from dataclasses import dataclass, field, replace
from itertools import count, takewhile
from threading import Event

from nightloop.problem.manifest import Metric
from nightloop.problem.packing import PackedInstance
from nightloop.problem.solver import Solver
from nightloop.problem.start import takes_start
from nightloop.store.measurements import MISMATCH, ProcessorTime, mismatch
from nightloop.workers.pool import Cell, Failure, Outcome, Pool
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


@dataclass(frozen=True)
class _Job:
    index: int
    cells: Sequence[Cell]
    started: float


@dataclass
class Bench:
    """Its cells go through the same workers as a run's, so each has its cores and GPUs to itself."""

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
    with_start: Callable[[str], PackedInstance] | None = None
    """In a record hunt, this gives a target's instance together with its best solution so far."""
    must_match: Solver | None = None
    """The champion, if other solvers have to print what it prints. It runs beside every group of trials."""
    shown_in_shell: Callable[[Solver], Solver] | None = None
    """Gives the files that the shell gets, which are otherwise those of `runnable`."""
    shows_output: bool = False
    """Whether a cell's output is worth showing even if it did not fail, as an evaluator's artefacts are."""
    allowance: float = math.inf
    """How many seconds of the workers' time it may use."""
    deadline: float = math.inf
    """When it must have finished, on the monotonic clock."""
    fits_gpu_time: Callable[[Sequence[float]], bool] = lambda cell_seconds: True
    """Whether cells of these lengths fit in a run's GPU time, which the race and other labs spend too."""
    seconds_spent: float = 0
    processor_times: list[ProcessorTime] = field(default_factory=list)
    """How the core was shared in each cell so far."""
    cancelled: Event = field(default_factory=Event)

    def seconds_left(self) -> float:
        """The longest that one more job may take."""
        return max(0.0, min(self.allowance - self.seconds_spent, self.deadline - time.monotonic()))

    def measure(
        self, groups: Sequence[Sequence[Trial]], stop_after: Callable[[list[Reading]], bool] = lambda _: False
    ) -> list[list[Reading]]:
        """Run each group's trials in turn on one worker. If time runs out, the last groups are left out.

        `stop_after` sees each group as it finishes. Once it has returned True, no further group starts.
        """
        readings: dict[int, list[Reading]] = {}
        planned = [self._with_champion(group) for group in groups]

        def read(index: int, outcomes: list[Outcome]) -> bool:
            results = zip(planned[index], outcomes, strict=True)
            verified = [Reading(trial, each, self.verify(trial, each)) for trial, each in results]
            readings[index] = self._held_to_champion(verified)[: len(groups[index])]
            return stop_after(readings[index])

        done = self.run(([self._cell(trial) for trial in group] for group in planned), read)
        return [readings[index] for index in range(len(done))]

    def run(
        self,
        jobs: Iterable[Sequence[Cell]],
        stop_after: Callable[[int, list[Outcome]], bool] = lambda index, outcomes: False,
    ) -> list[list[Outcome]]:
        """Run as many of the jobs as there is time for, and return their outcomes in the same order.

        Nobody knows beforehand how long compiling takes, so a job that has started may pass the allowance
        by that much. At the deadline it is ended.

        Raises MachineError if a worker fails, and CancelledError once `cancelled` is set.
        """
        waiting = enumerate(jobs)
        upcoming = next(waiting, None)
        running: dict[Future[list[Outcome]], _Job] = {}
        finished: dict[int, list[Outcome]] = {}
        try:
            while time.monotonic() < self.deadline:
                if self.cancelled.is_set():
                    raise CancelledError
                if upcoming and self._may_start(upcoming[1], running.values()):
                    running[self.pool.submit(upcoming[1])] = _Job(*upcoming, time.monotonic())
                    upcoming = next(waiting, None)
                    continue
                if not running:
                    break
                for job in wait(running, _LOOK_UP_SECONDS, FIRST_COMPLETED).done:
                    index = running.pop(job).index
                    finished[index] = job.result()
                    self.seconds_spent += sum(outcome.seconds_held for outcome in finished[index])
                    self.processor_times += [each.processor for each in finished[index] if each.processor]
                    if stop_after(index, finished[index]):
                        upcoming = None
        finally:
            for job, unfinished in running.items():
                self.pool.cancel(job)
                self.seconds_spent += time.monotonic() - unfinished.started
        return [finished[index] for index in takewhile(finished.__contains__, count())]

    def targets_with_starts(self) -> Mapping[str, PackedInstance]:
        return (
            {target: self.with_start(target) for target in self.targets} if self.with_start else self.targets
        )

    def instance(self, trial: Trial) -> PackedInstance:
        if self.with_start and takes_start(trial.solver):
            return self.with_start(trial.target)
        return self.targets[trial.target]

    def _with_champion(self, group: Sequence[Trial]) -> Sequence[Trial]:
        """The trials of a group share their target and their seed."""
        if self.must_match is None or any(trial.solver.hash == self.must_match.hash for trial in group):
            return group
        return [*group, replace(group[0], solver=self.must_match)]

    def _held_to_champion(self, readings: list[Reading]) -> list[Reading]:
        if self.must_match is None:
            return readings
        champions = next(each for each in readings if each.trial.solver.hash == self.must_match.hash)
        held = []
        for each in readings:
            detail = mismatch(champions.score.to_match, each.score.to_match, with_values=True)
            failed = Score(failure=Failure(MISMATCH, detail or ""), counters=each.score.counters)
            held.append(replace(each, score=failed) if detail else each)
        return held

    def _may_start(self, cells: Sequence[Cell], running: Collection[_Job]) -> bool:
        # A long queue would keep the race's cells waiting behind it.
        if len(running) >= max(self.pool.capacity(), 1):
            return False
        if not self.fits_gpu_time([cell.seconds for cell in cells]):
            return False
        promised = self.seconds_spent + sum(cell.seconds for job in running for cell in job.cells)
        return sum(cell.seconds for cell in cells) <= min(self.allowance - promised, self.seconds_left())

    def _cell(self, trial: Trial) -> Cell:
        return Cell(self.runnable(trial.solver), self.instance(trial), trial.seconds, trial.seed)
