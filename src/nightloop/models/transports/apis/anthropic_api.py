"""Anthropic's Messages API, through the official SDK."""

from typing import Any

import anthropic
import orjson
from anthropic.types import MessageDeltaUsage, RawContentBlockDelta, RawMessageStreamEvent
from anthropic.types import Usage as StartUsage
from pydantic import JsonValue

from nightloop.models.prices import Usage
from nightloop.models.transports.apis.api import (
    CONNECT_SECONDS,
    ApiTransport,
    note_connection_error,
    with_body,
)
from nightloop.models.transports.apis.history import Json, sealed, sendable, unsealed
from nightloop.models.transports.apis.meter import Meter
from nightloop.models.transports.contract import Request, Turn
from nightloop.models.transports.failures import BROKEN_STREAM, STOP_FAILURES, retry_time, stream_failure
from nightloop.models.transports.keys import api_key
from nightloop.models.transports.partial_reply import PartialReply
from nightloop.store.events.lab import ToolCall

_THINKING = ("thinking", "redacted_thinking")


class AnthropicApi(ApiTransport):
    def parameters(self, request: Request) -> dict[str, JsonValue]:
        settings = self.settings
        body: dict[str, JsonValue] = {"model": settings.model, "max_tokens": settings.max_output_tokens}
        if settings.effort:
            body["output_config"] = {"effort": settings.effort}
        return body | settings.parameters

    async def stream(self, request: Request, partial: PartialReply) -> None:
        tools: list[Any] = _tools(request)
        messages: list[Any] = [{"role": "user", "content": request.prompt}]
        if tools:
            # A cache_control in the parameters caches by itself, and may have another lifetime than ours.
            messages = _messages(request, cached="cache_control" not in self.settings.parameters)
        try:
            async with self._client(partial) as client:
                events = await client.messages.create(
                    model=str(self.settings.model),
                    max_tokens=self.settings.max_output_tokens,
                    system=request.system or anthropic.omit,
                    messages=messages,
                    tools=tools or anthropic.omit,
                    stream=True,
                    extra_body=self.parameters(request),
                )
                blocks = await _read(events, partial)
            if tools:
                _keep(blocks, request, partial)
        except anthropic.APIConnectionError as error:
            note_connection_error(partial, error)
        except anthropic.APIStatusError as error:
            if error.status_code == 200:  # An error event in the stream.
                partial.failure = stream_failure(error.message)
            else:
                retry_at = retry_time(error.response.headers.get("retry-after"))
                partial.http_error(error.status_code, with_body(error.message, error.response.text), retry_at)

    def _client(self, partial: PartialReply) -> anthropic.AsyncAnthropic:
        hooks = Meter(partial, self.settings.max_output_tokens).hooks
        return anthropic.AsyncAnthropic(
            api_key=api_key(self.settings),
            base_url=self.settings.base_url,
            max_retries=0,
            timeout=anthropic.Timeout(None, connect=CONNECT_SECONDS),
            http_client=anthropic.DefaultAsyncHttpxClient(follow_redirects=False, event_hooks=hooks),
            open_telemetry=False,
        )


def _tools(request: Request) -> list[Json]:
    return [
        {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
        for tool in request.tools
    ]


def _context(request: Request, messages: list[Json]) -> object:
    """The API refuses a thinking block if any of this, which came before it, has changed."""
    return [request.system, _tools(request), messages]


def _messages(request: Request, *, cached: bool = False) -> list[Json]:
    messages: list[Json] = [{"role": "user", "content": _text(request.prompt)}]
    for original, turn in sendable(request.turns):
        said = _said(turn, unsealed(original, _context(request, messages)))
        results = [
            {"type": "tool_result", "tool_use_id": call.id, "content": result}
            for call, result in zip(turn.calls, turn.results, strict=True)
        ]
        messages.append({"role": "assistant", "content": said})
        messages.append({"role": "user", "content": [*results, *_text(turn.remark)]})
    if cached:
        # The prompt's entry outlives a shortening, the last request's is read, and this one's is written.
        for message in [messages[0], *messages[::2][-2:]]:
            message["content"][-1]["cache_control"] = {"type": "ephemeral"}
    return messages


def _said(turn: Turn, parts: list[Json]) -> list[Json]:
    """Returns a reply's blocks, with its thinking where it stood."""
    calls = [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": orjson.loads(call.arguments)}
        for call in turn.calls
    ]
    blocks, text = [], turn.text
    for part in parts:
        if part["type"] == "text":
            blocks += _text(text[: part["length"]])
            text = text[part["length"] :]
        else:
            blocks.append(calls.pop(0) if part["type"] == "tool_use" else part)
    return [*blocks, *_text(text), *calls]


def _text(text: str) -> list[Json]:
    """The API refuses a blank text block."""
    return [{"type": "text", "text": text}] if text.strip() else []


async def _read(events: anthropic.AsyncStream[RawMessageStreamEvent], partial: PartialReply) -> list[Json]:
    """Returns the reply's blocks."""
    partial.failure = BROKEN_STREAM  # A stream that closes early raises nothing.
    start = None
    blocks: dict[int, Json] = {}
    async with events:
        async for event in events:
            if event.type == "message_start":
                partial.model, start = event.message.model, event.message.usage
            elif event.type == "content_block_start":
                blocks[event.index] = event.content_block.to_dict()
                partial.thought |= event.content_block.type in _THINKING
            elif event.type == "content_block_delta":
                _extend(blocks.setdefault(event.index, {"type": "text"}), event.delta, partial)
            elif event.type == "message_delta" and event.delta.stop_reason:
                partial.failure = STOP_FAILURES.get(event.delta.stop_reason)
                partial.usage = _usage(start, event.usage) if start and event.usage else None
    return list(blocks.values())


def _extend(block: Json, delta: RawContentBlockDelta, partial: PartialReply) -> None:
    if delta.type == "text_delta":
        partial.add(delta.text)
        block["length"] = block.get("length", 0) + len(delta.text)
    elif delta.type == "input_json_delta":
        block["json"] = block.get("json", "") + delta.partial_json
        partial.size += len(delta.partial_json)
    elif delta.type == "thinking_delta":
        block["thinking"] = block.get("thinking", "") + delta.thinking
        partial.size += len(delta.thinking)
    elif delta.type == "signature_delta":
        block["signature"] = delta.signature


def _keep(blocks: list[Json], request: Request, partial: PartialReply) -> None:
    """Takes the calls and the thinking from a reply's blocks."""
    parts: list[Json] = []
    for block in blocks:
        if block["type"] == "tool_use":
            arguments = block.get("json") or orjson.dumps(block.get("input") or {}).decode()
            partial.calls.append(ToolCall(id=block["id"], name=block["name"], arguments=arguments))
            parts.append({"type": "tool_use"})
        elif block["type"] == "text":
            parts.append({"type": "text", "length": block.get("length", 0)})
        elif block["type"] in _THINKING:
            parts.append(block)
    if partial.thought:
        partial.thinking = sealed(parts, partial, request, _context(request, _messages(request)))


def _usage(start: StartUsage, end: MessageDeltaUsage) -> Usage:
    """Anthropic counts cached tokens apart from the input, and may repeat the counts at the end."""
    read = end.cache_read_input_tokens or start.cache_read_input_tokens or 0
    written = end.cache_creation_input_tokens or start.cache_creation_input_tokens or 0
    return Usage(
        input=(end.input_tokens or start.input_tokens or 0) + read + written,
        output=end.output_tokens,
        cache_read=read,
        cache_write=written,
        cache_write_1h=start.cache_creation.ephemeral_1h_input_tokens if start.cache_creation else 0,
    )
