"""The race: who gets more cells, who is dropped, and who is worth confirming.

Everyone runs the same sequence of positions: position p is target `p % targets` with seed number
`p // targets`. Candidates are compared only at checkpoints, on the same positions, so the champion's luck
cancels out. A candidate that is far behind a rival waits: it gets no more cells until that rival is out.

The race only chooses. It promises no error rate; the confirmation does.
"""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property, cmp_to_key, lru_cache
from itertools import accumulate, pairwise
from operator import attrgetter, sub
from statistics import median
from typing import Literal

from nightloop.stats.gain import finite, is_noiseless, mean, spread

Stage = Literal["screen", "first_seed", "replication"]

CHECKPOINT_GROWTH = 1.3
LONGEST_RACE = 64  # positions, unless the development seeds need more
UNBEATEN_POSITIONS = 10  # times the logarithm of the size of the field
NOISE_SAMPLE = 12  # candidates
REMEMBERED = 512  # summaries: one cell changes one candidate, so the others' are reused

# How far a candidate's total gain may trail the best total: so many noises, less a share of that total.
MARGIN_IN_NOISES = 3.75
NEGLIGIBLE_SHARE = 0.15

# Standard errors from the champion.
CLEARLY_AHEAD = 2.5
WORTH_A_TEST = 1.5
WAIT_BEHIND = 1.8
DROP_BEHIND = 3.5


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
        """The number of positions before the first judgement.

        It is at least two if possible, because a single gain says nothing about noise.
        """
        return min(self.full, max(2, math.ceil(self.screen_fraction * self.targets)))

    @cached_property
    def checkpoints(self) -> tuple[int, ...]:
        """The numbers of positions at which a candidate is judged. From `full` on, each completes a seed."""
        points = [self.screen]
        while (last := points[-1]) < max(self.full, LONGEST_RACE):
            grown = math.ceil(last * CHECKPOINT_GROWTH)
            if last < self.full:
                points.append(min(grown, self.targets if last < self.targets else self.full))
            else:
                points.append(max(grown - grown % self.targets, last + self.targets))
        return tuple(points)

    def stage(self, wanted: int) -> Stage:
        if wanted <= self.screen:
            return "screen"
        return "first_seed" if wanted <= self.targets else "replication"


@dataclass(frozen=True)
class Standing:
    """`wanted` is how many positions the candidate should have. If it is waiting, it already has them."""

    stage: Stage
    wanted: int
    drop: str | None
    mean: float


def standings(
    rule: RaceRule, gains: Mapping[str, Sequence[float]], dropped: Set[str], *, closed: bool
) -> dict[str, Standing]:
    """Judge every candidate that is not yet dropped. `closed` affects only `wanted`, never a drop."""
    entries = [_entry(rule.checkpoints, name, tuple(values)) for name, values in gains.items()]
    noise = _noise(entries)
    live = [entry for entry in entries if entry.name not in dropped]
    drops = {entry.name: _drop_reason(rule, entry, noise) for entry in live}
    hopeful = [entry for entry in live if not drops[entry.name] and _may_beat_champion(rule, entry, noise)]
    advancing = _advancing(rule, hopeful, noise, closed, arrivals=len(gains))
    result = {}
    for entry in live:
        wanted = entry.received
        if entry.name in advancing:
            wanted = rule.checkpoints[bisect_right(rule.checkpoints, wanted)]
        result[entry.name] = Standing(rule.stage(wanted), wanted, drops[entry.name], entry.mean)
    return result


def finalists(rule: RaceRule, gains: Mapping[str, Sequence[float]], dropped: Set[str]) -> list[str]:
    """The candidates worth confirming, best first."""

    def behind(one: _Entry, other: _Entry) -> int:
        shared = min(one.count, other.count)
        if one.totals[shared] == other.totals[shared]:
            return 0
        return 1 if one.totals[shared] < other.totals[shared] else -1

    entries = [
        _entry(rule.checkpoints, name, tuple(values)) for name, values in gains.items() if name not in dropped
    ]
    worthy = [entry for entry in entries if entry.count >= rule.full and _gains_enough(rule, entry)]
    worthy.sort(key=lambda entry: -entry.count)
    return [entry.name for entry in sorted(worthy, key=cmp_to_key(behind))]


@dataclass(frozen=True, eq=False)
class _Entry:
    """A candidate as of its last checkpoint. `totals[n]` is the sum of its first n gains."""

    name: str
    count: int
    gains: Sequence[float]
    totals: Sequence[float]
    spread: float
    received: int
    mean: float


@lru_cache(maxsize=REMEMBERED)
def _entry(checkpoints: tuple[int, ...], name: str, gains: tuple[float, ...]) -> _Entry:
    passed = bisect_right(checkpoints, len(gains))
    count = checkpoints[passed - 1] if passed else 0
    judged = finite(gains[:count])
    totals = tuple(accumulate(judged, initial=0.0))
    return _Entry(name, count, judged, totals, spread(judged), len(gains), mean(finite(gains)))


@lru_cache(maxsize=REMEMBERED)
def _spread_between(one: _Entry, other: _Entry) -> float:
    return spread(list(map(sub, one.gains, other.gains)))


def _noise(entries: Sequence[_Entry]) -> float:
    """The typical spread of the difference between two candidates at one position."""
    longest = sorted(entries, key=attrgetter("count"), reverse=True)[:NOISE_SAMPLE]
    spreads = [_spread_between(one, other) for one, other in pairwise(longest) if other.count > 1]
    return median(spreads) if spreads else 0.0


def _falls_short(entry: _Entry, effect: float, noise: float, errors: float) -> bool:
    """Whether the mean gain is more than so many standard errors below `effect`."""
    shortfall = effect * entry.count - entry.totals[-1]
    if shortfall <= 0 or entry.count < 3:  # the spread of two gains says too little
        return False
    return shortfall > errors * math.sqrt(entry.count) * max(noise, entry.spread)


def _clearly_gains(entry: _Entry) -> bool:
    return entry.totals[-1] > CLEARLY_AHEAD * math.sqrt(entry.count) * entry.spread


def _gains_enough(rule: RaceRule, entry: _Entry) -> bool:
    return entry.totals[-1] > 0 and entry.totals[-1] >= rule.min_effect * entry.count


def _is_worth_a_test(rule: RaceRule, entry: _Entry) -> bool:
    error = math.sqrt(entry.count) * entry.spread
    return _gains_enough(rule, entry) and entry.totals[-1] >= WORTH_A_TEST * error


def _drop_reason(rule: RaceRule, entry: _Entry, noise: float) -> str | None:
    if entry.count >= rule.full and not any(entry.gains):
        return "ties with the champion everywhere"
    if _falls_short(entry, 0.0, noise, DROP_BEHIND):
        return "clearly worse than the champion"
    return None


def _may_beat_champion(rule: RaceRule, entry: _Entry, noise: float) -> bool:
    if entry.count == rule.checkpoints[-1]:
        return _gains_enough(rule, entry)
    return not _falls_short(entry, rule.min_effect if entry.count >= rule.full else 0.0, noise, WAIT_BEHIND)


def _advancing(
    rule: RaceRule, hopeful: Sequence[_Entry], noise: float, closed: bool, arrivals: int
) -> set[str]:
    """The names of the candidates that should run to their next checkpoint."""
    names = {entry.name for entry in hopeful if _is_untested(rule, entry)}
    deepest = max((entry.count for entry in hopeful), default=0)
    for count in {entry.count for entry in hopeful} - {0, rule.checkpoints[-1]}:
        contenders = _contenders(hopeful, count, noise if closed else 0.0)
        if not closed:  # a better one may yet arrive, so only a clear gain earns replication now
            contenders = [entry for entry in contenders if count < rule.targets or _clearly_gains(entry)]
        in_doubt = len(contenders) > 1 or any(_is_unproven(rule, entry, arrivals) for entry in contenders)
        if count < rule.full or count < deepest or (closed and in_doubt):
            names.update(entry.name for entry in contenders)
    return names


def _is_untested(rule: RaceRule, entry: _Entry) -> bool:
    """Whether it has only tied so far, which says nothing about the targets that it has not run yet."""
    return entry.count < rule.targets and not any(entry.gains)


def _is_unproven(rule: RaceRule, entry: _Entry, arrivals: int) -> bool:
    """Whether it should race on even without a rival.

    The best of many candidates may only have been lucky enough to miss its rare losses. The race should find
    them, because the confirmation's cap has to be wide enough for them.
    """
    if rule.targets == 1 and is_noiseless(entry.gains):
        return not _gains_enough(rule, entry)
    never_lost = min(entry.gains) >= 0 and entry.count < UNBEATEN_POSITIONS * math.log(1 + arrivals)
    return never_lost or not _is_worth_a_test(rule, entry)


def _contenders(hopeful: Sequence[_Entry], count: int, noise: float) -> list[_Entry]:
    """The candidates at this checkpoint whose total is near the best that any candidate had there."""
    best = max((entry for entry in hopeful if entry.count >= count), key=lambda entry: entry.totals[count])
    top = best.totals[count]
    margin = MARGIN_IN_NOISES * noise - NEGLIGIBLE_SHARE * max(top, 0)
    waiting = (entry for entry in hopeful if entry.count == count)
    return [entry for entry in waiting if entry is best or top - entry.totals[count] < margin]
