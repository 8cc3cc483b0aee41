"""What the transports that use an SDK share: keys, and a streamed call that can be stopped at any moment."""

import asyncio
import re
import time
from abc import ABC, abstractmethod
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace
from threading import Event, Thread

from pydantic import JsonValue

from nightloop.config.providers import ProviderSettings
from nightloop.models.context import BYTES_PER_TOKEN, REMEDY, fit, learned, stated_size
from nightloop.models.prices import listed_context
from nightloop.models.transports.apis.limits import learn_from_refusal
from nightloop.models.transports.contract import CallFailure, Reply, Request
from nightloop.models.transports.failures import (
    CANCELLED,
    CONTEXT_EXCEEDED,
    MAX_REPLY_BYTES,
    POLL_SECONDS,
    timed_out,
    too_long,
    wrong_address,
)
from nightloop.models.transports.keys import key_obstacle
from nightloop.models.transports.partial_reply import PartialReply
from nightloop.models.transports.text_form import transcript
from nightloop.models.transports.tool_lines import with_written_calls

CONNECT_SECONDS = 10.0
_CLOSE_SECONDS = 1.0
_NEVER_CONNECTED = frozenset({"ConnectError", "ConnectTimeout", "ProxyError", "UnsupportedProtocol"})
_ANY_REASON = re.compile("")
# The first refusal may tell the size. After another, the text must hold more tokens than most.
_GUESSES_AT_BYTES_PER_TOKEN = (BYTES_PER_TOKEN, BYTES_PER_TOKEN, 2, 1)
_BAD_THINKING = re.compile(r"thinking|encrypted.content|reasoning|\brs_", re.IGNORECASE)


@dataclass(frozen=True)
class ApiTransport(ABC):
    settings: ProviderSettings

    @abstractmethod
    def parameters(self, request: Request) -> dict[str, JsonValue]:
        """Returns the body of a request, apart from the conversation and the tools."""

    @abstractmethod
    async def stream(self, request: Request, partial: PartialReply) -> None:
        """Makes one request, and writes what arrives into the partial reply."""

    def end(self, conversation: str) -> None:  # noqa: B027
        """Nothing is kept between requests."""

    def check(self) -> str | None:
        return key_obstacle(self.settings)

    def call(self, request: Request, cancel: Event) -> Reply:
        if not request.tools:  # An API refuses earlier calls to tools that it is not given.
            request = replace(request, prompt=transcript(request), turns=())
        partial = PartialReply()
        if obstacle := self.check():
            partial.turned_away(CallFailure("login", obstacle))
        elif stopped := self._supervise(request, partial, cancel):
            partial.failure = stopped
        return with_written_calls(partial.reply(self.settings, self.parameters(request)), request)

    async def look_up_size(self) -> None:
        limits = learned(self.settings)
        limits.context, limits.looked_up = limits.context or listed_context(self.settings), True

    async def _fitted_answer(self, request: Request, partial: PartialReply) -> None:
        """Gets one reply that fits the model. A request that is turned away for its size is made smaller."""
        limits, last = learned(self.settings), None
        if not limits.looked_up and not stated_size(self.settings):
            await self.look_up_size()
        for bytes_per_token in _GUESSES_AT_BYTES_PER_TOKEN:
            fitted = fit(self.settings, request, bytes_per_token)
            if isinstance(fitted, CallFailure):
                partial.turned_away(fitted)
                return
            if fitted == last:
                continue
            last = fitted
            settings = self.settings.model_copy(update={"max_output_tokens": fitted.reply_tokens})
            sized = replace(self, settings=settings)
            partial.start_again()
            await sized.answer(fitted.request, partial)
            partial.parameters = sized.parameters(request) | fitted.remarks
            if partial.web_page:
                partial.turned_away(wrong_address(partial.url, partial.web_page))
            if not (partial.failure and partial.was_refused_for(_ANY_REASON)):
                return
            refusal = partial.failure.detail
            if not (learn_from_refusal(limits, refusal) or CONTEXT_EXCEEDED.search(refusal)):
                return
        detail = f"the request does not fit the model's context. {REMEDY}. The server said: {refusal}"
        partial.turned_away(CallFailure("bad_request", detail))

    async def answer(self, request: Request, partial: PartialReply) -> None:
        """Gets one reply. If the service turns away the earlier thinking, it is asked again without it."""
        await self.stream(request, partial)
        if any(turn.thinking for turn in request.turns) and partial.was_refused_for(_BAD_THINKING):
            partial.start_again()
            turns = tuple(replace(turn, thinking=None) for turn in request.turns)
            await self.stream(replace(request, turns=turns), partial)

    def _supervise(self, request: Request, partial: PartialReply, cancel: Event) -> CallFailure | None:
        """Streams on another thread, because even a name lookup can block. Returns why it was stopped."""
        deadline = time.monotonic() + request.timeout_seconds
        stop = Event()
        done: Future[None] = Future()
        Thread(
            target=lambda: asyncio.run(self._stream_until(stop, request, partial, done)), daemon=True
        ).start()
        try:
            while not wait([done], POLL_SECONDS).done and partial.size <= MAX_REPLY_BYTES:
                if cancel.is_set():
                    return CANCELLED
                if time.monotonic() > deadline:
                    return timed_out(request.timeout_seconds)
            if partial.overflowed or partial.size > MAX_REPLY_BYTES:
                return too_long(MAX_REPLY_BYTES)
            return done.result()
        finally:
            stop.set()
            wait([done], _CLOSE_SECONDS)

    async def _stream_until(
        self, stop: Event, request: Request, partial: PartialReply, done: Future[None]
    ) -> None:
        task = asyncio.create_task(self._fitted_answer(request, partial))
        while not (await asyncio.wait([task], timeout=POLL_SECONDS))[0]:
            if stop.is_set():
                task.cancel()
        if not task.cancelled() and (error := task.exception()):
            done.set_exception(error)
        else:
            done.set_result(None)


def with_body(message: str, body: str) -> str:
    """An SDK's message leaves out the fields and the pages that tell one cause from another."""
    return message if body.strip() in message else f"{message} {body.strip()}"


def note_connection_error(partial: PartialReply, error: Exception) -> None:
    """A call is free only if it never connected. One that broke later may have run."""
    cause = error.__cause__ or error
    detail = f"{type(cause).__name__}: {cause}"
    if type(cause).__name__ in _NEVER_CONNECTED:
        partial.turned_away(
            CallFailure("unreachable", f"cannot connect ({detail}); check base_url and the network")
        )
    else:
        partial.failure = CallFailure("server", f"the connection broke ({detail})")
