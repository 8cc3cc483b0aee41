"""What a run has asked of models, what came back, and what it cost."""

from dataclasses import dataclass, field
from typing import cast

from nightloop.models.routing import is_outage
from nightloop.models.transports.contract import FailureKind
from nightloop.store.events import CallEnded, CallStarted, Question, Unanswered

PROPOSING = ("generation", "repair", "revision")


@dataclass
class Call:
    started: CallStarted
    started_after: float
    ended: CallEnded | None = None
    ended_at: float = 0
    seconds: float = 0

    @property
    def failure(self) -> FailureKind | None:
        return cast(FailureKind | None, self.ended.failure if self.ended else None)

    @property
    def usd(self) -> float:
        """Its cost, or until it ends its reservation."""
        return self.ended.cost_usd if self.ended else self.started.reserved_usd


@dataclass
class Exchange:
    question: Question
    calls: list[Call] = field(default_factory=list)
    unanswered: Unanswered | None = None
    used: bool = False
    """Its answer has been acted on."""

    @property
    def in_flight(self) -> bool:
        return bool(self.calls) and self.calls[-1].ended is None

    @property
    def answer(self) -> CallEnded | None:
        """The reply, usable or not, once a model has given one."""
        if not self.calls or self.calls[-1].failure == "cancelled" or is_outage(self.calls[-1].failure):
            return None
        return self.calls[-1].ended

    @property
    def provider(self) -> str:
        return self.calls[-1].started.provider

    @property
    def is_open(self) -> bool:
        return not self.used and self.unanswered is None


class Conversation:
    def __init__(self) -> None:
        self.exchanges: list[Exchange] = []
        self.calls: list[Call] = []
        self.forgiven = 0
        """How many questions came before a resume that gave the providers another chance."""

    def start(self, started: CallStarted, elapsed: float) -> None:
        self.calls.append(Call(started, elapsed))
        self.exchanges[started.question].calls.append(self.calls[-1])

    def end(self, ended: CallEnded, at: float, elapsed: float) -> None:
        call = self.calls[ended.call]
        call.ended, call.ended_at, call.seconds = ended, at, elapsed - call.started_after

    def about(self, *purposes: str) -> list[Exchange]:
        return [exchange for exchange in self.exchanges if exchange.question.purpose in purposes]

    def open(self, *purposes: str) -> list[Exchange]:
        return [each for each in (self.about(*purposes) if purposes else self.exchanges) if each.is_open]

    def find(self, purpose: str, subject: str) -> Exchange | None:
        return next((each for each in self.about(purpose) if each.question.subject == subject), None)

    @property
    def committed_usd(self) -> float:
        return sum(call.usd for call in self.calls)

    @property
    def any_in_flight(self) -> bool:
        return any(call.ended is None for call in self.calls)
