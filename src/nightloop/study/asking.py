"""Asking a model one question and waiting for a usable answer, as a study and a paper do.

An unusable reply is sent back to be corrected. Answers are kept in a log, so none is paid for twice.
"""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Generic, Literal, TypeVar

from nightloop.errors import NightloopError
from nightloop.models import outages, routing
from nightloop.models.budget import Budget
from nightloop.models.choice import ModelChoice
from nightloop.models.client import Client, check_call_budget, is_answer
from nightloop.models.guard import Guard
from nightloop.models.roles import Task
from nightloop.models.serving.place import ServerError
from nightloop.models.serving.servers import open_servers
from nightloop.models.transports.contract import Request
from nightloop.search.briefing import joined
from nightloop.search.prompts import notes_sections
from nightloop.search.replies import parse_prose
from nightloop.search.user_notes import read_notes
from nightloop.store.events import CallEnded
from nightloop.store.formats import Fact
from nightloop.store.log import Log
from nightloop.store.workspace import Workspace
from nightloop.study.asking_prompts import SYSTEM, correction

ATTEMPTS = 3
"""A first reply and two corrections."""

LOOK_UP_SECONDS = 0.25
"""How often a waiting question looks for a pause or a stop."""

T = TypeVar("T")


class Called(Fact):
    """This is recorded before a call is made, and a CallEnded after it."""

    type: Literal["called"] = "called"
    call: int
    key: str
    purpose: str
    provider: str
    model: str | None
    family: str
    prompt: str
    reserved_usd: float


class Unusable(NightloopError):
    """A reply does not have the form that was asked for. The model is told the message."""


class NoProvider(NightloopError):
    """No model can be reached just now."""


class NoMoney(NightloopError):
    """The next call's worst case does not fit the budget."""


@dataclass(frozen=True)
class Question:
    key: str
    """It names the question in the log. A question that is asked again gets the recorded answer."""
    task: Task
    prompt: str
    not_family: str | None = None
    """Another family than this one answers, if there is one."""


@dataclass(frozen=True)
class Answer(Generic[T]):
    value: T
    by: Called


def with_notes(question: Question, workspace: Workspace, problem: str) -> Question:
    """Add the user's notes. The key stays the same, so editing them never has an answer paid for again."""
    notes = notes_sections(read_notes(workspace.notes), read_notes(workspace.problem_notes(problem)))
    return replace(question, prompt=joined(question.prompt, notes))


def spent_usd(log: Log) -> float:
    """A call that has not ended counts at its reservation."""
    usd = {called.call: called.reserved_usd for called in log.all(Called)}
    return sum((usd | {ended.call: ended.cost_usd for ended in log.all(CallEnded)}).values())


class Asker:
    def __init__(
        self,
        log: Log,
        choice: ModelChoice,
        budget: Budget,
        call_budget: float | None,
        *,
        wait_minutes: float | None = None,
        obey_control: Callable[[], None] = lambda: None,
    ) -> None:
        """A question waits up to `wait_minutes` for a provider. `obey_control` raises to end the wait."""
        self._wait_seconds = 60 * wait_minutes if wait_minutes else math.inf
        self._obey_control = obey_control
        self.client = Client(choice, budget, call_budget, log.blobs, log.record)
        self._log = log
        self._history: list[routing.Attempt] = []
        for ended in log.all(CallEnded):
            budget.settle(ended.call, ended.cost_usd)
        for lost in log.all(Called)[len(log.all(CallEnded)) :]:
            self.client.write_off(lost.call, lost.reserved_usd, "command")

    def ask(self, question: Question, read: Callable[[str], T], guard: Guard, keep: float = 0) -> Answer[T]:
        """`read` raises Unusable to have a reply corrected. The sum `keep` stays unspent."""
        calls = zip(self._log.all(Called), self._log.all(CallEnded), strict=True)
        recorded = [(called, ended) for called, ended in calls if called.key == question.key]
        replies, fresh = [(called, ended) for called, ended in recorded if is_answer(ended)], 0
        prompt, fault = question.prompt, None
        while replies or fresh < ATTEMPTS:
            if replies:
                called, ended = replies.pop(0)
            else:
                fresh += 1
                try:
                    called, ended = self._get_reply(question, prompt, guard, keep)
                except NoMoney as error:
                    raise Unusable(f"{fault} No correction fits the budget.") if fault else error from None
            text = parse_prose(self._log.blobs.text(ended.reply))
            try:
                if ended.failure:
                    raise Unusable(f"The reply failed ({ended.failure}): {ended.detail}.")
                return Answer(read(text), called)
            except Unusable as error:
                prompt, fault = f"{question.prompt}\n\n{correction(text, str(error))}", error
        raise Unusable(f"No usable {question.task.purpose} reply came in {ATTEMPTS} attempts. {fault}")

    def _get_reply(
        self, question: Question, prompt: str, guard: Guard, keep: float
    ) -> tuple[Called, CallEnded]:
        """If a provider is down, another stands in, or the question waits for it."""
        prompt = guard.scrub(prompt)  # A user's reference may well name a concealed target.
        guard.check(prompt)
        detail, deadline = "", time.time() + self._wait_seconds
        rejected_by: set[str] = set()
        while True:
            route = self._route(question, rejected_by)
            if route.provider:
                self._wait_for_server(route.provider)
                called, ended = self._call(question, route.provider, prompt, guard, keep)
                if is_answer(ended):
                    return called, ended
                if ended.failure == "bad_request":
                    rejected_by.add(route.provider)
                detail = f" ({ended.detail})"
            elif reason := self._reason_not_to_wait(question, route, deadline):
                raise NoProvider(
                    f"No provider answered the {question.task.purpose} question: {reason}{detail}."
                )
            else:
                time.sleep(min(LOOK_UP_SECONDS, max(0.0, (route.wait_until or 0.0) - time.time())))
            self._obey_control()

    def _wait_for_server(self, provider: str) -> None:
        """The call would wait for a served model too, but could not be paused or stopped meanwhile."""
        settings = self.client.settings_for(provider)
        try:
            if settings.serve:
                open_servers().reach({provider: settings}, self._obey_control)
        except ServerError as error:
            raise NoProvider(str(error)) from error

    def _reason_not_to_wait(self, question: Question, route: routing.Route, deadline: float) -> str | None:
        now = time.time()
        longest_wait = question.task.longest_wait if math.isinf(deadline) else math.inf
        return outages.reason_to_give_up(
            route,
            now,
            seconds_left=deadline - now,
            longest_wait=longest_wait,
            budget=self.client.budget.limit,
        )

    def _route(self, question: Question, rejected_by: set[str]) -> routing.Route:
        choice = self.client.choice
        if question.not_family:
            return routing.reviewer(choice, question.not_family, self._history, time.time(), rejected_by)
        # One question needs one answer, so the other family may stand in even when two are paired.
        alone = choice.model_copy(update={"authors": choice.authors[:1]})
        return routing.route(alone, alone.authors[0], self._history, time.time(), rejected_by)

    def _call(
        self, question: Question, provider: str, prompt: str, guard: Guard, keep: float
    ) -> tuple[Called, CallEnded]:
        client, task, settings = self.client, question.task, self.client.settings_for(provider)
        request = Request(task.purpose, SYSTEM, prompt, settings.timeout_seconds, task.role)
        check_call_budget(client.choice, client.call_budget, request.size)
        called = Called(
            call=len(self._log.all(Called)),
            key=question.key,
            purpose=task.purpose,
            provider=provider,
            model=settings.model,
            family=settings.family,
            prompt=self._log.blobs.put(prompt.encode()),
            reserved_usd=client.worst_case(provider, request.size, task),
        )
        began = time.monotonic()
        pending = client.start(
            called.call, provider, task, request, keep=keep, record_intent=lambda _: self._log.record(called)
        )
        if pending is None:
            kept = f", of which ${keep:.4g} is kept for the write-up" if keep else ""
            raise NoMoney(
                f"The {task.purpose} question can cost ${called.reserved_usd:.4g}, "
                f"and ${max(client.budget.left(), 0):.4g} is left{kept}."
            )
        try:
            reply = outages.with_outage_cost(pending.result(), time.monotonic() - began)
            ended = client.finish(called.call, called.reserved_usd, reply, guard)
        finally:  # After Ctrl-C, the provider's process must not outlive ours.
            client.hang_up()
        self._history.append(routing.Attempt.of(provider, ended, time.time()))
        return called, ended
