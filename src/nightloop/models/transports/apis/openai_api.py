"""OpenAI's Responses API, through the official SDK."""

import hashlib
from dataclasses import asdict
from typing import Any

import openai
from openai.types.responses import Response, ResponseOutputItem
from pydantic import JsonValue

from nightloop.models.prices import Usage
from nightloop.models.transports.apis.history import Json, sealed, sendable, unsealed
from nightloop.models.transports.apis.openai_sdk import OpenAISdk
from nightloop.models.transports.contract import Request, ToolSpec, Turn
from nightloop.models.transports.failures import REFUSED, STOP_FAILURES, TRUNCATED, stream_failure
from nightloop.models.transports.partial_reply import PartialReply
from nightloop.store.events.lab import ToolCall


class OpenAIApi(OpenAISdk):
    def parameters(self, request: Request) -> dict[str, JsonValue]:
        settings = self.settings
        body: dict[str, JsonValue] = {
            "model": settings.model,
            "max_output_tokens": settings.max_output_tokens,
            "store": False,
        }
        if settings.effort:
            body["reasoning"] = {"effort": settings.effort}
        if settings.effort and request.tools:  # OpenAI sends it unasked, but services that copy it may not.
            body["include"] = ["reasoning.encrypted_content"]
        if request.conversation:
            body["prompt_cache_key"] = hashlib.sha256(request.conversation.encode()).hexdigest()[:32]
        return body | settings.parameters

    async def _exchange(self, client: openai.AsyncOpenAI, request: Request, partial: PartialReply) -> None:
        tools: list[Any] = [_tool(tool) for tool in request.tools]
        items: list[Any] = _input(request)
        events = await client.responses.create(
            model=str(self.settings.model),
            instructions=request.system or openai.omit,
            input=items if tools else request.prompt,
            tools=tools or openai.omit,
            stream=True,
            extra_body=self.parameters(request),
        )
        finished: list[ResponseOutputItem] = []
        async with events:
            async for event in events:
                if event.type == "response.output_text.delta":
                    partial.add(event.delta)
                elif event.type == "response.output_item.done":
                    finished.append(event.item)
                elif event.type == "error":
                    partial.failure = stream_failure(f"{event.code}: {event.message}")
                elif event.type in ("response.completed", "response.incomplete", "response.failed"):
                    _read_response(event.response, partial)
                    finished = finished or event.response.output or []
        if tools:
            _keep(finished, request, partial)


def _read_response(response: Response, partial: PartialReply) -> None:
    items = response.output or []
    partial.model = response.model
    partial.thought = any(item.type == "reasoning" for item in items)
    if not partial.size and items:
        partial.add(response.output_text)
    if usage := response.usage:
        cached = usage.input_tokens_details
        read, written = (cached.cached_tokens, cached.cache_write_tokens) if cached else (0, 0)
        partial.usage = Usage(
            usage.input_tokens,
            usage.output_tokens,
            read or 0,
            written or 0,
            service_tier=response.service_tier,
        )

    if response.status == "failed":
        error = response.error
        partial.failure = stream_failure(f"{error.code}: {error.message}" if error else "the response failed")
    elif response.status == "incomplete":
        details = response.incomplete_details
        partial.failure = STOP_FAILURES.get(str(details and details.reason), TRUNCATED)
    else:
        parts = (part for item in items if item.type == "message" for part in item.content)
        partial.failure = REFUSED if any(part.type == "refusal" for part in parts) else None


def _keep(items: list[ResponseOutputItem], request: Request, partial: PartialReply) -> None:
    """Takes the calls and the encrypted reasoning from a reply's items."""
    parts: list[Json] = []
    for item in items:
        if item.type == "function_call":
            partial.calls.append(ToolCall(id=item.call_id, name=item.name, arguments=item.arguments))
            partial.size += len(item.arguments)
            parts.append(item.model_dump(include={"type", "id"}, exclude_none=True))
        elif item.type == "message":
            length = sum(len(part.text) for part in item.content if part.type == "output_text")
            kept = item.model_dump(include={"type", "id", "phase"}, exclude_none=True)
            parts.append(kept | {"length": length})
        elif item.type == "reasoning":
            parts.append(item.model_dump(include={"type", "id", "summary", "encrypted_content"}))
    # Nothing is stored, so reasoning without its content cannot be found again, nor can the items after it.
    if all(item.encrypted_content for item in items if item.type == "reasoning"):
        partial.thinking = sealed(parts, partial, request)


def _tool(tool: ToolSpec) -> Json:
    # In strict mode, which is the default, the model would have to give every optional argument.
    return {"type": "function", **asdict(tool), "strict": False}


def _input(request: Request) -> list[Json]:
    items: list[Json] = [{"role": "user", "content": request.prompt}]
    for original, turn in sendable(request.turns):
        items += _said(turn, unsealed(original))
        for call, result in zip(turn.calls, turn.results, strict=True):
            items.append({"type": "function_call_output", "call_id": call.id, "output": result})
        if turn.remark:
            items.append({"role": "user", "content": turn.remark})
    return items


def _said(turn: Turn, parts: list[Json]) -> list[Json]:
    """Returns a reply's items. They have ids only with their reasoning, which the API then insists on."""
    calls = [
        {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}
        for call in turn.calls
    ]
    items, text = [], turn.text
    for part in parts:
        if part["type"] == "message":
            content = [{"type": "output_text", "text": text[: part["length"]], "annotations": []}]
            text = text[part["length"] :]
            kept = {key: value for key, value in part.items() if key != "length"}
            items.append(kept | {"role": "assistant", "status": "completed", "content": content})
        else:
            items.append(part | calls.pop(0) if part["type"] == "function_call" else part)
    if text:
        items.append({"role": "assistant", "content": text})
    return [*items, *calls]
