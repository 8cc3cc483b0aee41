"""What a ledger records of a finalist: its siblings, its review and its confirmation."""

from typing import Literal

from nightloop.stats.confirmation import Decision, Plan
from nightloop.store.events.candidates import Verdict
from nightloop.store.formats import Fact
from nightloop.store.measurements import Pair


class FinalistNamed(Fact):
    type: Literal["nominated"] = "nominated"
    candidate: str


class SiblingPaired(Fact):
    type: Literal["sibling_paired"] = "sibling_paired"
    candidate: str
    pair: Pair


class Reviewed(Fact):
    type: Literal["reviewed"] = "reviewed"
    candidate: str
    question: int
    verdict: Literal["pass", "flag", "unsure", "none"]
    provider: str | None
    independent: bool
    text: str
    panel: tuple[int, ...] = ()
    """The questions of the other reviewers, if a panel gave this verdict together."""


class ConfirmationOpened(Fact):
    type: Literal["confirmation_opened"] = "confirmation_opened"
    candidate: str
    plan: Plan
    secret: str
    """Drawn after the finalist was fixed. Every pair's instance, seed and order follow from it."""
    earlier_confirmations: int
    """How many confirmations had drawn from the same named targets before."""
    carried: tuple[Pair, ...] = ()
    carried_from: str | None = None
    carried_review: Reviewed | None = None
    carried_siblings: tuple[Pair, ...] = ()


class Paired(Fact):
    type: Literal["paired"] = "paired"
    candidate: str
    pair: Pair


class Decided(Fact):
    type: Literal["decided"] = "decided"
    candidate: str
    decision: Decision
    verdict: Verdict
