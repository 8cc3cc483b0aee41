"""The Chat Completions API, which most other services and local servers copy, through OpenAI's SDK."""

import re
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

import openai
from openai.types import CompletionUsage
from openai.types.chat import ChatCompletionChunk
from openai.types.chat.chat_completion_chunk import ChoiceDelta, ChoiceDeltaToolCall
from pydantic import JsonValue

from nightloop.models.prices import Usage
from nightloop.models.transports import text_form
from nightloop.models.transports.apis.history import Json, sealed, sendable, unsealed
from nightloop.models.transports.apis.openai_sdk import OpenAISdk
from nightloop.models.transports.contract import Request
from nightloop.models.transports.failures import REFUSED, STOP_FAILURES
from nightloop.models.transports.keys import api_key
from nightloop.models.transports.partial_reply import PartialReply
from nightloop.store.lab_events import ToolCall

if TYPE_CHECKING:
    import httpx2

_PLAIN_HEADERS = frozenset(
    {"host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"}
)
_ANY_ID = r".{1,40}"  # Some models read meaning into ids such as "functions.try:0".

# What vLLM, llama.cpp, Ollama and others say when they have no tool calls. llama.cpp's status is 500.
_NO_TOOLS = re.compile(
    r"enable-auto-tool-choice|requires --jinja|unsupported param\w*: .?tools"
    r"|not support (tool|function)|that support tool use"
    r"|(tools?|tool use|(tool|function) calling)\W+(is |are )?not supported",
    re.IGNORECASE,
)
# What a server says when it has tool calls, but cannot take these earlier ones, such as another model's.
_BAD_HISTORY = re.compile(r"thought.signature|reasoning|tool.call.id|role .?tool", re.IGNORECASE)

WITHOUT_TOOL_CALLS: set[tuple[str | None, str | None]] = set()
"""The servers and models that have refused tools since this process started."""


class CompatibleApi(OpenAISdk):
    def parameters(self, request: Request) -> dict[str, JsonValue]:
        settings = self.settings
        body: dict[str, JsonValue] = {
            "model": settings.model,
            settings.token_limit_parameter: settings.max_output_tokens,
            "stream_options": {"include_usage": True},
        }
        if settings.effort:
            body["reasoning_effort"] = settings.effort
        return body | settings.parameters

    async def _before_sending(self, request: "httpx2.Request") -> None:
        """The SDK adds an organisation, a project and headers from the environment. Those are OpenAI's."""
        for name in set(request.headers) - _PLAIN_HEADERS:
            del request.headers[name]
        if key := api_key(self.settings):
            request.headers["authorization"] = f"Bearer {key}"

    async def answer(self, request: Request, partial: PartialReply) -> None:
        """Gets one reply. If the server turns away native tool calls, it is asked again in the text form."""
        await self.stream(request, partial)
        if not (request.tools and self.settings.tool_calls and partial.failure):
            return
        as_text = CompatibleApi(self.settings.model_copy(update={"tool_calls": False}))
        lacks_tools = not partial.size and partial.usage is None and _NO_TOOLS.search(partial.failure.detail)
        if lacks_tools:
            WITHOUT_TOOL_CALLS.add((self.settings.base_url, self.settings.model))
        if lacks_tools or partial.was_refused_for(_BAD_HISTORY):
            partial.start_again()
            await as_text.stream(request, partial)

    @property
    def _native(self) -> bool:
        settings = self.settings
        return settings.tool_calls and (settings.base_url, settings.model) not in WITHOUT_TOOL_CALLS

    async def _exchange(self, client: openai.AsyncOpenAI, request: Request, partial: PartialReply) -> None:
        tools: list[Any] = []
        messages: list[Any] = [{"role": "system", "content": request.system}] if request.system else []
        if request.tools and self._native:
            tools = [{"type": "function", "function": asdict(tool)} for tool in request.tools]
            messages += _messages(request)
        else:
            messages += [{"role": role, "content": text} for role, text in text_form.messages(request)]
        chunks = await client.chat.completions.create(
            model=str(self.settings.model),
            messages=messages,
            tools=tools or openai.omit,
            stream=True,
            extra_body=self.parameters(request),
        )
        usage, finished, extras = None, False, _Extras()
        async with chunks:
            async for chunk in chunks:
                finished |= _read_chunk(chunk, partial, extras)
                usage = chunk.usage or usage
        partial.usage = _chat_usage(usage) if usage and finished else None
        _drop_inline_thinking(partial)
        if request.tools:
            extras.keep(request, partial)


def _messages(request: Request) -> list[Json]:
    messages: list[Json] = [{"role": "user", "content": request.prompt}]
    for original, turn in sendable(request.turns, _ANY_ID):
        reasoning, *signatures = unsealed(original) or [{}]
        calls: list[Json] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in turn.calls
        ]
        for entry, signature in zip(calls, signatures, strict=False):
            entry.update(signature)
        said = {"role": "assistant", "content": turn.text, **reasoning}
        messages.append(said | {"tool_calls": calls} if calls else said)
        for call, result in zip(turn.calls, turn.results, strict=True):
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
        if turn.remark:
            messages.append({"role": "user", "content": turn.remark})
    return messages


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
                call.arguments += function.arguments or ""
                partial.size += len(function.arguments or "")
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
    if not chunk.choices:
        return False
    choice = chunk.choices[0]
    if delta := choice.delta:
        partial.add(delta.content or "")
        extras.add(delta, partial)
        if delta.refusal:
            partial.failure = REFUSED
    if choice.finish_reason and partial.failure is not REFUSED:
        partial.failure = STOP_FAILURES.get(choice.finish_reason)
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
    if text.lstrip().startswith("<think>"):
        partial.pieces, partial.thought = [text.partition("</think>")[2].lstrip()], True
