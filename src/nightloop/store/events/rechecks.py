"""What a ledger and the journal record of rechecks, which are pairs of the champion and an earlier champion.

None of it counts for a promotion, and none of it may reach a model.
"""

import math
from typing import Annotated, Literal, Self

from pydantic import Field

from nightloop.problem.manifest import Metric
from nightloop.stats.refutation import Tally
from nightloop.store.formats import Fact
from nightloop.store.measurements import Pair

TOTAL_PAIRS = 40
FEWEST_TOTAL_PAIRS = 10

Against = Literal["predecessor", "first"]


class _Recheck(Fact):
    promotion: str
    """The hash of the champion's provenance."""
    key: str
    """Pairs add up for as long as this stays the same. Their instances, seeds and order follow from it."""
    champion: str
    earlier: str
    """The hash of the solver that the champion meets."""
    seconds: float


class Retest(_Recheck):
    """The champion against its predecessor, over all nights so far."""

    against: Literal["predecessor"] = "predecessor"
    earlier_number: int
    """The predecessor's number, as `loop rollback --to` takes it."""
    tally: Tally
    failed: int = 0
    """The number of pairs in which the champion failed and the predecessor answered."""
    failure: str = ""
    """The kind of the latest such failure."""
    unanswered: int = 0
    """The number of pairs that only the predecessor answered, whether or not the champion failed."""
    answered_alone: int = 0

    @property
    def pairs(self) -> int:
        return self.tally.pairs

    @property
    def is_over(self) -> bool:
        return self.tally.outcome != "open"

    @property
    def is_refuted(self) -> bool:
        return self.tally.outcome == "refuted"

    @property
    def is_unreliable(self) -> bool:
        """One failure is enough. Finding nothing in time counts once it is clearly the champion's habit."""
        one_sided = self.unanswered + self.answered_alone
        return self.failed > 0 or self.unanswered - self.answered_alone > 3 * math.sqrt(one_sided)

    def after(self, pair: Pair, metric: Metric, at: float) -> Self:
        gain = pair.gain(metric)
        failure = pair.candidate.failure if gain == -math.inf else None
        changes = {
            "tally": self.tally.after(gain),
            "failed": self.failed + bool(failure),
            "failure": failure or self.failure,
            "unanswered": self.unanswered + (gain == -math.inf),
            "answered_alone": self.answered_alone + (gain == math.inf),
        }
        return self.model_copy(update=changes)


class Total(_Recheck):
    """The champion against the first champion, which measures the total progress."""

    against: Literal["first"] = "first"
    promotions: int
    """The number of promotions that lie between the two."""
    pairs: int = 0
    gains: tuple[float, ...] = ()
    """A pair has a gain here only if both solvers answered it."""
    measured_at: float = 0

    @property
    def is_over(self) -> bool:
        return self.pairs >= TOTAL_PAIRS

    def after(self, pair: Pair, metric: Metric, at: float) -> Self:
        both_answered = pair.champion.value is not None and pair.candidate.value is not None
        gains = (*self.gains, pair.gain(metric)) if both_answered else self.gains
        return self.model_copy(update={"pairs": self.pairs + 1, "gains": gains, "measured_at": at})


Recheck = Annotated[Retest | Total, Field(discriminator="against")]


class RechecksRecalled(Fact):
    """What earlier runs found out about this run's champion, and about those that led to it."""

    type: Literal["rechecks_recalled"] = "rechecks_recalled"
    rechecks: tuple[Recheck, ...]


class RecheckOpened(Fact):
    type: Literal["recheck_opened"] = "recheck_opened"
    recheck: Recheck
    until: int
    """The run draws pairs until the recheck has this many, those of earlier nights included."""
    overdue: bool = False
    """Whether it goes before the run's own work, instead of waiting for spare time."""


class RecheckPaired(Fact):
    type: Literal["recheck_paired"] = "recheck_paired"
    against: Against
    pair: Pair
    """As in a confirmation, the newer solver is the pair's `candidate`. Here that is today's champion."""
