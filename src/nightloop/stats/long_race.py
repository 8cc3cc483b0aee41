"""The long race: spending a night's spare cells where they do most to show which candidate is best.

It goes on from the gains of the ordinary race, in rounds. Each round gives more positions to the best
candidate and to the rivals that are least clearly behind it. The champion counts as a rival too.
Like the ordinary race it only chooses, and promises no error rate.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from nightloop.stats.gain import finite

MOST_POSITIONS = 1000
SETTLED = 3.0
"""A rival that is this many standard errors behind gets no more cells."""
NEGLIGIBLE_NOISES = 0.05
"""A difference below this share of one cell's noise is not worth the cells that it takes to see."""
DOUBT = 0.5
"""Candidates are ranked by their gain less this many standard errors, so that few cells count for less."""
ROUNDS = 16
"""The results are looked at about this often in a night."""
GROWTH = 0.15
FEWEST_NEW_POSITIONS = 4

Gains = Mapping[str, Sequence[float]]
"""Each candidate's gains on the champion, by position."""


@dataclass(frozen=True)
class Estimates:
    gains: dict[str, float]
    counts: dict[str, int]
    noise: float
    """The standard deviation of one cell."""

    def error(self, name: str) -> float:
        return self.noise / math.sqrt(self.counts[name])

    def ranking(self, leader: str | None = None) -> list[str]:
        """The best first. The leader keeps its place unless another is ahead by more than the doubt."""

        def merit(name: str) -> float:
            return self.gains[name] - DOUBT * self.error(name) * (-0.4 if name == leader else 1)

        return sorted(self.gains, key=merit, reverse=True)


def estimate(gains: Gains, weights: Sequence[float] = ()) -> Estimates:
    """Estimate each candidate's gain, allowing for how hard each position is.

    A plain mean would carry the champion's luck on just the positions that the candidate has run. So each
    is compared with the average of those that ran at least as far, which is the least-squares estimate.
    `weights` says how much each position counts. Without them, all count the same.
    """
    furthest_first = sorted(filter(gains.get, gains), key=lambda name: -len(gains[name]))
    totals = np.zeros(max(map(len, gains.values()), default=0))  # so far the champion's, whose gains are 0
    estimates, noises = {}, []
    for others, name in enumerate(furthest_first, start=1):
        own = np.array(finite(gains[name]))
        differences = own - totals[: len(own)] / others
        counted = np.resize(weights or [1.0], len(own))
        estimates[name] = float(np.average(differences, weights=counted))
        totals[: len(own)] += own - estimates[name]
        if len(own) > 2:
            misses = (differences - estimates[name]) * counted / counted.mean()
            noises.append(math.sqrt(misses @ misses / (len(own) - 1) * others / (others + 1)))
    counts = {name: len(gains[name]) for name in furthest_first}
    return Estimates(estimates, counts, median(noises[:8]) if noises else 0.0)


def round_size(spare: float, cells_in_all: float, cells_so_far: int, workers: int) -> int:
    """A round is small beside the night and beside what is known, so that few cells go to the wrong place."""
    wanted = max(min(cells_in_all / ROUNDS, cells_so_far / 2), FEWEST_NEW_POSITIONS * workers)
    return int(min(wanted, spare)) if spare >= FEWEST_NEW_POSITIONS * 2 else 0


def next_round(gains: Gains, weights: Sequence[float], cells: int, min_effect: float) -> dict[str, int]:
    """How many positions each candidate should have after about `cells` more. Empty if all is settled."""
    known = estimate(gains, weights)
    if not known.gains or known.noise == 0:
        return {}
    best = known.ranking()[0]
    if known.gains[best] <= 0:
        best = ""  # the champion, which runs as far as anyone does
    values, counts = known.gains | {"": 0.0}, dict(known.counts)
    slack = max(min_effect, NEGLIGIBLE_NOISES * known.noise)

    def count(name: str) -> int:
        return counts[name] if name else max(counts.values())

    def separation(rival: str) -> float:
        error = known.noise * math.sqrt(1 / count(rival) + 1 / count(best))
        return (values[best] - values[rival] + slack) / error

    def cells_used() -> int:
        return sum(counts.values()) + count("")

    limit = cells_used() + cells
    while cells_used() < limit:
        rivals = [name for name in values if name != best and min(count(name), count(best)) < MOST_POSITIONS]
        closest = min(rivals, key=separation, default=None)
        if closest is None or separation(closest) >= SETTLED:
            break
        runner = min(filter(None, (best, closest)), key=count)  # whichever of the two is less well known
        step = max(FEWEST_NEW_POSITIONS, int(GROWTH * counts[runner]))
        counts[runner] = min(counts[runner] + step, MOST_POSITIONS)
    return {name: wanted for name, wanted in counts.items() if wanted > known.counts[name]}
