"""What a run has asked of models, what came back, and what it cost."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from nightloop.models import routing
from nightloop.models.client import is_answer
from nightloop.models.roles import RUN_TASKS, Task
from nightloop.store.events import CallEnded, CallStarted, Question, Unanswered


@dataclass
class Call:
    started: CallStarted
    started_after: float
    ended: CallEnded | None = None
    ended_at: float = 0
    seconds: float = 0

    @property
    def failure(self) -> str | None:
        return self.ended.failure if self.ended else None

    @property
    def usd(self) -> float:
        """What the call cost. Until it ends, it counts at its reservation."""
        return self.ended.cost_usd if self.ended else self.started.reserved_usd


@dataclass
class Exchange:
    question: Question
    calls: list[Call] = field(default_factory=list)
    unanswered: Unanswered | None = None
    used: bool = False
    """Its answer has been acted on."""

    @property
    def task(self) -> Task:
        return RUN_TASKS[self.question.purpose]

    @property
    def in_flight(self) -> bool:
        return bool(self.calls) and self.calls[-1].ended is None

    @property
    def answer(self) -> CallEnded | None:
        """The reply, usable or not, once a model has given one."""
        last = self.calls[-1].ended if self.calls else None
        return last if last and is_answer(last) else None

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

    def about(self, *tasks: Task) -> list[Exchange]:
        purposes = {task.purpose for task in tasks}
        return [exchange for exchange in self.exchanges if exchange.question.purpose in purposes]

    def open(self, *tasks: Task) -> list[Exchange]:
        """The questions that are still to be answered or acted on, for these tasks or else for all."""
        return [each for each in (self.about(*tasks) if tasks else self.exchanges) if each.is_open]

    def find(self, task: Task, subject: str) -> Exchange | None:
        return next((each for each in self.about(task) if each.question.subject == subject), None)

    def history(self, gains: Mapping[int | None, float]) -> list[routing.Attempt]:
        """The finished calls, for routing. `gains` has the gain of the candidate that each question gave."""
        before: list[routing.Attempt] = []
        since: list[routing.Attempt] = []
        for call in self.calls:
            if call.ended:
                question = call.started.question
                attempt = routing.Attempt.of(
                    call.started.provider, call.ended, call.ended_at, gains.get(question, 0.0)
                )
                (before if question < self.forgiven else since).append(attempt)
        return [*routing.forgive(before), *since]

    @property
    def committed_usd(self) -> float:
        return sum(call.usd for call in self.calls)

    @property
    def any_in_flight(self) -> bool:
        return any(call.ended is None for call in self.calls)
