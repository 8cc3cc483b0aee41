"""Anthropic's Messages API, through the official SDK."""

import anthropic
from anthropic.types import MessageDeltaUsage, RawMessageStreamEvent
from anthropic.types import Usage as StartUsage
from pydantic import JsonValue

from nightloop.models.prices import Usage
from nightloop.models.transports.api import CONNECT_SECONDS, ApiTransport, note_connection_error
from nightloop.models.transports.contract import Request
from nightloop.models.transports.failures import BROKEN_STREAM, STOP_FAILURES, retry_time, stream_failure
from nightloop.models.transports.keys import api_key
from nightloop.models.transports.partial_reply import PartialReply


class AnthropicApi(ApiTransport):
    def parameters(self) -> dict[str, JsonValue]:
        settings = self.settings
        body: dict[str, JsonValue] = {"model": settings.model, "max_tokens": settings.max_output_tokens}
        if settings.effort:
            body["output_config"] = {"effort": settings.effort}
        return body | settings.parameters

    async def stream(self, request: Request, partial: PartialReply) -> None:
        try:
            async with self._client() as client:
                events = await client.messages.create(
                    model=str(self.settings.model),
                    max_tokens=self.settings.max_output_tokens,
                    system=request.system or anthropic.omit,
                    messages=[{"role": "user", "content": request.prompt}],
                    stream=True,
                    extra_body=self.parameters(),
                )
                await _read(events, partial)
        except anthropic.APIConnectionError as error:
            note_connection_error(partial, error)
        except anthropic.APIStatusError as error:
            if error.status_code == 200:  # An error event in the stream.
                partial.failure = stream_failure(error.message)
            else:
                retry_at = retry_time(error.response.headers.get("retry-after"))
                partial.http_error(error.status_code, error.message, retry_at)

    def _client(self) -> anthropic.AsyncAnthropic:
        return anthropic.AsyncAnthropic(
            api_key=api_key(self.settings),
            base_url=self.settings.base_url,
            max_retries=0,
            timeout=anthropic.Timeout(None, connect=CONNECT_SECONDS),
            http_client=anthropic.DefaultAsyncHttpxClient(follow_redirects=False),
            open_telemetry=False,
        )


async def _read(events: anthropic.AsyncStream[RawMessageStreamEvent], partial: PartialReply) -> None:
    partial.failure = BROKEN_STREAM  # A stream that closes early raises nothing.
    start = None
    async with events:
        async for event in events:
            if event.type == "message_start":
                partial.model, start = event.message.model, event.message.usage
            elif event.type == "content_block_start" and "thinking" in event.content_block.type:
                partial.thought = True
            elif event.type == "content_block_delta" and event.delta.type == "text_delta":
                partial.add(event.delta.text)
            elif event.type == "message_delta" and event.delta.stop_reason:
                partial.failure = STOP_FAILURES.get(event.delta.stop_reason)
                partial.usage = _usage(start, event.usage) if start and event.usage else None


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
