"""OpenAI's Responses API, and the Chat Completions API that other servers copy, through the official SDK."""

from abc import abstractmethod
from typing import TYPE_CHECKING

import openai
from openai.types import CompletionUsage
from openai.types.chat import ChatCompletionChunk, ChatCompletionMessageParam
from openai.types.responses import Response
from pydantic import JsonValue

from nightloop.models.prices import Usage
from nightloop.models.transports.api import CONNECT_SECONDS, ApiTransport, note_connection_error
from nightloop.models.transports.contract import Request
from nightloop.models.transports.failures import (
    BROKEN_STREAM,
    REFUSED,
    STOP_FAILURES,
    TRUNCATED,
    retry_time,
    stream_failure,
)
from nightloop.models.transports.keys import api_key
from nightloop.models.transports.partial_reply import PartialReply

if TYPE_CHECKING:
    import httpx2

_PLAIN_HEADERS = frozenset(
    {"host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"}
)


class _OpenAISdk(ApiTransport):
    @abstractmethod
    async def _exchange(
        self, client: openai.AsyncOpenAI, request: Request, partial: PartialReply
    ) -> None: ...

    async def _before_sending(self, request: "httpx2.Request") -> None:
        """A subclass can change the HTTP request here, just before it is sent."""

    async def stream(self, request: Request, partial: PartialReply) -> None:
        partial.failure = BROKEN_STREAM  # A stream that closes early raises nothing.
        try:
            async with self._client() as client:
                await self._exchange(client, request, partial)
        except openai.APIConnectionError as error:
            note_connection_error(partial, error)
        except openai.APIStatusError as error:
            retry_at = retry_time(error.response.headers.get("retry-after"))
            partial.http_error(error.status_code, _describe(error), retry_at)
        except openai.APIError as error:
            partial.failure = stream_failure(_describe(error))

    def _client(self) -> openai.AsyncOpenAI:
        return openai.AsyncOpenAI(
            api_key=api_key(self.settings) or "none",  # Given no key, the SDK would look for one.
            base_url=self.settings.base_url,
            max_retries=0,
            timeout=openai.Timeout(None, connect=CONNECT_SECONDS),
            http_client=openai.DefaultAsyncHttpxClient(
                follow_redirects=False, event_hooks={"request": [self._before_sending]}
            ),
        )


def _describe(error: openai.APIError) -> str:
    """The code matters: it is all that tells an empty account from a rate limit."""
    return f"{error.message} ({error.code})" if error.code else error.message


class OpenAIApi(_OpenAISdk):
    def parameters(self) -> dict[str, JsonValue]:
        settings = self.settings
        body: dict[str, JsonValue] = {
            "model": settings.model,
            "max_output_tokens": settings.max_output_tokens,
            "store": False,
        }
        if settings.effort:
            body["reasoning"] = {"effort": settings.effort}
        return body | settings.parameters

    async def _exchange(self, client: openai.AsyncOpenAI, request: Request, partial: PartialReply) -> None:
        events = await client.responses.create(
            model=str(self.settings.model),
            instructions=request.system or openai.omit,
            input=request.prompt,
            stream=True,
            extra_body=self.parameters(),
        )
        async with events:
            async for event in events:
                if event.type == "response.output_text.delta":
                    partial.add(event.delta)
                elif event.type == "error":
                    partial.failure = stream_failure(f"{event.code}: {event.message}")
                elif event.type in ("response.completed", "response.incomplete", "response.failed"):
                    _read_response(event.response, partial)


def _read_response(response: Response, partial: PartialReply) -> None:
    items = response.output or []
    partial.model = response.model
    partial.thought = any(item.type == "reasoning" for item in items)
    if not partial.size and items:
        partial.add(response.output_text)
    if usage := response.usage:
        cached = usage.input_tokens_details
        read, written = (cached.cached_tokens, cached.cache_write_tokens) if cached else (0, 0)
        partial.usage = Usage(usage.input_tokens, usage.output_tokens, read or 0, written or 0)

    if response.status == "failed":
        error = response.error
        partial.failure = stream_failure(f"{error.code}: {error.message}" if error else "the response failed")
    elif response.status == "incomplete":
        details = response.incomplete_details
        partial.failure = STOP_FAILURES.get(str(details and details.reason), TRUNCATED)
    else:
        parts = (part for item in items if item.type == "message" for part in item.content)
        partial.failure = REFUSED if any(part.type == "refusal" for part in parts) else None


class CompatibleApi(_OpenAISdk):
    def parameters(self) -> dict[str, JsonValue]:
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

    async def _exchange(self, client: openai.AsyncOpenAI, request: Request, partial: PartialReply) -> None:
        messages: list[ChatCompletionMessageParam] = [{"role": "user", "content": request.prompt}]
        if request.system:
            messages.insert(0, {"role": "system", "content": request.system})
        chunks = await client.chat.completions.create(
            model=str(self.settings.model), messages=messages, stream=True, extra_body=self.parameters()
        )
        usage, finished = None, False
        async with chunks:
            async for chunk in chunks:
                finished |= _read_chunk(chunk, partial)
                usage = chunk.usage or usage
        partial.usage = _chat_usage(usage) if usage and finished else None
        _drop_inline_thinking(partial)


def _read_chunk(chunk: ChatCompletionChunk, partial: PartialReply) -> bool:
    """Returns whether this chunk ends the reply."""
    partial.model = chunk.model or partial.model
    if not chunk.choices:
        return False
    choice = chunk.choices[0]
    if delta := choice.delta:
        partial.add(delta.content or "")
        extra = delta.model_extra or {}
        partial.thought |= bool(extra.get("reasoning_content") or extra.get("reasoning"))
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
    return Usage(usage.prompt_tokens, output, cache_read=(details.cached_tokens or 0) if details else 0)


def _drop_inline_thinking(partial: PartialReply) -> None:
    """A server with no reasoning parser leaves the model's thinking, code included, ahead of its answer."""
    text = "".join(partial.pieces)
    if text.lstrip().startswith("<think>"):
        partial.pieces, partial.thought = [text.partition("</think>")[2].lstrip()], True
