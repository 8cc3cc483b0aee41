"""Reads a Chat Completions reply, in the several forms that servers give it."""

import json
import re
from collections.abc import AsyncIterator
from dataclasses import dataclass, field, replace

import openai
from openai.types import CompletionUsage
from openai.types.chat import ChatCompletionChunk
from openai.types.chat.chat_completion_chunk import ChoiceDelta, ChoiceDeltaToolCall

from nightloop.models.prices import Usage
from nightloop.models.thinking import without_thinking
from nightloop.models.transports.apis.history import Json, sealed
from nightloop.models.transports.contract import Request
from nightloop.models.transports.failures import (
    BROKEN_STREAM,
    REFUSED,
    STOP_FAILURES,
    TRUNCATED,
    stream_failure,
    wrong_address,
)
from nightloop.models.transports.partial_reply import PartialReply
from nightloop.store.events.lab import ToolCall

_MAY_BE_WHOLE = re.compile("json|text/plain")


async def read_reply(
    stream: openai.AsyncStream[ChatCompletionChunk],
    request: Request,
    partial: PartialReply,
    reply_tokens: int,
) -> None:
    usage, tier, finished, extras = None, None, False, _Extras()
    try:
        async with stream:
            async for chunk in _chunks(stream, partial):
                finished |= _read_chunk(chunk, partial, extras)
                usage, tier = chunk.usage or usage, chunk.service_tier or tier
    except openai.APIConnectionError:
        if not finished:
            raise
    counts = _chat_usage(usage) if usage else None
    if partial.stream_error:
        partial.failure = stream_failure(partial.stream_error)
    elif partial.failure is BROKEN_STREAM and not finished and partial.said_done:
        finished = True  # Some servers never give a reason for stopping.
        partial.failure = TRUNCATED if counts and counts.output >= reply_tokens else None
    partial.usage = replace(counts, service_tier=tier) if counts and finished else None
    _drop_inline_thinking(partial)
    if request.tools:
        extras.keep(request, partial)


async def _chunks(
    stream: openai.AsyncStream[ChatCompletionChunk], partial: PartialReply
) -> AsyncIterator[ChatCompletionChunk]:
    """A server that cannot stream sends one JSON object, which is read as a single chunk."""
    response = stream.response
    if (
        not _MAY_BE_WHOLE.search(response.headers.get("content-type", ""))
        or (await response.aread()).lstrip()[:1] != b"{"
    ):
        async for chunk in stream:
            yield chunk
        return
    body = response.json()
    if body.get("error") or not body.get("choices"):
        is_lost = "Unexpected endpoint" in response.text  # LM Studio
        partial.failure = (
            wrong_address(partial.url, response.text) if is_lost else stream_failure(response.text)
        )
        return
    for choice in body["choices"]:
        choice["delta"] = choice.get("message")
    partial.said_done = True
    yield ChatCompletionChunk.construct(**body)


def _add_content(content: object, partial: PartialReply) -> None:
    """Content is text, or parts of which some are text and some are thinking."""
    if isinstance(content, str):
        partial.add(content)
    elif isinstance(content, list):
        for part in content:
            _add_content(part, partial)
    elif isinstance(content, dict):
        if content.get("type", "text") in ("text", "output_text") and not content.get("thought"):
            _add_content(content.get("text"), partial)
        else:
            partial.thought = True


@dataclass
class _Call:
    index: int | None
    id: str
    name: str = ""
    arguments: str = ""
    signature: Json = field(default_factory=dict)
    """Gemini signs its thinking on the calls."""


@dataclass
class _Extras:
    """Collects what a reply has besides its text."""

    reasoning: dict[str, str] = field(default_factory=dict)
    """It is kept under the name that the server gave it."""
    calls: list[_Call] = field(default_factory=list)

    def add(self, delta: ChoiceDelta, partial: PartialReply) -> None:
        for name in ("reasoning_content", "reasoning"):
            if piece := (delta.model_extra or {}).get(name):
                self.reasoning[name] = self.reasoning.get(name, "") + str(piece)
                partial.thought = True
        for entry in delta.tool_calls or ():
            call = self._call_for(entry)
            if function := entry.function:
                call.name = call.name or function.name or ""
                given: object = function.arguments or ""  # Some servers send an object in place of its text.
                arguments = given if isinstance(given, str) else json.dumps(given)
                call.arguments += arguments
                partial.size += len(arguments)
            if signature := (entry.model_extra or {}).get("extra_content"):
                call.signature = {"extra_content": signature}

    def _call_for(self, entry: ChoiceDeltaToolCall) -> _Call:
        """Some servers give every call the same index, or none. A name with a new id then starts a call."""
        call = next((call for call in reversed(self.calls) if entry.index in (call.index, None)), None)
        named = entry.function and entry.function.name
        if call is None or (
            named and call.name and (entry.index is None or (entry.id or call.id) != call.id)
        ):
            call = _Call(entry.index, entry.id or "")
            self.calls.append(call)
        return call

    def keep(self, request: Request, partial: PartialReply) -> None:
        partial.calls = [
            ToolCall(id=call.id, name=call.name, arguments=call.arguments) for call in self.calls
        ]
        parts: list[Json] = [self.reasoning, *(call.signature for call in self.calls)]
        if any(parts):
            partial.thinking = sealed(parts, partial, request)


def _read_chunk(chunk: ChatCompletionChunk, partial: PartialReply, extras: _Extras) -> bool:
    """Returns whether this chunk ends the reply."""
    partial.model = chunk.model or partial.model
    if str(chunk.object) == "error":  # vLLM
        partial.stream_error = str((chunk.model_extra or {}).get("message") or "an error with no message")
    if not chunk.choices:
        return False
    choice = chunk.choices[0]
    unusual = choice.model_extra or {}
    if unusual.get("error"):
        partial.stream_error = json.dumps(unusual["error"])
    delta = choice.delta
    if not delta and not partial.size and isinstance(message := unusual.get("message"), dict):
        delta = ChoiceDelta.construct(**message)  # Some servers stream the whole reply as one chunk.
    if delta:
        _add_content(delta.content, partial)
        extras.add(delta, partial)
        if delta.refusal:
            partial.failure = REFUSED
    if choice.finish_reason and partial.failure not in (REFUSED, TRUNCATED):
        partial.failure = STOP_FAILURES.get(choice.finish_reason.lower())
    return bool(choice.finish_reason)


def _chat_usage(usage: CompletionUsage) -> Usage | None:
    if usage.prompt_tokens is None or usage.completion_tokens is None:
        return None
    # Some servers count reasoning in the total alone.
    output = max(usage.completion_tokens, (usage.total_tokens or 0) - usage.prompt_tokens)
    details = usage.prompt_tokens_details
    read, written = (details.cached_tokens or 0, details.cache_write_tokens or 0) if details else (0, 0)
    return Usage(usage.prompt_tokens, output, read, max(0, min(written, usage.prompt_tokens - read)))


def _drop_inline_thinking(partial: PartialReply) -> None:
    """A server with no reasoning parser leaves the model's thinking, code included, ahead of its answer."""
    text = "".join(partial.pieces)
    if (answer := without_thinking(text)) != text:
        partial.pieces, partial.thought = [answer.lstrip()], True
