"""What a ledger records of the questions to models, and of the calls that answer them."""

from typing import Literal

from pydantic import Field, JsonValue

from nightloop.store.events.lab import ToolCall
from nightloop.store.formats import Fact

NoAnswer = Literal["budget", "deadline", "provider_unavailable", "lost"]


class Question(Fact):
    """Something to ask a model. It may take several calls to find one that answers."""

    id: int
    purpose: str
    """The name of a task in models/roles.py."""
    preferred: str | None = Field(alias="seat")
    """The provider to try first. A review has none, because it goes to another family than the author's."""
    prompt: str
    subject: str | None = None
    parents: tuple[str, ...] = ()
    island: int = 0
    iteration: int = 0
    role: str | None = None
    no_stand_in: bool = False
    """The user gave its role this provider, so no other may take the call."""
    turns: int = 1
    """How many replies it may take. With more than one, it is answered in the lab."""
    tools: tuple[str, ...] = ()
    asked_by: int | None = None
    """The question whose model asked this one."""


class Asked(Fact):
    type: Literal["asked"] = "asked"
    questions: tuple[Question, ...]


class CallStarted(Fact):
    type: Literal["call_started"] = "call_started"
    call: int
    question: int
    provider: str
    model: str | None
    reserved_usd: float
    routed: str


class CallEnded(Fact):
    type: Literal["call_ended"] = "call_ended"
    call: int
    cost_usd: float
    reply: str | None = None
    failure: str | None = None
    detail: str = ""
    retry_at: float | None = None
    model: str | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    parameters: dict[str, JsonValue] = Field(default_factory=dict)
    calls: tuple[ToolCall, ...] = ()
    thinking: str | None = None
    """The blob with the thinking that the model's maker wants sent back with later turns."""


class Unanswered(Fact):
    type: Literal["unanswered"] = "unanswered"
    question: int
    cause: NoAnswer
    detail: str


class Learned(Fact):
    """A post-mortem on one candidate. If no candidate is named, it is the run's retrospective."""

    type: Literal["learned"] = "learned"
    question: int
    candidate: str | None
    text: str
