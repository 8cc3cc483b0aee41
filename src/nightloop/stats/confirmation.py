"""The confirmation: a betting test of the finalist's mean capped gain, valid whenever it is stopped.

A gambler starts with wealth 1 and bets on each pair's capped gain. If that gain's mean is not positive the
bets are at best fair, so the chance of ever reaching 1 / alpha is at most alpha (Ville's inequality).

Stored decisions are rechecked with `decide`. Any change to what it returns for a stored plan needs a new
`RULE`, with the old one kept. Planning can change freely, because the plan is stored.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from nightloop.stats.gain import cap_for, clipped, finite, mean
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
CAUTIOUS_STAKE = 0.4  # one purse outlives losses that the race gave no hint of
GIVE_UP_WEALTH = 0.15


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
    give_up_wealth: float = GIVE_UP_WEALTH
    largest_stake: float = LARGEST_STAKE
    rule: str = RULE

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
    threshold: float
    mean: float
    capped_mean: float
    low: float
    high: float


def alpha_share(run_alpha: float, spent: float) -> float:
    """The alpha of a run's next confirmation, given what its earlier ones took; 0 if none may start."""
    unspent = run_alpha - spent
    for share in ALPHA_SHARES:
        if share * run_alpha <= unspent * (1 + 1e-9):
            return min(share * run_alpha, unspent)
    return 0.0


def plan_confirmation(
    race_gains: Sequence[float], *, alpha: float, min_effect: float, seed_count: int, targets: int
) -> Plan:
    """Fit the cap and the stakes to the finalist's race. A misleading race costs pairs, never validity."""
    cap = cap_for(race_gains)
    min_pairs = max(FEWEST_PAIRS, FEWEST_GAINS - len(race_gains), seed_count)  # each pair is a new seed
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
        max_pairs=MOST_NIGHTS * pairs_per_night,
        stakes=tuple(stakes),
    )


def decide(plan: Plan, gains: Sequence[float]) -> Decision:
    """The verdict at the first decisive prefix of `gains`, which are in the order drawn."""
    gains = finite(gains, plan.cap)
    verdict: Verdict = "undecided"
    pairs, wealth = 0, 1.0
    for pairs, wealth in enumerate(_wealths(gains, plan.cap, plan.stakes), start=1):
        verdict = _verdict(plan, gains[:pairs], wealth)
        if verdict != "undecided":
            break
    used = gains[:pairs]
    low, high = anytime_interval(used)
    capped_mean = mean(clipped(used, plan.cap))
    return Decision(verdict, pairs, wealth, plan.threshold, mean(used), capped_mean, low, high)


def wealth_path(plan: Plan, gains: Sequence[float]) -> list[float]:
    """The wealth after each pair."""
    return list(_wealths(finite(gains, plan.cap), plan.cap, plan.stakes))


def _best_stake(outcomes: Sequence[float]) -> float:
    """Roughly the stake that grows wealth fastest if the pairs to come are like these (Kelly's rule)."""
    size = math.sqrt(mean([outcome * outcome for outcome in outcomes]))
    return max(mean(outcomes) / size, SMALLEST_EDGE) / size if size else 1.0


def _wealths(gains: Sequence[float], cap: float, stakes: Sequence[float]) -> Iterator[float]:
    """Wealth is split evenly between purses, each of which always bets the same share of itself."""
    purses = [1 / len(stakes)] * len(stakes)
    for value in clipped(gains, cap):
        outcome = value / cap
        purses = [
            min(purse * (1 + stake * outcome), 1e300)  # stays finite, for JSON
            for purse, stake in zip(purses, stakes, strict=True)
        ]
        yield math.fsum(purses)


def _verdict(plan: Plan, gains: Sequence[float], wealth: float) -> Verdict:
    pairs = len(gains)
    if pairs < plan.min_pairs:
        return "undecided"
    if wealth >= plan.threshold and mean(gains) >= plan.min_effect and _survives_its_losses(plan, gains):
        return "confirmed"
    if wealth <= plan.give_up_wealth or pairs >= plan.max_pairs:
        return "rejected"
    if pairs % plan.pairs_per_night == 0 and anytime_interval(gains)[1] <= plan.min_effect:
        return "rejected"
    return "undecided"


def _survives_its_losses(plan: Plan, gains: Sequence[float]) -> bool:
    """Whether like bets would also have won under a cap wide enough to hold every loss so far."""
    cap = -min(gains)
    if cap <= plan.cap:
        return True
    cautious, *bolder = plan.stakes
    stakes = [cautious, *(min(plan.largest_stake, stake * cap / plan.cap) for stake in bolder)]
    return list(_wealths(gains, cap, stakes))[-1] >= plan.threshold
