"""What a run has asked of models, what came back, and what it cost."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from nightloop.models import routing
from nightloop.models.client import is_answer
from nightloop.models.roles import RUN_TASKS, Task
from nightloop.store.events import CallEnded, CallStarted, Question, Unanswered
from nightloop.store.events.lab import LabEnded, LabEvent, ToolCall, ToolUsed, TurnEnded, TurnTaken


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
class LabTurn:
    """One reply in the lab, and what followed from it."""

    provider: str
    reply: CallEnded
    taken: TurnTaken
    results: list[ToolUsed] = field(default_factory=list)
    ended: TurnEnded | None = None

    @property
    def draft(self) -> str:
        return self.results[-1].draft if self.results else self.taken.draft

    @property
    def next_tool(self) -> ToolCall | None:
        waiting = self.reply.calls[len(self.results) :]
        return waiting[0] if waiting else None


@dataclass
class Exchange:
    """A question and the calls made for it. In the lab it has many turns, and otherwise one reply."""

    question: Question
    calls: list[Call] = field(default_factory=list)
    turns: list[LabTurn] = field(default_factory=list)
    lab_ended: LabEnded | None = None
    unanswered: Unanswered | None = None
    used: bool = False
    """Its answer has been acted on."""

    @property
    def task(self) -> Task:
        return RUN_TASKS[self.question.purpose]

    @property
    def role(self) -> str:
        return self.question.role or self.task.role

    @property
    def in_lab(self) -> bool:
        return self.question.turns > 1

    @property
    def in_flight(self) -> bool:
        return bool(self.calls) and self.calls[-1].ended is None

    @property
    def attempts(self) -> list[Call]:
        """The calls made for the reply that is now awaited."""
        last_taken = self.turns[-1].reply.call if self.turns else -1
        return [call for call in self.calls if call.started.call > last_taken]

    @property
    def new_reply(self) -> CallEnded | None:
        """A reply, usable or not, that is not yet part of a turn."""
        last = self.attempts[-1].ended if self.attempts else None
        return last if last and is_answer(last) else None

    @property
    def answer(self) -> CallEnded | None:
        """The final reply, once there is one."""
        if not self.in_lab:
            return self.new_reply
        return self.turns[-1].reply if self.lab_ended else None

    @property
    def needs_call(self) -> bool:
        between_turns = not self.turns or self.turns[-1].ended is not None
        return between_turns and not (self.in_flight or self.new_reply or self.lab_ended)

    @property
    def draft(self) -> str:
        return self.turns[-1].draft if self.turns else self.question.parents[0]

    @property
    def provider(self) -> str:
        return self.turns[-1].provider if self.turns else self.calls[-1].started.provider

    @property
    def gave_up(self) -> bool:
        return self.lab_ended is not None and self.lab_ended.how == "gave_up"

    @property
    def is_open(self) -> bool:
        return not self.used and self.unanswered is None and not self.gave_up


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

    def follow_lab(self, event: LabEvent) -> None:
        exchange = self.exchanges[event.question]
        match event:
            case TurnTaken():
                call = self.calls[event.call]
                assert call.ended
                exchange.turns.append(LabTurn(call.started.provider, call.ended, event))
            case ToolUsed():
                exchange.turns[-1].results.append(event)
                if event.answers is not None:
                    self.exchanges[event.answers].used = True
            case TurnEnded():
                exchange.turns[-1].ended = event
            case LabEnded():
                exchange.lab_ended = event

    def about(self, *tasks: Task) -> list[Exchange]:
        purposes = {task.purpose for task in tasks}
        return [exchange for exchange in self.exchanges if exchange.question.purpose in purposes]

    def open(self, *tasks: Task) -> list[Exchange]:
        """The questions that are still to be answered or acted on, for these tasks or else for all."""
        return [each for each in (self.about(*tasks) if tasks else self.exchanges) if each.is_open]

    def find(self, task: Task, subject: str) -> Exchange | None:
        return next((each for each in self.about(task) if each.question.subject == subject), None)

    def asked_by(self, exchange: Exchange) -> list[Exchange]:
        """The questions that this one has put to other roles."""
        return [each for each in self.exchanges if each.question.asked_by == exchange.question.id]

    def origin(self, exchange: Exchange) -> Exchange:
        """The question that began the chain which led to this one. Its limits cover the whole chain."""
        while exchange.question.asked_by is not None:
            exchange = self.exchanges[exchange.question.asked_by]
        return exchange

    def usd_of(self, exchange: Exchange) -> float:
        """What a question has cost, with those that it put to other roles."""
        return sum(call.usd for call in exchange.calls) + sum(map(self.usd_of, self.asked_by(exchange)))

    def cell_seconds_of(self, exchange: Exchange) -> float:
        own = sum(result.cell_seconds for turn in exchange.turns for result in turn.results)
        return own + sum(map(self.cell_seconds_of, self.asked_by(exchange)))

    def history(self, gains: Mapping[int | None, float]) -> list[routing.Attempt]:
        """The finished calls, for routing. `gains` has the gain of the candidate that each question gave."""
        before: list[routing.Attempt] = []
        since: list[routing.Attempt] = []
        for call in self.calls:
            if call.ended:
                question = call.started.question
                is_last = call is self.exchanges[question].calls[-1]
                gain = gains.get(question, 0.0) if is_last else 0.0
                attempt = routing.Attempt.of(call.started.provider, call.ended, call.ended_at, gain)
                (before if question < self.forgiven else since).append(attempt)
        return [*routing.forgive(before), *since]

    @property
    def committed_usd(self) -> float:
        return sum(call.usd for call in self.calls)

    @property
    def any_in_flight(self) -> bool:
        return any(call.ended is None for call in self.calls)
