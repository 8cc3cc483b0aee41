"""The one way to call a model. Runs, studies and papers all go through `Client`.

A call has four parts, always in this order: its worst case is reserved, the intent is recorded, the request
is sent, and the reply is recorded and its cost settled. A crash between any two loses no money unnoticed.
"""

import json
from collections.abc import Callable
from concurrent.futures import Future, wait
from threading import Event

from nightloop.config.providers import ProviderSettings
from nightloop.errors import UsageError
from nightloop.models.budget import Budget
from nightloop.models.choice import ModelChoice
from nightloop.models.guard import Guard
from nightloop.models.prices import reservation
from nightloop.models.roles import Task
from nightloop.models.routing import is_outage
from nightloop.models.serving.servers import open_servers
from nightloop.models.serving.transport import ServedTransport
from nightloop.models.transports.contract import Reply, Request, Transport
from nightloop.models.transports.registry import open_transport
from nightloop.problem.code import in_background
from nightloop.store.blobs import Blobs
from nightloop.store.budget import ROUNDING_USD
from nightloop.store.events import CallEnded
from nightloop.store.events.lab import ToolCall

UNKNOWN_PRICE_USD = 1.0
"""What a call of unknown price is reserved and charged at, unless --call-budget says otherwise."""
HANG_UP_SECONDS = 2.5


class Client:
    def __init__(
        self,
        choice: ModelChoice,
        budget: Budget,
        call_budget: float | None,
        blobs: Blobs,
        record: Callable[[CallEnded], object],
    ) -> None:
        """Replies are kept in `blobs`, and `record` writes the end of a call to the caller's own log."""
        self.choice = choice
        self.budget = budget
        self.call_budget = call_budget
        self._blobs = blobs
        self._record = record
        self._cancel = Event()
        self._pending: dict[int, Future[Reply]] = {}
        self._conversations: dict[str, dict[str, Transport]] = {}
        """A transport may keep a process alive between the requests of a conversation."""

    def settings_for(self, provider: str, task: Task | None = None) -> ProviderSettings:
        settings = self.choice.providers[provider]
        if task and task.max_output_tokens and task.max_output_tokens < settings.max_output_tokens:
            return settings.model_copy(update={"max_output_tokens": task.max_output_tokens})
        return settings

    def worst_case(self, provider: str, prompt_bytes: int, task: Task | None = None) -> float:
        return worst_case(self.settings_for(provider, task), self.call_budget, prompt_bytes)

    def review_cost(self, prompt_bytes: int) -> float:
        """The most that reviewing a candidate can cost. A review's prompt holds the code and its diff."""
        return max(self.worst_case(name, 2 * prompt_bytes) for name in self.choice.providers)

    def iteration_cost(self, prompt_bytes: int) -> float:
        """The most that asking each author once can cost."""
        return sum(self.worst_case(name, prompt_bytes) for name in self.choice.authors)

    def start(
        self,
        call: int,
        provider: str,
        task: Task,
        request: Request,
        *,
        keep: float,
        record_intent: Callable[[float], object],
    ) -> Future[Reply] | None:
        """Send a request, or return None if reserving for it would leave less than `keep`.

        `record_intent` is given the reservation before anything is sent. Pass the reply to `finish`.
        """
        usd = self.worst_case(provider, request.size, task)
        if not self.budget.reserve(call, usd, keep):
            return None
        record_intent(usd)
        settings, cancel = self.settings_for(provider, task), self._cancel
        transport = (
            ServedTransport(open_servers(), provider, settings)
            if settings.serve
            else open_transport(settings)
        )
        if request.conversation:
            transport = self._conversations.setdefault(request.conversation, {}).setdefault(
                provider, transport
            )
        self._pending[call] = in_background(lambda: transport.call(request, cancel))
        return self._pending[call]

    def finish(self, call: int, reserved_usd: float, reply: Reply, guard: Guard) -> CallEnded:
        """Record a reply and settle its cost. If the cost is unknown, the whole reservation is charged."""
        self._pending.pop(call, None)
        failure = reply.failure
        ended = CallEnded(
            call=call,
            cost_usd=reserved_usd if reply.cost_usd is None else reply.cost_usd,
            reply=self._blobs.put(guard.storable(reply.text).encode()) if reply.text else None,
            failure=failure.kind if failure else None,
            detail=guard.storable(failure.detail) if failure else "",
            retry_at=failure.retry_at if failure else None,
            model=reply.model,
            input_tokens=reply.input_tokens,
            output_tokens=reply.output_tokens,
            parameters=reply.parameters,
            calls=() if failure else tuple(_storable(call, guard) for call in reply.calls),
            thinking=self._kept_thinking(reply, guard),
        )
        return self._close(ended)

    def write_off(self, call: int, reserved_usd: float, owner: str) -> None:
        """A call whose reply was never recorded may have been served, so it is charged in full."""
        detail = f"the reply was lost when the {owner} was cut off"
        self._close(CallEnded(call=call, cost_usd=reserved_usd, failure="cancelled", detail=detail))

    def hang_up(self) -> dict[int, Reply]:
        """Cancel every call in flight, and return the replies that still arrive, by call number."""
        self._cancel.set()
        wait(self._pending.values(), HANG_UP_SECONDS)
        pending, self._pending, self._cancel = self._pending, {}, Event()
        for conversation in list(self._conversations):
            self.end(conversation)
        return {call: reply.result() for call, reply in pending.items() if reply.done()}

    def end(self, conversation: str) -> None:
        """Say that a conversation in the lab will send no more requests."""
        for transport in self._conversations.pop(conversation, {}).values():
            transport.end(conversation)

    def _kept_thinking(self, reply: Reply, guard: Guard) -> str | None:
        """Thinking is useless once it has been changed, so it is kept whole or not at all."""
        text = json.dumps(reply.thinking) if reply.thinking else ""
        return self._blobs.put(text.encode()) if text and guard.storable(text) == text else None

    def _close(self, ended: CallEnded) -> CallEnded:
        self._record(ended)
        self.budget.settle(ended.call, ended.cost_usd)
        return ended


def _storable(call: ToolCall, guard: Guard) -> ToolCall:
    return ToolCall(**{key: guard.storable(text) for key, text in call})


def is_answer(ended: CallEnded) -> bool:
    """Whether a model replied, usably or not. Otherwise the service failed, or the call was cancelled."""
    return ended.failure != "cancelled" and not is_outage(ended.failure)


def worst_case(provider: ProviderSettings, call_budget: float | None, prompt_bytes: int) -> float:
    known = reservation(provider, prompt_bytes)
    if known is None:
        return call_budget or UNKNOWN_PRICE_USD
    return known


def check_call_budget(choice: ModelChoice, call_budget: float | None, prompt_bytes: int) -> None:
    """Raise UsageError if --call-budget is too small for any call to be made."""
    if call_budget is None:
        return
    for name, provider in choice.providers.items():
        needed = worst_case(provider, call_budget, prompt_bytes)
        if needed > call_budget + ROUNDING_USD:
            raise UsageError(
                f"--call-budget {call_budget:g} is too small for one full reply from {name}, which "
                f"can cost ${needed:.4g}. Raise it, or lower that provider's max_output_tokens."
            )
