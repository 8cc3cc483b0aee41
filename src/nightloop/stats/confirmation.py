"""The confirmation: a betting test of the finalist's mean capped gain, valid whenever it is stopped.

The evidence score starts at 1, and each pair raises or lowers it, like a bet on the pair's capped gain. The
finalist can be confirmed once the score reaches 1 / alpha. If the mean of the capped gain is not positive,
the bets are at best fair, so the chance of ever getting there is at most alpha (Ville's inequality).
A stake is the share of the score that is bet on each pair.

Stored decisions are rechecked with `decide`. Any change to what it returns for a stored plan needs a new
`RULE`, with the old one kept. Planning can change freely, because the plan is stored.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Literal

from nightloop.stats.gain import cap_for, clipped, finite, is_noiseless, mean
from nightloop.stats.intervals import anytime_interval

Verdict = Literal["confirmed", "rejected", "undecided"]

RULE = "betting-1"
ALPHA_SHARES = (0.8, 0.15, 0.05)
FEWEST_PAIRS = 12
FEWEST_GAINS = 30  # in race and confirmation together, so that an occasional loss has room to show
PAIRS_PER_NIGHT = 120
MOST_NIGHTS = 4
STAKE_MULTIPLES = (0.4, 0.7, 1.0, 1.4)
SMALLEST_EDGE = 0.3
LARGEST_STAKE = 0.9
CAUTIOUS_STAKE = 0.4  # so that one part of the score survives losses that the race gave no hint of
GIVE_UP_SCORE = 0.15


@dataclass(frozen=True)
class Plan:
    """Everything that is fixed before the first pair."""

    alpha: float
    cap: float
    min_effect: float
    min_pairs: int
    pairs_per_night: int
    max_pairs: int
    stakes: tuple[float, ...]
    give_up_wealth: float = GIVE_UP_SCORE
    """The finalist is rejected when its evidence score falls to this."""
    largest_stake: float = LARGEST_STAKE
    rule: str = RULE
    thorough_pairs: int = 0
    """It is not confirmed before this many pairs, so that a rare loss can show. It may be rejected sooner."""
    lifetime_alpha: float | None = None
    """The bound on the alphas of all confirmations against this champion. The first release had none."""
    spent_before: float = 0
    """How much of that bound earlier confirmations had taken."""
    journal_entry: str = ""

    def __post_init__(self) -> None:
        if self.rule != RULE:
            raise ValueError(f"unknown confirmation rule {self.rule!r}; this version knows {RULE!r}")
        if not 0 < self.alpha < 1:
            raise ValueError(f"alpha must be between 0 and 1, not {self.alpha!r}")
        if not 0 < self.cap < math.inf:
            raise ValueError(f"the cap must be a positive number, not {self.cap!r}")
        if not self.stakes or not all(0 < stake < 1 for stake in self.stakes):
            raise ValueError(f"stakes must be between 0 and 1, not {self.stakes!r}")

    @property
    def threshold(self) -> float:
        return 1 / self.alpha


@dataclass(frozen=True)
class Decision:
    """The state after `pairs` pairs. `low` and `high` are a 95% interval for the uncapped mean gain."""

    verdict: Verdict
    pairs: int
    wealth: float
    """The evidence score."""
    threshold: float
    mean: float
    capped_mean: float
    low: float
    high: float


def alpha_share(run_alpha: float, spent: float) -> float:
    """The alpha of a run's next confirmation, given what earlier ones took. It is 0 if no other may start."""
    unspent = run_alpha - spent
    for share in ALPHA_SHARES:
        if share * run_alpha <= unspent * (1 + 1e-9):
            return min(share * run_alpha, unspent)
    return 0.0


def plan_confirmation(
    race_gains: Sequence[float],
    *,
    alpha: float,
    min_effect: float,
    seed_count: int,
    targets: int,
    thorough_pairs: int = 0,
    one_instance: bool = False,
) -> Plan:
    """Fit the cap and the stakes to the finalist's race.

    If the race was misleading, the test needs more pairs, but it stays valid.
    """
    cap = cap_for(race_gains)
    fewest_gains = 0 if one_instance and is_noiseless(race_gains) else FEWEST_GAINS
    min_pairs = max(FEWEST_PAIRS, fewest_gains - len(race_gains), seed_count)  # each pair is a new seed
    pairs_per_night = max(PAIRS_PER_NIGHT, seed_count * targets, min_pairs)
    best_stake = _best_stake([value / cap for value in clipped(race_gains, cap)])
    stakes = [min(LARGEST_STAKE, multiple * best_stake) for multiple in STAKE_MULTIPLES]
    stakes[0] = min(stakes[0], CAUTIOUS_STAKE)
    return Plan(
        alpha=alpha,
        cap=cap,
        min_effect=min_effect,
        min_pairs=min_pairs,
        pairs_per_night=pairs_per_night,
        max_pairs=MOST_NIGHTS * max(pairs_per_night, thorough_pairs),
        thorough_pairs=thorough_pairs,
        stakes=tuple(stakes),
    )


def decide(plan: Plan, gains: Sequence[float]) -> Decision:
    """Go through `gains` in the order in which they were drawn, and stop at the first verdict."""
    gains = finite(gains, plan.cap)
    verdict: Verdict = "undecided"
    pairs, score = 0, 1.0
    widened = cache(partial(_widened_scores, plan, gains))
    for pairs, score in enumerate(_scores(gains, plan.cap, plan.stakes), start=1):
        verdict = _verdict(plan, gains, pairs, score, widened)
        if verdict != "undecided":
            break
    used = gains[:pairs]
    low, high = anytime_interval(used)
    capped_mean = mean(clipped(used, plan.cap))
    return Decision(verdict, pairs, score, plan.threshold, mean(used), capped_mean, low, high)


def wealth_path(plan: Plan, gains: Sequence[float]) -> list[float]:
    """The evidence score after each pair."""
    return list(_scores(finite(gains, plan.cap), plan.cap, plan.stakes))


def _best_stake(outcomes: Sequence[float]) -> float:
    """Estimate the stake that raises the score fastest if later pairs are like these (Kelly's rule)."""
    size = math.sqrt(mean([outcome * outcome for outcome in outcomes]))
    return max(mean(outcomes) / size, SMALLEST_EDGE) / size if size else 1.0


def _scores(gains: Sequence[float], cap: float, stakes: Sequence[float]) -> Iterator[float]:
    """Yield the evidence score after each pair.

    The score is a sum of parts that start out equal, one for each stake. Each part always bets its own stake,
    so no single stake has to be right.
    """
    parts = [1 / len(stakes)] * len(stakes)
    for value in clipped(gains, cap):
        outcome = value / cap
        parts = [
            min(part * (1 + stake * outcome), 1e300)  # stays finite, for JSON
            for part, stake in zip(parts, stakes, strict=True)
        ]
        yield math.fsum(parts)


def _verdict(
    plan: Plan, gains: Sequence[float], pairs: int, score: float, widened: Callable[[float], list[float]]
) -> Verdict:
    """The verdict after the first so many of the gains."""
    if pairs < plan.min_pairs:
        return "undecided"
    may_confirm = score >= plan.threshold and pairs >= plan.thorough_pairs
    if may_confirm and mean(gains[:pairs]) >= plan.min_effect:
        worst_loss = -min(gains[:pairs])
        if worst_loss <= plan.cap or widened(worst_loss)[pairs - 1] >= plan.threshold:
            return "confirmed"
    if score <= plan.give_up_wealth or pairs >= plan.max_pairs:
        return "rejected"
    if pairs % plan.pairs_per_night == 0 and anytime_interval(gains[:pairs])[1] <= plan.min_effect:
        return "rejected"
    return "undecided"


def _widened_scores(plan: Plan, gains: Sequence[float], cap: float) -> list[float]:
    """The scores that similar bets would have given under a wider cap, which holds every loss so far."""
    cautious, *bolder = plan.stakes
    stakes = [cautious, *(min(plan.largest_stake, stake * cap / plan.cap) for stake in bolder)]
    return list(_scores(gains, cap, stakes))
