"""The race. It drops the candidates that fall behind, and keeps the workers busy."""

from collections.abc import Iterator
from dataclasses import dataclass

from nightloop.engine.cells import old_cells, race_cells
from nightloop.engine.cells.draws import race_draw
from nightloop.engine.run import Run
from nightloop.engine.state.race_table import Candidate
from nightloop.models.roles import PROPOSING, REVIEW
from nightloop.store.events import CHAMPION, Judged, Raced, Verdict
from nightloop.store.measurements import CellRecord, Draw


@dataclass(frozen=True)
class _Wanted:
    runner: str
    position: int
    host_class: str | None = None

    @property
    def job(self) -> str:
        return race_cells.job_name(self.runner, self.position)


def judge(run: Run) -> None:
    state = run.state
    for candidate in state.candidates.values():
        if not candidate.verdict and (cell := candidate.failed_cell):
            dismiss(run, candidate, disqualification(cell))
    for name, standing in state.race.standings(closed=state.field_closed).copy().items():
        if standing.drop and not state.candidates[name].is_finalist:
            dismiss(run, state.candidates[name], Verdict(status="lost", reason=standing.drop))


def check_old_cells(run: Run) -> None:
    if not run.frozen.race_salt and (checked := old_cells.due_check(run.state, run.past.champion_cells)):
        run.record(checked)


def dismiss(run: Run, candidate: Candidate, verdict: Verdict) -> None:
    run.jobs.cancel(f"race/{candidate.name}/")
    run.record(Judged(candidate=candidate.name, verdict=verdict))


def disqualification(cell: CellRecord) -> Verdict:
    status = "suspect" if cell.failure == "suspect" else "failed"
    last_line = cell.detail.strip().rpartition("\n")[2]
    return Verdict(status=status, reason=f"{cell.failure} on {cell.draw.label}: {last_line}")


def is_over(run: Run) -> bool:
    """No candidate is coming, and none wants a cell that there is time for."""
    state = run.state
    if not state.field_closed:
        return False
    return state.race.backlog(closed=True) == 0 or not (run.clock.fits(1) or run.jobs.running("race/"))


def schedule(run: Run) -> None:
    if (
        run.state.confirming
        or run.state.winner
        or (run.state.finalist and run.clock.gpu_cells_to_race() <= 0)
    ):
        return
    for wanted in _wanted(run):
        if run.jobs.free_workers() <= 0 or not run.clock.fits(1):
            return
        if not run.jobs.is_running(wanted.job) and not _reuse(run, wanted):
            _start(run, wanted)


def _wanted(run: Run) -> Iterator[_Wanted]:
    """List the cells to run, the most urgent first. The last ones are only likely to be wanted later."""
    state, full = run.state, run.state.race.rule.full
    standings = state.race.standings(closed=state.field_closed)
    best_first = sorted(standings, key=lambda name: -standings[name].mean)
    hurried = run.clock.left_to_propose(run.jobs.workers()) <= 0
    # With time in hand newcomers go first, since their results inform the next prompt.
    for name in best_first if hurried else sorted(best_first, key=lambda name: standings[name].wanted):
        yield from _missing(run, state.candidates[name], standings[name].wanted)
    if run.experiments.any_running:  # The lab has a better use for spare workers.
        return
    waiting = state.conversation.open(*PROPOSING, REVIEW)
    first_prompt_is_due = run.frozen.authors and not state.iterations and not state.proposing_ended
    if waiting or first_prompt_is_due or state.race.backlog(closed=False):
        unknown = (position for position in range(full) if position not in state.race.champion_cells)
        yield from (_Wanted(CHAMPION, position) for position in unknown)
    if run.clock.gpu.is_capped:  # An idle worker then saves something.
        return
    furthest = max(state.race.rule.checkpoints)
    for name in best_first:  # Run ahead, so that no worker waits for the last cell before a checkpoint.
        if standings[name].wanted > len(state.candidates[name].gains):
            ahead = max(full, standings[name].wanted + run.jobs.workers())
            yield from _missing(run, state.candidates[name], min(ahead, furthest))
    if waiting:
        for name, standing in state.race.standings(closed=True).items():
            yield from _missing(run, state.candidates[name], standing.wanted)
        for name in best_first:
            yield from _missing(run, state.candidates[name], furthest)


def _missing(run: Run, candidate: Candidate, positions: int) -> Iterator[_Wanted]:
    race = run.state.race
    passed_smoke = 0 in candidate.cells
    for position in range(len(candidate.gains), positions if passed_smoke else min(positions, 1)):
        cell = candidate.cells.get(position)
        if cell is None:
            yield _Wanted(candidate.name, position)
            if position not in race.champion_cells:
                yield _Wanted(CHAMPION, position)
        elif not race.champion_cell(position, cell.host_class):
            reachable = cell.host_class in run.jobs.host_classes()
            yield (
                _Wanted(CHAMPION, position, cell.host_class)
                if reachable
                else _Wanted(candidate.name, position)
            )


def _draw(run: Run, position: int) -> Draw:
    return race_draw(list(run.frozen.targets), position, run.frozen.race_salt, run.state.race.weighing)


def _reuse(run: Run, wanted: _Wanted) -> bool:
    """Take the champion's cell from an earlier night, if tonight's check has cleared those."""
    if wanted.runner != CHAMPION:
        return False
    draw = _draw(run, wanted.position)
    classes = {wanted.host_class} if wanted.host_class else run.jobs.host_classes()
    cell = old_cells.to_reuse(run.state, run.past.champion_cells, draw, classes)
    if cell is None or any(each.job == wanted.job for each in run.state.starved):
        return False
    _record(run, wanted, cell)
    return True


def _record(run: Run, wanted: _Wanted, cell: CellRecord) -> None:
    raced = Raced(candidate=wanted.runner, position=wanted.position, cell=cell)
    for event in race_cells.events_for(run.state, raced):
        run.record(event)


def _start(run: Run, wanted: _Wanted) -> None:
    def record(cells: list[CellRecord]) -> None:
        _record(run, wanted, cells[0])

    solver = run.frozen.champion if wanted.runner == CHAMPION else run.state.candidates[wanted.runner].solver
    draw = _draw(run, wanted.position)
    run.jobs.start(wanted.job, [solver], draw, record, wanted.host_class)
