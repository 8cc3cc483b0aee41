"""The Chat Completions API, which most other services and local servers copy, through OpenAI's SDK."""

import re
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import openai
from pydantic import JsonValue

from nightloop.models.context import learned
from nightloop.models.transports import text_form
from nightloop.models.transports.apis.chat_reply import read_reply
from nightloop.models.transports.apis.history import Json, sendable, unsealed
from nightloop.models.transports.apis.limits import ask_server, notice_cut
from nightloop.models.transports.apis.openai_sdk import OpenAISdk
from nightloop.models.transports.contract import Request
from nightloop.models.transports.keys import api_key
from nightloop.models.transports.partial_reply import PartialReply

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

# The optional fields that we add, and what a server says when it will not have one.
_FIELD_REFUSALS = {
    "stream_options": re.compile(
        r"stream.?options|include_usage|(extra|additional) (fields|inputs|properties)", re.IGNORECASE
    ),
    "max_tokens": re.compile(r"use .?max_completion_tokens", re.IGNORECASE),
}
REFUSED_FIELDS: set[tuple[str | None, str | None, str]] = set()
"""Each server and model, with a field that it has refused since this process started."""


class CompatibleApi(OpenAISdk):
    def parameters(self, request: Request) -> dict[str, JsonValue]:
        settings = self.settings
        limit = "max_completion_tokens" if self._refuses("max_tokens") else settings.token_limit_parameter
        body: dict[str, JsonValue] = {"model": settings.model, limit: settings.max_output_tokens}
        if not self._refuses("stream_options"):
            body["stream_options"] = {"include_usage": True}
        if settings.effort:
            body["reasoning_effort"] = settings.effort
        return body | settings.parameters

    def _refuses(self, name: str) -> bool:
        return (self.settings.base_url, self.settings.model, name) in REFUSED_FIELDS

    async def look_up_size(self) -> None:
        await ask_server(self.settings)
        if learned(self.settings).looked_up:
            await super().look_up_size()

    async def stream(self, request: Request, partial: PartialReply) -> None:
        """If the server turns away a field that we can do without, it is asked again without it."""
        sent = self.parameters(request).keys() - self.settings.parameters.keys()
        await super().stream(request, partial)
        for name, refusal in _FIELD_REFUSALS.items():
            if name in sent and partial.was_refused_for(refusal):
                REFUSED_FIELDS.add((self.settings.base_url, self.settings.model, name))
                partial.start_again()
                await self.stream(request, partial)
                return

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
        await read_reply(chunks, request, partial, self.settings.max_output_tokens)
        if partial.usage:
            sent = "\n".join(message["content"] for message in messages)
            partial.failure = notice_cut(self.settings, sent, partial.usage) or partial.failure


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
