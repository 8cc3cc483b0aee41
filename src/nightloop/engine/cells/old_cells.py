"""The champion's cells from earlier nights. They are reused only once a few have been run again and match.

The check costs no extra cell: until it is done, the race measures the champion's cells as if none were kept.
"""

import math
from collections.abc import Collection, Sequence
from statistics import fmean

from nightloop.engine.cells.starvation import are_unequal, mean_share
from nightloop.engine.state.run_state import RunState
from nightloop.problem.manifest import Metric
from nightloop.stats.repeats import has_shifted
from nightloop.store.events.machine import OldCellsChecked
from nightloop.store.measurements import CellRecord, Draw, gain_between

CHECKED_CELLS = 6


def due_check(state: RunState, kept: Sequence[CellRecord]) -> OldCellsChecked | None:
    """The result for a class of host, once enough of its cells have been repeated."""
    for host_class in sorted({cell.host_class for cell in kept} - state.old_cells.keys()):
        old = _usable(state, kept, host_class)
        repeats = [(old[cell.draw], cell) for cell in _tonights(state, host_class) if cell.draw in old]
        if len(repeats) >= CHECKED_CELLS:
            mismatch = _mismatch(state.frozen.metric, *zip(*repeats, strict=True))
            return OldCellsChecked(host_class=host_class, cells=len(repeats), mismatch=mismatch)
    return None


def to_reuse(
    state: RunState, kept: Sequence[CellRecord], draw: Draw, host_classes: Collection[str]
) -> CellRecord | None:
    matched = (name for name, check in state.old_cells.items() if name in host_classes and not check.mismatch)
    return next(filter(None, (_usable(state, kept, name).get(draw) for name in matched)), None)


def to_keep(state: RunState, kept: Sequence[CellRecord]) -> tuple[list[CellRecord], list[str]]:
    """Tonight's cells that later nights may reuse, and the classes of host whose old cells they replace.

    A few cells vouch for all that are kept, so cells of two nights are kept together only if they matched.
    """
    cells, replaced = [], []
    for host_class in sorted({name for by_class in state.race.champion_cells.values() for name in by_class}):
        old, check = _usable(state, kept, host_class), state.old_cells.get(host_class)
        tonight = [cell for cell in _tonights(state, host_class) if not cell.failure]
        if check and not check.mismatch:
            cells += [cell for cell in tonight if cell.draw not in old]
        elif check or len(tonight) >= len(old):
            cells += tonight
            replaced.append(host_class)
    return cells, replaced


def _usable(state: RunState, kept: Sequence[CellRecord], host_class: str) -> dict[Draw, CellRecord]:
    targets = state.frozen.targets
    return {
        cell.draw: cell
        for cell in kept
        if cell.host_class == host_class and cell.instance == targets.get(cell.draw.label)
    }


def _tonights(state: RunState, host_class: str) -> list[CellRecord]:
    cells = (by_class.get(host_class) for _, by_class in sorted(state.race.champion_cells.items()))
    return [cell for cell in cells if cell and not cell.reused]


def _mismatch(metric: Metric, old: Sequence[CellRecord], new: Sequence[CellRecord]) -> str | None:
    before, now = mean_share(old), mean_share(new)
    if now is not None and not any(cell.processor for cell in old):
        return "the old ones do not say how much of a core they got"
    if are_unequal(before, now):
        return f"they got {now:.0%} of a core, and the old ones {before:.0%}"
    gains = [gain_between(metric, one.value, other.value) for one, other in zip(old, new, strict=True)]
    if not has_shifted(gains):
        return None
    if any(map(math.isinf, gains)):
        return "one has an answer on only one of the nights"
    return f"their values differ by {fmean(gains):+.2%}"
