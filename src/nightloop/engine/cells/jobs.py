"""Sending cells to the workers, and turning what comes back into verified records."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future

from nightloop.engine.cells.in_flight import InFlight
from nightloop.engine.cells.instances import Loaded
from nightloop.engine.cells.keeper import Keeper, Task
from nightloop.engine.cells.starvation import may_rerun, starved_beside
from nightloop.engine.setup.preflight import Setup
from nightloop.engine.state.recorder import Recorder
from nightloop.engine.state.solvers import Solvers
from nightloop.errors import MachineError
from nightloop.store.best.titles import Credit
from nightloop.store.events import JobFaulted, JobStarted
from nightloop.store.events.machine import Starved
from nightloop.store.measurements import CellRecord, Draw
from nightloop.workers.pool import Cell, Outcome, Pool
from nightloop.workers.scoring import score

MAX_FAULTS_PER_JOB = 3
_PREFIX = "job/"


class Jobs:
    """A job is one cell or one pair on one worker. Its name, such as `race/c1/4`, says what it is for."""

    def __init__(
        self, setup: Setup, recorder: Recorder, solvers: Solvers, pool: Pool, in_flight: InFlight
    ) -> None:
        self._setup = setup
        self._recorder = recorder
        self._frozen = recorder.state.frozen
        self._solvers = solvers
        self._pool = pool
        self._in_flight = in_flight
        self._keeper = Keeper(setup.workspace, setup.problem)

    def workers(self) -> int:
        return self._pool.capacity()

    def free_workers(self) -> int:
        return self.workers() - len(self.running())

    def host_classes(self) -> frozenset[str]:
        return self._pool.host_classes()

    def running(self, prefix: str = "") -> list[str]:
        return [key.removeprefix(_PREFIX) for key in self._in_flight.keys(_PREFIX + prefix)]

    def is_running(self, job: str) -> bool:
        return _PREFIX + job in self._in_flight

    def cancel(self, prefix: str = "") -> None:
        for job in self.running(prefix):
            self._pool.cancel(self._in_flight.forget(_PREFIX + job))

    def start(
        self,
        job: str,
        solvers: Sequence[str],
        draw: Draw,
        on_done: Callable[[list[CellRecord]], None],
        host_class: str | None = None,
    ) -> None:
        """Run the solvers in turn on one worker. After a machine fault, the step simply asks again."""
        instance = self._setup.instances.drawn(draw)
        programs = [self._setup.problem.runnable(self._solvers.get(solver)) for solver in solvers]
        tasks = [self._keeper.task(program, draw.target, instance) for program in programs]
        cells = [
            Cell(program, task.packed, self._frozen.seconds, draw.seed)
            for program, task in zip(programs, tasks, strict=True)
        ]

        def finish(future: Future[list[Outcome]]) -> None:
            try:
                outcomes = future.result()
            except MachineError as error:
                self._note_fault(job, error)
            else:
                results = zip(solvers, outcomes, tasks, strict=True)
                on_done(
                    [
                        self._verified(solver, outcome, draw, instance, task)
                        for solver, outcome, task in results
                    ]
                )

        self._recorder.record(JobStarted(job=job))
        self._in_flight.add(_PREFIX + job, self._pool.submit(cells, host_class), finish)

    def start_pair(
        self,
        job: str,
        candidate: str,
        draw: Draw,
        champion_first: bool,
        on_done: Callable[[CellRecord, CellRecord], None],
    ) -> None:
        """Run both cells on one worker, one straight after the other, so that no drift favours either.

        `on_done` is given the champion's cell and then the candidate's, whichever ran first. If the machine
        starved one of them, it is not called, and the step simply asks again.
        """

        def finish(champions: CellRecord, candidates: CellRecord) -> None:
            state = self._recorder.state
            shares = starved_beside(champions, candidates, state) or starved_beside(
                candidates, champions, state
            )
            if shares and may_rerun(job, state):
                self._recorder.record(Starved(job=job, cells=(champions, candidates), shares=shares))
            else:
                on_done(champions, candidates)

        if champion_first:
            self.start(job, [self._frozen.champion, candidate], draw, lambda cells: finish(*cells))
        else:
            self.start(job, [candidate, self._frozen.champion], draw, lambda cells: finish(*reversed(cells)))

    def _note_fault(self, job: str, error: MachineError) -> None:
        self._recorder.record(JobFaulted(job=job, detail=self._setup.guard.storable(str(error))))
        if sum(fault.job == job for fault in self._recorder.state.faults) % MAX_FAULTS_PER_JOB == 0:
            raise error

    def _verified(
        self, solver: str, outcome: Outcome, draw: Draw, instance: Loaded, task: Task
    ) -> CellRecord:
        blobs, storable = self._recorder.folder.blobs, self._setup.guard.storable
        record = self._frozen.records.get(draw.target or "")
        scored = score(self._setup.problem, instance.values, draw.seed, outcome, record)
        answer = None
        if outcome.answers and not outcome.failure:
            last = outcome.answers[-1]
            answer = self._setup.problem.answer_to_keep(instance.values, last.json, last.seconds)
        cell = CellRecord(
            solver=solver,
            draw=draw,
            instance=instance.packed.hash,
            value=scored.value,
            failure=scored.failure.kind if scored.failure else None,
            detail=storable(scored.failure.detail) if scored.failure else "",
            solution=blobs.put(answer) if answer else None,
            log=blobs.put(storable(outcome.log).encode()) if outcome.log else None,
            curve=scored.curve,
            counters={name: value for name, value in scored.counters.items() if storable(name) == name},
            to_match=dict(scored.to_match),
            improvements=outcome.answer_count,
            seconds_used=round(outcome.seconds_used, 3),
            seconds_held=round(outcome.seconds_held, 3),
            processor=outcome.processor,
            host=outcome.host,
            host_class=outcome.host_class,
            start=blobs.put(task.start.answer) if task.start else None,
            start_value=task.start.value if task.start else None,
        )
        may_mismatch = cell.to_match and solver != self._frozen.champion
        if scored.best and draw.target and not may_mismatch:
            (best, value), finder, credit = scored.best, self._solvers.get(solver), self._credit(solver)
            answer = self._setup.problem.answer_to_keep(instance.values, best.json, best.seconds)
            self._keeper.offer(draw.target, instance, answer, value, finder, credit, self._frozen.run_id)
        return cell

    def _credit(self, solver: str) -> Credit:
        for one in self._recorder.state.candidates.values():
            if one.proposal.solver == solver and not one.proposal.refused:
                return Credit(
                    provider=one.proposal.provider, idea=one.proposal.idea, family=one.proposal.family
                )
        hunt = self._recorder.state.hunt
        if hunt and solver != self._frozen.champion and (credit := hunt.credit_of(solver)):
            return credit
        return Credit(provider="champion", idea="an earlier champion")
