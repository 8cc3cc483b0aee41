"""When a solver that is ahead on development results is worth a confirmation, and what that may spend.

Every confirmation uses up part of the champion's lifetime alpha and of a night. So small gains are first
stacked on a leader, and tested together.
"""

import math
from collections.abc import Sequence, Set
from dataclasses import dataclass, replace

from nightloop.stats.confirmation import PAIRS_PER_NIGHT
from nightloop.stats.gain import finite
from nightloop.stats.intervals import student_tail
from nightloop.stats.long_race import Gains, estimate
from nightloop.stats.racing import WORTH_A_TEST, RaceRule, finalists

LARGE_GAIN = 0.3
"""A gain of this share of one pair's noise can be confirmed in about 150 pairs."""
PATIENT_NIGHTS = 3
"""A leader that nothing has improved on for so many nights is tested, however small its gain."""
CLEARLY_BETTER = 0.005
"""The chance, at one look, that a candidate which is no better seems clearly better."""
FAR_AHEAD = 20
"""So many standard errors are clear enough even from two positions."""
LIFETIME_SHARE = 0.16
MARGIN = 0.9
"""Only this share of the time is counted on, so that a test that is planned for tonight ends tonight."""
CONFIRMATION_SHARE = 0.4
"""A confirmation is never promised more than this share of a run's time."""


@dataclass(frozen=True)
class Tally:
    """The sums of a solver's gains on the champion, from which their mean and its error follow."""

    count: int = 0
    total: float = 0
    squares: float = 0

    def plus(self, gains: Sequence[float]) -> "Tally":
        gains = finite(gains)
        squares = math.fsum(gain * gain for gain in gains)
        return Tally(self.count + len(gains), self.total + math.fsum(gains), self.squares + squares)

    @property
    def mean(self) -> float:
        return self.total / self.count if self.count else 0.0

    @property
    def spread(self) -> float:
        return math.sqrt(max(self.squares - self.total * self.mean, 0) / max(self.count - 1, 1))

    @property
    def error(self) -> float:
        return self.spread / math.sqrt(max(self.count, 1))


def is_worth_a_test(tally: Tally, min_effect: float) -> bool:
    return tally.mean > 0 and tally.mean >= max(min_effect * (1 - 1e-9), WORTH_A_TEST * tally.error)


def is_worth_racing_time(tally: Tally, min_effect: float, nights_in_the_lead: int) -> bool:
    """Whether to end the long race early for its confirmation. If not, it is tested only in spare time."""
    is_ripe = tally.mean >= LARGE_GAIN * tally.spread or nights_in_the_lead >= PATIENT_NIGHTS
    return is_ripe and is_worth_a_test(tally, min_effect)


def in_order_of_merit(
    rule: RaceRule, gains: Gains, dropped: Set[str], leader: str | None, weights: Sequence[float] = ()
) -> list[str]:
    """The candidates that are ahead of the champion on enough positions to lead, the best first.

    `weights` are those of the long race, if there has been one.
    """
    if leader is None and not weights:
        return finalists(replace(rule, min_effect=0), gains, dropped)
    live = {name: values for name, values in gains.items() if name not in dropped}
    known = estimate(live, weights)
    return [
        name for name in known.ranking(leader) if known.counts[name] >= rule.full and known.gains[name] > 0
    ]


def differences(gains: Sequence[float], others: Sequence[float]) -> list[float]:
    """One solver's gains less another's, at the positions that both have run."""
    return [gain - other for gain, other in zip(finite(gains), finite(others), strict=False)]


def is_clearly_better(gains: Sequence[float], incumbent: Sequence[float] | None) -> bool:
    """Whether to build on a candidate in place of the leader, or of the champion if `incumbent` is None.

    Most changes are for the worse, so building on one that was only lucky throws its children away.
    """
    tally = Tally().plus(gains if incumbent is None else differences(gains, incumbent))
    if tally.count < 2 or tally.mean <= 0:
        return False
    if tally.mean >= FAR_AHEAD * tally.error:
        return True
    return student_tail(tally.mean / tally.error, tally.count - 1) <= CLEARLY_BETTER


def catching_up(rule: RaceRule, gains: Gains, leader: str | None) -> dict[str, int]:
    """The leader must have run as far as the best of its rivals, before that one may replace it."""
    if leader is None or leader not in gains:
        return {}
    rivals = [len(values) for name, values in gains.items() if name != leader]
    wanted = min(max([rule.full, *rivals]), rule.checkpoints[-1])
    return {leader: wanted} if len(gains[leader]) < wanted else {}


def cells_to_confirm(thorough_pairs: int, cells_in_all: float) -> float:
    """How many of a run's cells are kept for a confirmation."""
    return min(2 * max(thorough_pairs, PAIRS_PER_NIGHT) / MARGIN, CONFIRMATION_SHARE * cells_in_all)


def has_time_for_a_test(cells_left: float, cells_in_all: float) -> bool:
    """After a long race, a test is not begun in the last minutes. The next night has time to do it well."""
    return cells_left >= min(2 * PAIRS_PER_NIGHT, CONFIRMATION_SHARE * cells_in_all / 2)


def thorough_pairs(wanted: int, time_for_pairs: float) -> int:
    """How many pairs to ask of a finalist, so that a rare loss can show. Without a deadline it is 0."""
    return int(min(wanted, MARGIN * time_for_pairs)) if math.isfinite(time_for_pairs) else 0


def lifetime_share(lifetime_alpha: float, spent: float) -> float:
    """The most alpha that the next confirmation against a champion may take.

    It takes a share of what is left, and that share shrinks with what is left. So the total never reaches
    the limit, and the hundredth confirmation still gets enough to be passed in about twice the pairs.
    """
    left = max(lifetime_alpha - spent, 0.0)
    return LIFETIME_SHARE * left * left / lifetime_alpha


def unseen_loss(pairs: int) -> float:
    """A loss on this share of the cells is missed by so many pairs one time in twenty."""
    return 1 - math.pow(0.05, 1 / pairs) if pairs else 1.0
