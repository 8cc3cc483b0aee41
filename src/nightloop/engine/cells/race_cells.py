"""Keeping the race fair. Of two cells with unequal shares of a core, the starved one runs again."""

from collections.abc import Iterator

from nightloop.engine.cells.starvation import are_unequal, may_rerun, mean_share, starved_beside
from nightloop.engine.state.race_table import Candidate
from nightloop.engine.state.run_state import RunState
from nightloop.store.events import CHAMPION, Raced
from nightloop.store.events.machine import Starved
from nightloop.store.measurements import CellRecord


def job_name(runner: str, position: int) -> str:
    return f"race/{runner}/{position}"


def events_for(state: RunState, raced: Raced) -> Iterator[Raced | Starved]:
    """What to record for a cell that has arrived. Record each event before asking for the next."""
    job, others = job_name(raced.candidate, raced.position), _compared_with(state, raced)
    for other in others.values():
        if (shares := starved_beside(raced.cell, other, state)) and may_rerun(job, state):
            yield Starved(job=job, cells=(raced.cell,), shares=shares)
            return
    for runner, other in others.items():
        job = job_name(runner, raced.position)
        if (shares := starved_beside(other, raced.cell, state)) and may_rerun(job, state):
            yield Starved(job=job, cells=(other,), shares=shares, withdraws=(runner, raced.position))
    yield raced


def was_starved(candidate: Candidate) -> bool:
    """Whether it got much less of a core than the champion, as can happen once the reruns have run out."""
    own = mean_share(candidate.cells[position] for position in range(len(candidate.gains)))
    champions = mean_share(candidate.champion_cells)
    return are_unequal(own, champions) and (own or 0) < (champions or 0)


def _compared_with(state: RunState, raced: Raced) -> dict[str, CellRecord]:
    """A gain that has been counted stays, so a champion's cell meets only the cells that wait for it."""
    position, host_class = raced.position, raced.cell.host_class
    if raced.candidate != CHAMPION:
        champions = state.race.champion_cell(position, host_class)
        return {CHAMPION: champions} if champions else {}
    waiting = (one for one in state.candidates.values() if not one.verdict and len(one.gains) <= position)
    cells = {one.name: one.cells[position] for one in waiting if position in one.cells}
    return {name: cell for name, cell in cells.items() if cell.host_class == host_class}
