"""Weighing the development targets by how much one of their cells tells, for what it costs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, median

from nightloop.stats.gain import finite, mean
from nightloop.stats.long_race import MOST_POSITIONS

CYCLE_IN_TARGETS = 3
"""A cycle is this many times as long as the list of targets, and holds each target at least once."""
PRIOR_CELLS = 100
"""It takes about this many cells of clear differences to show that a target responds more or less."""
LEAST_RESPONSE = 0.25
QUIETEST = 0.25
"""No target is believed to have less than this share of the typical variance."""

GainsByTarget = Mapping[str, Sequence[float]]


@dataclass(frozen=True)
class Weighing:
    """From position `start` on, the long race repeats `cycle`. Before that the targets take turns."""

    start: int
    cycle: tuple[str, ...]
    weights: dict[str, float]
    """How much a cell of each target counts in the ranking. It lists the targets in race order."""

    def target(self, position: int) -> str:
        if position < self.start:
            return list(self.weights)[position % len(self.weights)]
        return self.cycle[(position - self.start) % len(self.cycle)]

    @cached_property
    def by_position(self) -> list[float]:
        positions = range(max(MOST_POSITIONS, self.start))
        return [self.weights[self.target(position)] for position in positions]


def weigh(candidates: Sequence[GainsByTarget], seconds: Mapping[str, float], start: int) -> Weighing:
    """Weigh the targets by the race so far. `seconds` is what a cell of each takes, in race order."""
    variances = {target: _variance(candidates, target) for target in seconds}
    typical = median(variances.values()) or max(variances.values())
    if typical == 0:
        return Weighing(start, tuple(seconds), dict.fromkeys(seconds, 1.0))
    weights, worth = {}, {}
    for target, cost in seconds.items():
        variance = max(variances[target], QUIETEST * typical)
        response = _response(candidates, target, variance)
        weights[target] = max(response, LEAST_RESPONSE) * typical / variance
        worth[target] = response**2 / (variance * max(cost, 1e-3))
    shares = dict.fromkeys(seconds, 1)
    for _ in range((CYCLE_IN_TARGETS - 1) * len(seconds)):
        shares[max(shares, key=lambda target: worth[target] / math.sqrt(shares[target]))] += 1
    spread_out = [((turn + 0.5) / share, target) for target, share in shares.items() for turn in range(share)]
    return Weighing(start, tuple(target for _, target in sorted(spread_out)), weights)


def _variance(candidates: Sequence[GainsByTarget], target: str) -> float:
    """How much one candidate's gain on this target varies between seeds."""
    samples = [finite(gains[target]) for gains in candidates if len(gains.get(target, ())) > 1]
    squares = sum((gain - mean(sample)) ** 2 for sample in samples for gain in sample)
    return squares / max(sum(len(sample) - 1 for sample in samples), 1)


def _response(candidates: Sequence[GainsByTarget], target: str, variance: float) -> float:
    """How much of a candidate's gain on the other targets shows on this one. Without evidence it is 1.

    It is near 0 for a target that every solver solves equally well, which is quiet but tells nothing.
    """
    together = alone = PRIOR_CELLS * variance
    for gains in candidates:
        elsewhere = [mean(finite(values)) for name, values in gains.items() if name != target and values]
        if elsewhere and gains.get(target):
            together += fmean(elsewhere) * sum(finite(gains[target]))
            alone += fmean(elsewhere) ** 2 * len(gains[target])
    return min(max(together / alone, 0.0), 2.0)
