"""What to say about a machine that was busy."""

from nightloop.engine.cells.starvation import low_share
from nightloop.engine.state.run_state import Confirmation, RunState
from nightloop.report.text import counted
from nightloop.store.events.machine import OldCellsChecked, Starved

ADVICE = "Stop the other work, run at a quieter hour, or use fewer --workers."


def share_of_run(state: RunState) -> float | None:
    """How much of a core tonight's cells got, if that was too little."""
    return low_share(cell for cell in state.all_cells() if not cell.reused)


def time_per_cell(state: RunState, confirmation: Confirmation) -> str:
    """The time that a claim holds for, such as "2 s a cell, of which about 45% on a core"."""
    share = low_share(cell for pair in confirmation.pairs for cell in (pair.champion, pair.candidate))
    cell = f"{state.frozen.seconds:g} s a cell{state.frozen.cell_size.if_bigger}"
    return cell + ("" if share is None else f", of which {_on_a_core(share)}")


def busy(share: float) -> str:
    return f"the machine was busy, and cells spent {_on_a_core(share, ' of their time')}. {ADVICE}"


def cautions(state: RunState) -> list[str]:
    lines = []
    if (share := share_of_run(state)) is not None:
        lines.append(f"Warning: {busy(share)}")
    if cells := sum(len(each.cells) for each in state.starved):
        lines.append(f"Unequal shares of a core made the run set aside {counted(cells, 'cell')}.")
    return lines


def news(event: Starved | OldCellsChecked) -> str:
    if isinstance(event, Starved):
        less, more = event.shares
        return f"{event.job} runs again: one side got {less:.0%} of a core, and the other {more:.0%}"
    checked = f"reran {counted(event.cells, 'cell')} of the champion from earlier nights"
    if event.mismatch:
        return f"{checked}: {event.mismatch}, so none is reused"
    return f"{checked}: they match, so the others are reused"


class BusyWarning:
    """It warns once, as soon as a run's cells show that the machine is busy."""

    def __init__(self) -> None:
        self._next_look: float = 1

    def due(self, state: RunState) -> str | None:
        if state.cells < self._next_look:
            return None
        self._next_look = state.cells * 1.1  # so that a long run is not slowed by adding up its cells
        if (share := share_of_run(state)) is None:
            return None
        self._next_look = float("inf")
        return f"Warning: {busy(share)} The run goes on."


def _on_a_core(share: float, of_what: str = "") -> str:
    return f"about {max(round(share * 20) * 5, 1)}%{of_what} on a core"
