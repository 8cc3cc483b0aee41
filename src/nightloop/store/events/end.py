"""What a ledger records of how a run ended, and of what it found."""

from typing import Literal

from pydantic import Field

from nightloop.store.events.candidates import (
    Leader,
)
from nightloop.store.formats import Fact

Status = Literal[
    "completed",
    "paused",
    "interrupted",
    "provider_unavailable",
    "worker_unavailable",
    "no_work",
    "error",
    "check_failed",
]


class Claims(Fact):
    """Three separate claims, and whether the strict release check allows publishing them."""

    beats_champion: bool = False
    beats_baseline: bool | None = None
    """None if the problem has no baseline, or it was not measured fairly."""
    beats_record: dict[str, float] = Field(default_factory=dict)
    publishable: bool = False
    why_not: str = ""


class Concluded(Fact):
    """Nothing more is measured. The evidence is the view of the ledger at this line."""

    type: Literal["concluded"] = "concluded"
    status: Status
    stop_reason: str
    detail: str = ""
    claims: Claims = Claims()
    leader: Leader | None = None
    out_of_alpha: bool = False
    """--lifetime-alpha was set below what earlier confirmations had spent, so none could start."""


class Promoted(Fact):
    type: Literal["promoted"] = "promoted"
    candidate: str
    evidence_path: str
    branch: str | None = None
    draft: bool = False


class Ended(Fact):
    """An invocation ends. The run can be resumed unless this is `final`."""

    type: Literal["ended"] = "ended"
    status: Status
    detail: str = ""
    final: bool = False
    successor: str | None = None
    """The champion that another run, or a rollback, has put in place of this run's."""
