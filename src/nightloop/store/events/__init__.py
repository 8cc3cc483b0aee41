"""Everything that a ledger can record. Hashes name blobs beside the ledger."""

from typing import Annotated

from pydantic import Field

from nightloop.store.best.titles import HuntEvent
from nightloop.store.events.calls import (
    Asked,
    CallEnded,
    CallStarted,
    Learned,
    NoAnswer,
    Question,
    Unanswered,
)
from nightloop.store.events.candidates import (
    CHAMPION,
    OUTSIDE,
    CandidateStatus,
    Judged,
    Leader,
    LeaderStep,
    Origin,
    Proposed,
    ProposingEnded,
    Verdict,
)
from nightloop.store.events.cells import JobFaulted, JobStarted, Measured, Raced, RoundPlanned
from nightloop.store.events.end import Claims, Concluded, Ended, Promoted, Status
from nightloop.store.events.finalist import (
    ConfirmationOpened,
    Decided,
    FinalistNamed,
    Paired,
    Reviewed,
    SiblingPaired,
)
from nightloop.store.events.lab import LabEvent
from nightloop.store.events.machine import GpuTimeCounted, OldCellsChecked, Starved
from nightloop.store.events.rechecks import RecheckOpened, RecheckPaired, RechecksRecalled
from nightloop.store.events.start import Entrant, Frozen, Limits, Mode, Model, Population, Resumed

__all__ = [
    "CHAMPION",
    "OUTSIDE",
    "Asked",
    "CallEnded",
    "CallStarted",
    "CandidateStatus",
    "Claims",
    "Concluded",
    "ConfirmationOpened",
    "Decided",
    "Ended",
    "Entrant",
    "Event",
    "FinalistNamed",
    "Frozen",
    "JobFaulted",
    "JobStarted",
    "Judged",
    "Leader",
    "LeaderStep",
    "Learned",
    "Limits",
    "Measured",
    "Mode",
    "Model",
    "NoAnswer",
    "Origin",
    "Paired",
    "Population",
    "Promoted",
    "Proposed",
    "ProposingEnded",
    "Question",
    "Raced",
    "Resumed",
    "Reviewed",
    "RoundPlanned",
    "SiblingPaired",
    "Status",
    "Unanswered",
    "Verdict",
]

Event = Annotated[
    Frozen
    | Resumed
    | Asked
    | CallStarted
    | CallEnded
    | Unanswered
    | LabEvent
    | HuntEvent
    | Proposed
    | ProposingEnded
    | JobStarted
    | JobFaulted
    | Starved
    | OldCellsChecked
    | GpuTimeCounted
    | Raced
    | RoundPlanned
    | Measured
    | Judged
    | FinalistNamed
    | SiblingPaired
    | Reviewed
    | ConfirmationOpened
    | Paired
    | Decided
    | Learned
    | RechecksRecalled
    | RecheckOpened
    | RecheckPaired
    | Concluded
    | Promoted
    | Ended,
    Field(discriminator="type"),
]
