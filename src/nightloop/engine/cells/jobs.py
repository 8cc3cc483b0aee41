"""Sending cells to the workers, and turning what comes back into verified records."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future

import orjson

from nightloop.engine.cells.instances import Loaded
from nightloop.engine.cells.scoring import score
from nightloop.engine.run import Run
from nightloop.errors import MachineError
from nightloop.store.best_solutions import BestSolution
from nightloop.store.events import JobFaulted, JobStarted
from nightloop.store.measurements import CellRecord, Draw
from nightloop.workers.pool import Cell, Outcome

MAX_FAULTS_PER_JOB = 3
_PREFIX = "job/"


def free_workers(run: Run) -> int:
    return run.pool.capacity() - len(running(run))


def running(run: Run, prefix: str = "") -> list[str]:
    return [key.removeprefix(_PREFIX) for key in run.in_flight.keys(_PREFIX + prefix)]


def is_running(run: Run, job: str) -> bool:
    return _PREFIX + job in run.in_flight


def cancel(run: Run, prefix: str = "") -> None:
    for job in running(run, prefix):
        run.pool.cancel(run.in_flight.forget(_PREFIX + job))


def start(
    run: Run,
    job: str,
    solvers: Sequence[str],
    draw: Draw,
    on_done: Callable[[list[CellRecord]], None],
    host_class: str | None = None,
) -> None:
    """Run the solvers in turn on one worker. After a machine fault the job is simply wanted again."""
    instance = run.setup.instances.drawn(draw)
    cells = [
        Cell(run.problem.runnable(run.solver(solver)), instance.packed, run.frozen.seconds, draw.seed)
        for solver in solvers
    ]

    def finish(future: Future[list[Outcome]]) -> None:
        try:
            outcomes = future.result()
        except MachineError as error:
            _note_fault(run, job, error)
        else:
            on_done([_verified(run, *each, draw, instance) for each in zip(solvers, outcomes, strict=True)])

    run.record(JobStarted(job=job))
    run.in_flight.add(_PREFIX + job, run.pool.submit(cells, host_class), finish)


def start_pair(
    run: Run,
    job: str,
    candidate: str,
    draw: Draw,
    champion_first: bool,
    on_done: Callable[[CellRecord, CellRecord], None],
) -> None:
    """Both cells run on one worker, one straight after the other, so a changing machine favours neither."""
    order = 1 if champion_first else -1
    start(run, job, [run.frozen.champion, candidate][::order], draw, lambda cells: on_done(*cells[::order]))


def _note_fault(run: Run, job: str, error: MachineError) -> None:
    run.record(JobFaulted(job=job, detail=run.storable(str(error))))
    if sum(fault.job == job for fault in run.state.faults) % MAX_FAULTS_PER_JOB == 0:
        raise error


def _verified(run: Run, solver: str, outcome: Outcome, draw: Draw, instance: Loaded) -> CellRecord:
    scored = score(
        run.problem, instance.values, draw.seed, outcome, run.frozen.records.get(draw.target or "")
    )
    answer = outcome.answers[-1].json if outcome.answers and not outcome.failure else None
    cell = CellRecord(
        solver=solver,
        draw=draw,
        instance=instance.packed.hash,
        value=scored.value,
        failure=scored.failure.kind if scored.failure else None,
        detail=run.storable(scored.failure.detail) if scored.failure else "",
        solution=run.blobs.put(answer) if answer else None,
        log=run.blobs.put(run.storable(outcome.log).encode()) if outcome.log else None,
        curve=scored.curve,
        improvements=outcome.answer_count,
        seconds_used=round(outcome.seconds_used, 3),
        seconds_held=round(outcome.seconds_held, 3),
        host=outcome.host,
        host_class=outcome.host_class,
    )
    if answer and not cell.failure:
        _offer_as_best(run, cell, instance, answer)
    return cell


def _offer_as_best(run: Run, cell: CellRecord, instance: Loaded, answer: bytes) -> None:
    target, metric = cell.draw.target, run.frozen.metric
    if target and cell.value is not None and run.best_solutions.could_improve(metric, target, cell.value):
        best = BestSolution(
            target=target,
            instance=cell.instance,
            rules_hash=run.frozen.rules_hash,
            value=cell.value,
            solver=cell.solver,
            run_id=run.frozen.run_id,
            solution=orjson.loads(answer),
        )
        run.best_solutions.offer(metric, best, lambda old: run.problem.evaluate(instance.values, old))
