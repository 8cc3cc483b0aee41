"""Which cells the machine starved, and which of those run again. Nothing here looks at a cell's value."""

from collections.abc import Iterable

from nightloop.engine.state.run_state import RunState
from nightloop.store.measurements import CellRecord

SHORTEST_SECONDS = 0.25
"""The kernel counts a core's idle time in hundredths of a second, so briefer work cannot be judged."""
UNEQUAL = 0.8
"""Two shares are unequal if the smaller is less than this part of the larger."""
BUSY = 0.85
FEWEST_TO_WARN = 4
RERUNS_PER_JOB = 2
FREE_CELLS = 6
WASTE = 0.15
"""Beyond FREE_CELLS, at most this part of a run's cells is set aside."""


def share(cell: CellRecord) -> float | None:
    """The part of a core that the cell got while it wanted one. None if it hardly wanted one."""
    spent = cell.processor
    return spent.ran / spent.wanted if spent and spent.wanted >= SHORTEST_SECONDS else None


def mean_share(cells: Iterable[CellRecord]) -> float | None:
    shares = [each for each in map(share, cells) if each is not None]
    return sum(shares) / len(shares) if shares else None


def low_share(cells: Iterable[CellRecord]) -> float | None:
    """The cells' mean share, if it shows that the machine was busy."""
    measured = [cell for cell in cells if share(cell) is not None]
    mean = mean_share(measured) or 0.0
    return mean if len(measured) >= FEWEST_TO_WARN and mean < BUSY else None


def are_unequal(one: float | None, other: float | None) -> bool:
    return one is not None and other is not None and min(one, other) < UNEQUAL * max(one, other)


def starved_beside(cell: CellRecord, other: CellRecord, state: RunState) -> tuple[float, float] | None:
    """Return both shares if the machine gave `cell` much less of a core than `other`.

    A solver can raise its own share of a busy core, with more threads or by pausing often. So `other` is a
    yardstick only if it kept one thread at work. A solver that ended early had all the time that it needed,
    unless it is a repository's benchmark or an imported task, which may be timing itself.
    """
    own, theirs = share(cell), share(other)
    if own is None or theirs is None or own >= UNEQUAL * theirs:
        return None
    assert cell.processor and other.processor
    is_steady = other.processor.wanted >= 0.8 * other.seconds_used
    is_single = other.processor.crowded <= 0.25 * other.processor.wanted
    is_benchmark = bool(state.frozen.floors) or state.frozen.imported
    was_short_of_time = is_benchmark or cell.processor.wanted >= 0.5 * state.frozen.seconds
    return (round(own, 3), round(theirs, 3)) if is_steady and is_single and was_short_of_time else None


def may_rerun(job: str, state: RunState) -> bool:
    """On a machine that never settles, the reruns run out and the cells count as they are."""
    wasted = sum(len(each.cells) for each in state.starved)
    reruns = sum(each.job == job for each in state.starved)
    return reruns < RERUNS_PER_JOB and wasted < FREE_CELLS + WASTE * state.cells
