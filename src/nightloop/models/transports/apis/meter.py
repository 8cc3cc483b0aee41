"""Counts a response's bytes before an SDK parses them, because an SDK keeps a line however long it grows."""

import re
from collections.abc import AsyncIterator, Callable
from typing import Any

import httpx2

from nightloop.models.transports.failures import MAX_REPLY_BYTES
from nightloop.models.transports.partial_reply import PartialReply

_MAX_ERROR_BYTES = 2**16
_BYTES_PER_EVENT = 1024  # A server may wrap each token in an event of its own.
_END_OF_EVENT = re.compile(rb"\n\r?\n|\r\r")
_DONE = re.compile(rb"^data: ?\[DONE\]", re.MULTILINE)
_ERROR_FIELD = re.compile(rb"^error: ?(.+)", re.MULTILINE)  # llama.cpp
_WEB_PAGE = re.compile(rb"\s*<(!doctype|html)", re.IGNORECASE)


class Meter(httpx2.AsyncByteStream):
    """Give `hooks` to an HTTP client that makes one request."""

    def __init__(self, partial: PartialReply, reply_tokens: int) -> None:
        self._partial = partial
        self._most_bytes = MAX_REPLY_BYTES + reply_tokens * _BYTES_PER_EVENT
        self.hooks: dict[str, list[Callable[..., Any]]] = {
            "request": [self._ask_for_plain_bytes],
            "response": [self._watch],
        }

    async def _ask_for_plain_bytes(self, request: httpx2.Request) -> None:
        request.headers["accept-encoding"] = "identity"
        self._partial.url = str(request.url)

    async def _watch(self, response: httpx2.Response) -> None:
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        self._stream, self._is_error = response.stream, not response.is_success
        response.stream = self

    async def __aiter__(self) -> AsyncIterator[bytes]:
        partial, total, in_event, tail = self._partial, 0, 0, b""
        async for data in self._stream:
            if not total and not self._is_error and _WEB_PAGE.match(data):
                partial.web_page = data[:1000].decode(errors="replace")
            total += len(data)
            in_event = 0 if _END_OF_EVENT.search(tail[-2:] + data) else in_event + len(data)
            # The tail may start in the middle of a line, which must not be taken for the start of one.
            lines = (b"." if total - len(data) > len(tail) else b"") + tail + data
            partial.said_done |= bool(_DONE.search(lines))
            if not self._is_error and (error := _ERROR_FIELD.search(lines)):
                partial.stream_error = error[1][:1000].decode(errors="replace")
            tail = (tail + data)[-32:]
            if in_event > MAX_REPLY_BYTES or total > self._most_bytes:
                partial.overflowed = True
                return
            yield data
            if self._is_error and total > _MAX_ERROR_BYTES:
                return
        if tail.endswith(b"}\n") and not self._is_error:
            yield b"\n"  # An SDK drops a last event that no blank line follows.

    async def aclose(self) -> None:
        await self._stream.aclose()
