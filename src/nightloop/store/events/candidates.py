"""What a ledger records of where each candidate came from, and of the verdict on it."""

from typing import Literal

from pydantic import Field

from nightloop.stats.leading import Tally
from nightloop.store.formats import Fact

CHAMPION = "champion"

OUTSIDE = "outside"
"""The family of code that was submitted through `loop mcp`, where the model that wrote it is not known."""

Origin = Literal["bundled", "file", "tuner", "model", "remembered", "carried", "submitted", "leader"]

CandidateStatus = Literal[
    "invalid",
    "duplicate",
    "failed",
    "suspect",
    "lost",
    "runner_up",
    "unfinished",
    "gate_failed",
    "blocked",
    "rejected",
    "undecided",
    "confirmed",
]


class Verdict(Fact):
    status: CandidateStatus = Field(alias="fate")
    reason: str


class Proposed(Fact):
    """A candidate and its lineage, written once."""

    type: Literal["proposed"] = "proposed"
    candidate: str
    origin: Origin
    provider: str
    idea: str
    kind: str = "other"
    solver: str | None = None
    fingerprint: str | None = None
    parents: tuple[str, ...] = ()
    family: str | None = None
    """The model family that wrote its code, if one did. Such code needs a review."""
    island: int = 0
    iteration: int = 0
    question: int | None = None
    replaces: str | None = None
    repairs: int = 0
    revisions: int = 0
    refused: Verdict | None = None
    """Why it never gets a cell."""


class LeaderStep(Fact):
    """One change on the way from the champion to the leader."""

    solver: str
    run_id: str
    provider: str
    idea: str
    gain: float
    """What it seemed to add to its parent. It was chosen for that figure, so the figure flatters it."""


class Leader(Fact):
    """The best solver so far on development results. Nothing about it is confirmed."""

    proposal: Proposed
    gain: float
    line: tuple[LeaderStep, ...]
    tally: Tally = Tally()
    """Its gains on the champion in the runs since the one that chose it."""
    nights: int = 0
    """How many runs have failed to improve on it."""
    rules_hash: str = ""
    """The rules under which its tally was measured."""

    @property
    def solver(self) -> str:
        return self.line[-1].solver


class ProposingEnded(Fact):
    type: Literal["proposing_ended"] = "proposing_ended"
    reason: str
    detail: str = ""


class Judged(Fact):
    type: Literal["judged"] = "judged"
    candidate: str
    verdict: Verdict
