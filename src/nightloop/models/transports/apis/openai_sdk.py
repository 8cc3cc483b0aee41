"""What the two transports that use OpenAI's SDK share: the client, and the meaning of its errors."""

from abc import abstractmethod
from typing import TYPE_CHECKING

import openai

from nightloop.models.transports.apis.api import (
    CONNECT_SECONDS,
    ApiTransport,
    note_connection_error,
    with_body,
)
from nightloop.models.transports.apis.meter import Meter
from nightloop.models.transports.contract import Request
from nightloop.models.transports.failures import BROKEN_STREAM, http_failure, retry_time, stream_failure
from nightloop.models.transports.keys import api_key
from nightloop.models.transports.partial_reply import PartialReply

if TYPE_CHECKING:
    import httpx2


class OpenAISdk(ApiTransport):
    @abstractmethod
    async def _exchange(
        self, client: openai.AsyncOpenAI, request: Request, partial: PartialReply
    ) -> None: ...

    async def _before_sending(self, request: "httpx2.Request") -> None:
        """A subclass can change the HTTP request here, just before it is sent."""

    async def stream(self, request: Request, partial: PartialReply) -> None:
        partial.failure = BROKEN_STREAM  # A stream that closes early raises nothing.
        try:
            async with self._client(partial) as client:
                await self._exchange(client, request, partial)
        except openai.APIConnectionError as error:
            note_connection_error(partial, error)
        except openai.APIStatusError as error:
            retry_at = retry_time(error.response.headers.get("retry-after"))
            partial.http_error(error.status_code, with_body(_describe(error), error.response.text), retry_at)
        except openai.APIError as error:
            if str(error.code) in ("401", "402"):  # OpenRouter sends the status inside the stream.
                partial.failure = http_failure(int(str(error.code)), _describe(error))
            else:
                partial.failure = stream_failure(_describe(error))

    def _client(self, partial: PartialReply) -> openai.AsyncOpenAI:
        hooks = Meter(partial, self.settings.max_output_tokens).hooks
        hooks["request"].append(self._before_sending)
        # A server of our own is never reached through a proxy, which would see its key.
        return openai.AsyncOpenAI(
            api_key=api_key(self.settings) or "none",  # Given no key, the SDK would look for one.
            base_url=self.settings.base_url,
            max_retries=0,
            timeout=openai.Timeout(None, connect=CONNECT_SECONDS),
            http_client=openai.DefaultAsyncHttpxClient(
                follow_redirects=False, event_hooks=hooks, trust_env=not self.settings.serve
            ),
        )


def _describe(error: openai.APIError) -> str:
    """The code matters: it is all that tells an empty account from a rate limit."""
    return f"{error.message} ({error.code})" if error.code else error.message
