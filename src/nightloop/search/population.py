"""Chooses which solvers the next candidate builds on.

The best candidates are kept in separate groups, called islands, so that one idea does not crowd out the
rest. Now and then an island borrows its neighbour's best (migration), or asks for two parents to be
combined (crossover).
"""

from collections.abc import Sequence
from dataclasses import dataclass

from nightloop.search.memory import TUNING_KIND, Attempt, best_of_each_design

MIGRATION_PERIOD = 3
CROSSOVER_PERIOD = 4
CLOSE_TO_LEADER = 0.5
"""A first parent has at least this share of the leader's gain."""
NEAR_MISS = 0.02
"""A second parent is within this gain of the leader, or is the best on some target."""
DOUBT_CELLS = 2
"""A gain is discounted as if this many more cells had been run and had gained nothing."""


@dataclass(frozen=True)
class Parents:
    solvers: tuple[str, ...]
    """One hash, or two for a crossover. Edits apply to the first."""
    island: int


def leader(attempts: Sequence[Attempt], champion: str) -> str:
    """Returns the best candidate that is ahead of this champion, or else the champion."""
    best = ranked(attempts, champion)
    return best[0].solver if best and _merit(best[0]) > 0 else champion


def choose_parents(
    attempts: Sequence[Attempt], champion: str, iteration: int, *, islands: int = 3, size: int = 3
) -> Parents:
    """Iterations visit the islands in turn. The same arguments always give the same parents."""
    if islands < 1 or size < 1:
        raise ValueError(f"islands and size must be at least 1, not {islands} and {size}")
    visit, island = divmod(iteration, islands)
    field = ranked(attempts, champion)
    distinct = best_of_each_design(field)
    specialists = _specialists(field)
    top = max([0.0, *map(_merit, field)])

    def residents(number: int) -> list[Attempt]:
        own = [attempt for attempt in distinct if attempt.island % islands == number % islands]
        return own[:size] + [attempt for attempt in own[size:] if attempt in specialists]

    migrants = residents(island - 1)[:1] if (visit + 1) % MIGRATION_PERIOD == 0 else []
    members = best_of_each_design(sorted(residents(island) + migrants, key=_merit, reverse=True))
    # An island that has fallen far behind starts again from the leader.
    fit = [member for member in members if top > 0 and _merit(member) >= CLOSE_TO_LEADER * top]
    first = fit[_rank(visit, len(fit))].solver if fit else leader(attempts, champion)
    if (visit + island + 1) % CROSSOVER_PERIOD != 0:
        return Parents((first,), island)
    close = [attempt for attempt in distinct if _merit(attempt) >= top - NEAR_MISS][: islands * size]
    mates = _mates(first, [*specialists, *close, *_from_earlier_champions(attempts, champion)], attempts)
    second = [mates[iteration // CROSSOVER_PERIOD % len(mates)]] if mates else []
    return Parents((first, *second), island)


def _rank(visit: int, count: int) -> int:
    """An island's best is the parent on every other visit, and the rest take turns."""
    return 0 if visit % 2 == 0 or count == 1 else 1 + visit // 2 % (count - 1)


def _merit(attempt: Attempt) -> float:
    """Discounts a gain that rests on few cells, so that one lucky result does not make a leader."""
    gain = attempt.gain or 0.0
    return min(gain, gain * attempt.cells / (attempt.cells + DOUBT_CELLS))


def _usable(attempts: Sequence[Attempt], champion: str) -> list[Attempt]:
    """Returns each candidate's latest result, if it was measured and neither failed nor was blocked."""
    latest = {(attempt.solver, attempt.champion): attempt for attempt in attempts}.values()
    barred = {champion} | {attempt.solver for attempt in attempts if attempt.blocked}
    return [each for each in latest if each.trusted_gain is not None and each.solver not in barred]


def ranked(attempts: Sequence[Attempt], champion: str) -> list[Attempt]:
    """Returns the usable attempts against this champion, with the best first."""
    current = [attempt for attempt in _usable(attempts, champion) if attempt.champion == champion]
    return sorted(current, key=lambda attempt: (-_merit(attempt), attempt.solver))


def _from_earlier_champions(attempts: Sequence[Attempt], champion: str) -> list[Attempt]:
    """These were measured against another champion, so they can lend an idea but cannot lead."""
    usable = _usable(attempts, champion)
    return [attempt for attempt in usable if attempt.champion != champion and _merit(attempt) > 0]


def _specialists(field: Sequence[Attempt]) -> list[Attempt]:
    """Returns the candidates that beat the champion and every other candidate on some target."""
    best: dict[str, Attempt] = {}
    for attempt in field:
        for target, gain in attempt.gains.items():
            if gain > (best[target].gains[target] if target in best else 0):
                best[target] = attempt
    return [attempt for attempt in field if attempt in best.values()]


def _mates(first: str, offered: Sequence[Attempt], attempts: Sequence[Attempt]) -> list[str]:
    """Crossing a solver with a retuned copy of itself would teach nothing."""
    own = {attempt.design for attempt in attempts if attempt.solver == first}
    return [
        mate.solver
        for mate in best_of_each_design(offered)
        if mate.design not in own and not (mate.kind == TUNING_KIND and first in mate.parents)
    ]
