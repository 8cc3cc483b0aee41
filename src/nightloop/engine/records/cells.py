"""Which cells a record hunt runs: one on each target for every solver, and then more for the best."""

import math
from collections import Counter
from collections.abc import Iterator

from nightloop.engine.cells.draws import hunt_draw
from nightloop.engine.records import titles
from nightloop.engine.records.table import Effort
from nightloop.engine.records.titles import hunt_of
from nightloop.engine.run import Run
from nightloop.engine.steps import race
from nightloop.problem.start import ignores_seed
from nightloop.store.best.titles import Hunted, Title
from nightloop.store.events import CHAMPION, Raced
from nightloop.store.measurements import CellRecord, gap_to_record

PLAIN_REPEATS = 64
"""A solver is given up on a target once so many cells in a row, from one start, have had the same value."""

REPEATS_WITHOUT_SEED = 4
"""The same, for a solver that never reads its seed."""

SHARE_AT_RECORD = 0.25
"""A target whose published record has been reached is thought this much less likely to improve."""


def judge(run: Run) -> None:
    """A failed cell ends a candidate's cells. One that holds a target stays in, unless it is suspect."""
    for one in run.state.candidates.values():
        cell = one.failed_cell
        if cell and not one.verdict and (cell.failure == "suspect" or not hunt_of(run).held_by(one.solver)):
            race.dismiss(run, one, race.disqualification(cell))


def schedule(run: Run) -> None:
    if run.jobs.free_workers() <= 0 or not run.clock.fits(1):
        return None
    for runner, position in _first_cells(run):
        if not run.jobs.is_running(f"race/{runner}/{position}"):
            return _start_first_cell(run, runner, position)
    # Between two iterations the next candidate may be a moment away, and it should not have to wait.
    is_idle = run.state.proposing_ended or run.state.conversation.any_in_flight or run.jobs.running("race/")
    may_spend = (
        run.state.proposing_ended or not run.clock.gpu.is_capped
    )  # Candidates need the GPU time first.
    if is_idle and may_spend and not run.experiments.any_running and (target := spare_target(run)):
        _start_spare_cell(run, target)
    return None


def first_cells_are_done(run: Run) -> bool:
    return not run.jobs.running("race/") and not (any(_first_cells(run)) and run.clock.fits(1))


def spare_target(run: Run) -> str | None:
    """The target on which another cell of the best solver is most likely to pay, if any is."""
    if math.isinf(run.clock.left()) or not run.clock.fits(1):
        return None
    hunt, solver = hunt_of(run), titles.best_solver(run)
    running = Counter(hunt.targets[int(job.split("/")[2])] for job in run.jobs.running("spare/"))
    chances = {target: _chance(run, solver, target, running[target]) for target in hunt.targets}
    best = max(chances, key=chances.__getitem__)
    return best if chances[best] > 0 else None


def _chance(run: Run, solver: str, target: str, running: int) -> float:
    """The share of its cells that have taken the title, counting one more that did and one that did not."""
    hunt = hunt_of(run)
    effort, title, record = (
        hunt.efforts[solver, target],
        hunt.titles.get(target),
        run.frozen.records.get(target),
    )
    if target not in hunt.to_beat or _repeats_itself(run, effort, title):
        return 0
    chance = (effort.titles + 1) / (effort.cells + running + 2)
    if title and record and gap_to_record(run.frozen.metric, record.value, title.value) <= 0:
        return 0 if record.proven else SHARE_AT_RECORD * chance
    return chance


def _repeats_itself(run: Run, effort: Effort, title: Title | None) -> bool:
    cell = effort.latest
    if cell is None or effort.repeats < REPEATS_WITHOUT_SEED:
        return False
    if cell.start and title and cell.start != title.solution:  # It has a new start to try.
        return False
    if ignores_seed(run.solvers.get(cell.solver)):
        return True
    # A solver that spends its time and then hands back its start is still searching.
    is_searching = hunt_of(run).is_its_start(cell) and cell.seconds_used >= run.frozen.seconds / 2
    return effort.repeats >= PLAIN_REPEATS and not is_searching


def _first_cells(run: Run) -> Iterator[tuple[str, int]]:
    """A candidate waits until its target has a value to beat, so that a mere tie never takes a title."""
    hunt = hunt_of(run)
    yield from ((CHAMPION, index) for index in range(len(hunt.targets)) if index not in hunt.champion_cells)
    for name in hunt.standings(closed=False):
        candidate = hunt.candidates[name]
        for position, target in enumerate(hunt.targets if 0 in candidate.cells else hunt.targets[:1]):
            if position not in candidate.cells and target in hunt.to_beat and not candidate.failed_cell:
                yield name, position


def _start_first_cell(run: Run, runner: str, position: int) -> None:
    def record(cells: list[CellRecord]) -> None:
        run.record(Raced(candidate=runner, position=position, cell=cells[0]))

    solver = run.frozen.champion if runner == CHAMPION else run.state.candidates[runner].solver
    draw = hunt_draw(run.frozen.uid, hunt_of(run).targets[position], 0)
    run.jobs.start(f"race/{runner}/{position}", [solver], draw, record)


def _start_spare_cell(run: Run, target: str) -> None:
    hunt = hunt_of(run)
    running = (int(job.split("/")[1]) for job in run.jobs.running("spare/"))
    number = max([0, *hunt.spare_cells, *running]) + 1

    def record(cells: list[CellRecord]) -> None:
        run.record(Hunted(number=number, cell=cells[0]))

    draw = hunt_draw(run.frozen.uid, target, number)
    run.jobs.start(f"spare/{number}/{hunt.targets.index(target)}", [titles.best_solver(run)], draw, record)
