"""Cells outside the race: rerunning the champion, and running a problem's baseline."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from nightloop.engine.cells.draws import race_draw
from nightloop.engine.run import Run
from nightloop.store.events import Measured
from nightloop.store.measurements import CellRecord, Draw

BASELINE_CELLS = 20


@dataclass(frozen=True)
class _Wanted:
    purpose: Literal["evaluation", "drift", "baseline"]
    index: int
    solver: str
    draw: Draw
    reference: CellRecord | None = None


def rerun_champion(run: Run) -> bool:
    """Start the cells that are due, and return True once there is nothing more to run."""
    return _measure(run, [*_evaluation(run), *_drift(run)])


def run_baseline(run: Run) -> bool:
    """Run the baseline on the winner's confirmation instances. Return True once all have run."""
    baseline = run.setup.problem.baseline
    if baseline is None or not run.state.winner:
        return True
    cells = [pair.candidate for pair in run.state.confirmations[-1].pairs[-BASELINE_CELLS:]]
    fresh = [cell for cell in cells if cell.host_class in run.jobs.host_classes()]
    return _measure(
        run, [_Wanted("baseline", i, baseline.hash, cell.draw, cell) for i, cell in enumerate(fresh)]
    )


def _evaluation(run: Run) -> Iterator[_Wanted]:
    """A calibration needs two seeds for each of its pairs."""
    seeds = run.settings.seed_count * (2 if run.frozen.mode == "calibration" else 1)
    targets = list(run.frozen.targets)
    for position in range(len(targets) * seeds):
        yield _Wanted("evaluation", position, run.frozen.champion, race_draw(targets, position))


def _drift(run: Run) -> Iterator[_Wanted]:
    """Repeat cells of the champion's confirmation. It was chosen for its race cells, so those flatter it."""
    frozen = run.frozen
    if frozen.mode != "evaluation" or frozen.seconds != frozen.champion_seconds:
        return
    for index, cell in enumerate(run.setup.repeatable_cells):
        if cell.solver == frozen.champion:
            yield _Wanted("drift", index, frozen.champion, cell.draw, cell)


def _measure(run: Run, wanted: Sequence[_Wanted]) -> bool:
    done = {(measured.purpose, measured.index) for measured in run.state.measurements}
    missing = [each for each in wanted if (each.purpose, each.index) not in done]
    for each in missing:
        job = f"measure/{each.purpose}/{each.index}"
        if run.jobs.free_workers() > 0 and run.clock.fits(1) and not run.jobs.is_running(job):
            _start(run, job, each)
    return not run.jobs.running("measure/") and not (missing and run.clock.fits(1))


def _start(run: Run, job: str, wanted: _Wanted) -> None:
    reference = wanted.reference

    def record(cells: list[CellRecord]) -> None:
        run.record(Measured(purpose=wanted.purpose, index=wanted.index, cell=cells[0], reference=reference))

    same_class = (
        reference.host_class if reference and reference.host_class in run.jobs.host_classes() else None
    )
    run.jobs.start(job, [wanted.solver], wanted.draw, record, same_class)
