"""Starts a new line of solvers when the search has stalled, and keeps it going while it is behind.

A first version of another method seldom beats a polished leader, so the islands alone would drop it at once.
A line is an island of its own. Its number is negative, and says in which iteration it started.
"""

from collections.abc import Mapping, Sequence

from nightloop.problem.solver import Solver
from nightloop.search.memory import TUNING_KIND, Attempt, Memory
from nightloop.search.population import Parents, leader, ranked

PATIENCE = 6
"""A new line starts after this many iterations without a new leader."""
LINE_ITERATIONS = 4
"""A line gets this many iterations, its first included."""
GAVE_UP = "An author gave up: "
"""The note that the `give_up` tool keeps begins with these words."""


def is_line(island: int) -> bool:
    return island < 0


def starts_line(parents: Parents, iteration: int) -> bool:
    return parents.island == _island(iteration)


def is_false_start(attempt: Attempt, solvers: Mapping[str, Solver]) -> bool:
    """Whether a reply that was to start a line only edited its parent. It is then an ordinary candidate."""
    if attempt.iteration is None or attempt.island != _island(attempt.iteration):
        return False
    new = _lines_of(solvers.get(attempt.solver))
    old = {line for parent in attempt.parents for line in _lines_of(solvers.get(parent))}
    return len(new & old) > len(new) / 2


def _lines_of(solver: Solver | None) -> set[bytes]:
    files = solver.files.values() if solver else ()
    return {line.strip() for data in files for line in data.splitlines() if line.strip()}


def is_exhausted(past: Memory, tonight: Sequence[Attempt]) -> bool:
    """Whether the newest note says that an author gave up, and no new line has been tried of late.

    An author in the lab tries many ideas in one iteration, so waiting for PATIENCE of them wastes hours.
    """
    if not past.notes or not past.notes[0].startswith(GAVE_UP):
        return False
    return not any(each.iteration is not None and is_line(each.island) for each in (*past.recent, *tonight))


def line_parents(
    tonight: Sequence[Attempt],
    eligible: Sequence[Attempt],
    champion: str,
    iteration: int,
    exhausted: bool = False,
) -> Parents | None:
    """Returns the parent if this iteration starts a line or goes on with one. It has to be `eligible`."""
    written = [attempt for attempt in tonight if attempt.iteration is not None]
    for start in range(max(iteration - 2 * LINE_ITERATIONS, 0), iteration):
        members = [attempt for attempt in written if attempt.island == _island(start)]
        usable = ranked([member for member in members if member in eligible], champion)
        if usable and len({member.iteration for member in members}) < LINE_ITERATIONS:
            return Parents((usable[0].solver,), _island(start))
    best = leader([attempt for attempt in eligible if attempt.kind != TUNING_KIND], champion)
    news = [each.iteration or 0 for each in written if each.solver == best or is_line(each.island)]
    stalled = iteration - max(news, default=-1) - 1
    # If a reply starts no line, because it cannot be used, the next try is as long in coming as the first.
    if exhausted or (stalled > 0 and stalled % PATIENCE == 0):
        return Parents((leader(eligible, champion),), _island(iteration))
    return None


def _island(start: int) -> int:
    return -1 - start
