"""The race: who gets more cells, who is dropped, and who is worth confirming.

Everyone runs the same sequence of positions: position p is target `p % targets` with seed number
`p // targets`. Candidates are compared only at checkpoints, on the same positions, so the champion's luck
cancels out. One that is far behind a rival is parked: it wants no more cells until that rival goes.

The race only chooses. It promises no error rate; the confirmation does.
"""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property, cmp_to_key
from itertools import accumulate, pairwise
from operator import sub
from statistics import median
from typing import Literal

from nightloop.stats.gain import finite, mean, spread

Stage = Literal["screen", "first_seed", "replication"]

CHECKPOINT_GROWTH = 1.4
LONGEST_RACE = 64  # positions, unless the development seeds need more
NOISE_SAMPLE = 12  # candidates

# How far a candidate's total gain may trail the best total: a head start that narrows with each position.
MARGIN_IN_NOISES = 3.5
NARROWING_IN_NOISES = 0.02
NARROWING_IN_BEST_GAINS = 0.1

# Standard errors behind the champion.
PARK_BEHIND = 1.2
DROP_BEHIND = 3.0


@dataclass(frozen=True)
class RaceRule:
    targets: int
    development_seeds: int = 3
    screen_fraction: float = 0.25
    min_effect: float = 1e-4

    def __post_init__(self) -> None:
        if self.targets < 1:
            raise ValueError(f"a race needs at least one target, not {self.targets!r}")
        if self.development_seeds < 1:
            raise ValueError(f"development_seeds must be at least 1, not {self.development_seeds!r}")
        if not 0 < self.screen_fraction <= 1:
            raise ValueError(f"screen_fraction must be above 0 and at most 1, not {self.screen_fraction!r}")
        if not 0 <= self.min_effect < math.inf:
            raise ValueError(f"min_effect must be 0 or more, not {self.min_effect!r}")

    @cached_property
    def full(self) -> int:
        """The fewest positions that a finalist rests on."""
        return self.targets * self.development_seeds

    @cached_property
    def screen(self) -> int:
        """The positions before the first judgement: two if possible, since one shows no noise."""
        return min(self.full, max(2, math.ceil(self.screen_fraction * self.targets)))

    @cached_property
    def checkpoints(self) -> tuple[int, ...]:
        """The numbers of positions at which a candidate is judged: whole seeds once the first is done."""
        points = [self.screen]
        while (last := points[-1]) < max(self.full, LONGEST_RACE):
            grown = math.ceil(last * CHECKPOINT_GROWTH)
            if last < self.targets:
                grown = min(grown, self.targets)
            else:
                grown = max(grown - grown % self.targets, last + self.targets)
            points.append(min(grown, self.full) if last < self.full else grown)
        return tuple(points)

    def stage(self, wanted: int) -> Stage:
        if wanted <= self.screen:
            return "screen"
        return "first_seed" if wanted <= self.targets else "replication"


@dataclass(frozen=True)
class Standing:
    """`wanted` is how many positions the candidate should have; no more than it has if it is parked."""

    stage: Stage
    wanted: int
    drop: str | None
    mean: float


def standings(
    rule: RaceRule, gains: Mapping[str, Sequence[float]], dropped: Set[str], *, closed: bool
) -> dict[str, Standing]:
    """Judge every candidate that is not yet dropped. `closed` affects only `wanted`, never a drop."""
    entries = [_Entry.of(rule, name, values) for name, values in gains.items()]
    noise = _noise(entries)
    live = [entry for entry in entries if entry.name not in dropped]
    drops = {entry.name: _drop_reason(rule, entry, noise) for entry in live}
    hopeful = [entry for entry in live if not drops[entry.name] and _may_beat_champion(rule, entry, noise)]
    advancing = _advancing(rule, hopeful, noise, closed)
    result = {}
    for entry in live:
        wanted = len(gains[entry.name])
        if entry.name in advancing:
            wanted = rule.checkpoints[bisect_right(rule.checkpoints, wanted)]
        average = mean(finite(gains[entry.name]))
        result[entry.name] = Standing(rule.stage(wanted), wanted, drops[entry.name], average)
    return result


def finalists(rule: RaceRule, gains: Mapping[str, Sequence[float]], dropped: Set[str]) -> list[str]:
    """The candidates worth confirming, best first."""

    def behind(one: _Entry, other: _Entry) -> int:
        shared = min(one.count, other.count)
        return (one.totals[shared] < other.totals[shared]) - (one.totals[shared] > other.totals[shared])

    entries = [_Entry.of(rule, name, values) for name, values in gains.items() if name not in dropped]
    worthy = [entry for entry in entries if entry.count >= rule.full and _gains_enough(rule, entry)]
    worthy.sort(key=lambda entry: -entry.count)
    return [entry.name for entry in sorted(worthy, key=cmp_to_key(behind))]


@dataclass(slots=True)
class _Entry:
    """A candidate as of its last checkpoint. `totals[n]` is the sum of its first n gains."""

    name: str
    count: int
    gains: Sequence[float]
    totals: list[float]

    @classmethod
    def of(cls, rule: RaceRule, name: str, gains: Sequence[float]) -> "_Entry":
        passed = bisect_right(rule.checkpoints, len(gains))
        count = rule.checkpoints[passed - 1] if passed else 0
        judged = finite(gains[:count])
        return cls(name, count, judged, list(accumulate(judged, initial=0.0)))


def _noise(entries: Sequence[_Entry]) -> float:
    """The typical spread of the difference between two candidates at one position."""
    longest = sorted(entries, key=lambda entry: -entry.count)[:NOISE_SAMPLE]
    spreads = [spread(list(map(sub, a.gains, b.gains))) for a, b in pairwise(longest) if b.count > 1]
    return median(spreads) if spreads else 0.0


def _trails_champion(entry: _Entry, noise: float, errors: float) -> bool:
    if entry.totals[-1] >= 0 or entry.count < 2:
        return False
    return -entry.totals[-1] > errors * math.sqrt(entry.count) * max(noise, spread(entry.gains))


def _gains_enough(rule: RaceRule, entry: _Entry) -> bool:
    return entry.totals[-1] > 0 and entry.totals[-1] >= rule.min_effect * entry.count


def _drop_reason(rule: RaceRule, entry: _Entry, noise: float) -> str | None:
    if entry.count >= rule.full and not any(entry.gains):
        return "ties with the champion everywhere"
    if entry.count > 2 and _trails_champion(entry, noise, DROP_BEHIND):
        return "clearly worse than the champion"
    return None


def _may_beat_champion(rule: RaceRule, entry: _Entry, noise: float) -> bool:
    if entry.count >= rule.full:
        return _gains_enough(rule, entry)
    return not _trails_champion(entry, noise, PARK_BEHIND)


def _advancing(rule: RaceRule, hopeful: Sequence[_Entry], noise: float, closed: bool) -> set[str]:
    """Those who should run to their next checkpoint."""
    names = {entry.name for entry in hopeful if _is_untested(rule, entry)}
    deepest = max((entry.count for entry in hopeful), default=0)
    for count in {entry.count for entry in hopeful} - {0, rule.checkpoints[-1]}:
        contenders = _contenders(hopeful, count, noise if closed else 0.0)
        if count < rule.full or count < deepest or (closed and len(contenders) > 1):
            names.update(entry.name for entry in contenders)
    return names


def _is_untested(rule: RaceRule, entry: _Entry) -> bool:
    """Ties say nothing about the targets still to come."""
    return entry.count < rule.targets and not any(entry.gains)


def _contenders(hopeful: Sequence[_Entry], count: int, noise: float) -> list[_Entry]:
    """Of those waiting at this checkpoint, the ones near the best total that anyone had there."""
    best = max((entry for entry in hopeful if entry.count >= count), key=lambda entry: entry.totals[count])
    top = best.totals[count]
    margin = noise * (MARGIN_IN_NOISES - NARROWING_IN_NOISES * count) - NARROWING_IN_BEST_GAINS * max(top, 0)
    waiting = (entry for entry in hopeful if entry.count == count)
    return [entry for entry in waiting if entry is best or top - entry.totals[count] < margin]
