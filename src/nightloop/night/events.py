"""Everything that a night's record can hold. What happens inside a slot is in its run's ledger."""

from datetime import date
from typing import Annotated, Literal

from pydantic import Field

from nightloop.store.events import Status
from nightloop.store.formats import Fact

SlotStatus = Status | Literal["waiting", "running", "skipped"]
NightStatus = Literal["completed", "failed", "check_failed", "stopped", "interrupted", "paused", "running"]


class Slot(Fact):
    number: int
    run_id: str
    problem: str
    eval_only: bool
    minutes: float
    budget: float
    """The most that it may spend. It is 0 if the slot calls no model."""
    provider: str | None
    rotate: tuple[str, ...] = ()
    overridden: bool = False
    """Something other than the rotation decided who was asked."""


class Outcome(Fact):
    """How far a slot has got. This is kept even after the run's folder is deleted."""

    status: SlotStatus = "waiting"
    detail: str = ""
    final: bool = False
    stop_reason: str | None = None
    promoted: bool = False
    gain: float | None = None
    """The mean gain over the confirmation's pairs, if the slot promoted a candidate."""
    proposed_by: str | None = None
    proposed_in: str | None = None
    """The run that the promoted candidate comes from, since a confirmation can span nights."""
    fell_back: bool = False
    spent_usd: float = 0
    cells: int = 0
    attention: tuple[str, ...] = ()


class Opened(Fact):
    """An invocation begins, with the plan as loop.toml has it now."""

    type: Literal["opened"] = "opened"
    evening: date
    deadline_epoch: float
    minutes: float
    budget: float
    provider: str | None
    """The value of `loop night --provider`, which applies to every research slot."""
    slots: tuple[Slot, ...]


class Granted(Fact):
    """A slot is about to start or go on, within these limits."""

    type: Literal["granted"] = "granted"
    slot: int
    deadline_epoch: float
    budget: float


class Returned(Fact):
    """A slot has handed the machine back, after `seconds` since its grant."""

    type: Literal["returned"] = "returned"
    slot: int
    seconds: float
    outcome: Outcome


class Closed(Fact):
    """An invocation ends. The night can be resumed unless this is `final`."""

    type: Literal["closed"] = "closed"
    status: NightStatus
    final: bool


Event = Annotated[Opened | Granted | Returned | Closed, Field(discriminator="type")]
