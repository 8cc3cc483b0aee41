"""The one way in which a search reaches the network.

pyalex and arxiv set no limit on time or size, so they are given a session that does. Every request passes
through `_Limits.send`, and so does each redirect.
"""

import ipaddress
import socket
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Any
from urllib.parse import urlsplit

import requests
import urllib3
from filelock import FileLock, Timeout
from requests.adapters import HTTPAdapter

from nightloop.config.cache import cache_folder
from nightloop.config.literature import ARXIV_DELAY_SECONDS, LiteratureSettings, is_at_arxiv
from nightloop.literature.records import NOT_UNDERSTOOD, Unavailable
from nightloop.problem.solver import sha256

ATTEMPTS = 3
FIRST_RETRY_SECONDS = 1.0
LONGEST_REST_SECONDS = 600
"""A service that asks for a longer rest is asked again after this, since the user may have added a key."""

_WORTH_A_RETRY = (429, 500, 502, 503, 504)
_TOO_SLOW = "it did not answer in time"
_ADVICE = {401: ", so check the key", 403: ", which refuses the request", 429: ", so a limit is used up"}


@dataclass(frozen=True)
class Errand:
    """One question to a catalogue, or one download."""

    settings: LiteratureSettings
    home: str
    """The address of the catalogue, as the user set it."""
    most_bytes: int
    deadline: float
    cancelled: Event

    def seconds_left(self) -> float:
        if self.cancelled.is_set():
            raise CancelledError
        if (left := self.deadline - time.monotonic()) <= 0:
            raise Unavailable(_TOO_SLOW)
        return left


@contextmanager
def session_for(errand: Errand) -> Iterator[requests.Session]:
    """Whatever goes wrong on the network comes out as Unavailable."""
    with requests.Session() as session:
        session.max_redirects = 5
        for scheme in ("http://", "https://"):
            session.mount(scheme, _Limits(errand))
        try:
            yield session
        except (requests.Timeout, urllib3.exceptions.TimeoutError, Timeout) as error:
            raise Unavailable(_TOO_SLOW) from error
        except requests.JSONDecodeError as error:
            raise Unavailable(NOT_UNDERSTOOD) from error
        except (OSError, urllib3.exceptions.HTTPError) as error:
            raise Unavailable(f"the connection failed with {type(error).__name__}") from error


def download(url: str, errand: Errand) -> bytes:
    with session_for(errand) as session:
        try:
            return session.get(url).content
        except ValueError as error:
            raise Unavailable("its address is not one that can be fetched") from error


class _Limits(HTTPAdapter):
    def __init__(self, errand: Errand) -> None:
        super().__init__()
        self._errand = errand

    def send(self, request: requests.PreparedRequest, *_: Any, **options: Any) -> requests.Response:
        url, errand = request.url or "", self._errand
        if _origin(url) != _origin(errand.home):
            _require_public(url)
            request.headers.pop("Authorization", None)
        with _turn(url, errand) as pace:
            for attempt in range(ATTEMPTS):
                pace.wait()
                pace.rest(0)  # This request counts even if it fails, or the process is killed.
                options.update(stream=True, timeout=errand.seconds_left())
                response = super().send(request, **options)
                with response:
                    response._content = _body(response, errand) if response.status_code == 200 else b""
                is_busy = response.status_code in _WORTH_A_RETRY
                backoff = max(FIRST_RETRY_SECONDS * 2**attempt, _asked_rest(response)) if is_busy else 0
                pace.rest(backoff)
                if not is_busy or backoff >= errand.seconds_left():
                    break
        if response.status_code != 200 and not response.is_redirect:
            raise Unavailable(f"HTTP {response.status_code}{_ADVICE.get(response.status_code, '')}")
        return response


@dataclass(frozen=True)
class _Pace:
    """The time from which a service may be asked again. It is in a file, for all of the user's processes."""

    path: Path
    delay: float
    errand: Errand

    def wait(self) -> None:
        with suppress(FileNotFoundError, ValueError):
            seconds = min(float(self.path.read_bytes()) - time.time(), LONGEST_REST_SECONDS)
            if seconds >= self.errand.seconds_left():
                raise Unavailable(f"it may not be asked again for {seconds:.0f} seconds")
            self.errand.cancelled.wait(max(seconds, 0))

    def rest(self, seconds: float) -> None:
        until = time.time() + min(max(seconds, self.delay), LONGEST_REST_SECONDS)
        self.path.write_text(repr(until), encoding="utf-8")


@contextmanager
def _turn(url: str, errand: Errand) -> Iterator[_Pace]:
    """Holds the one connection that a service gets at a time. All of arXiv's hosts are one service."""
    settings, service = errand.settings, _origin(url)
    delay = settings.arxiv_delay_seconds if service == _origin(settings.arxiv_url) else 0.0
    if is_at_arxiv(url):
        service, delay = "arxiv", max(settings.arxiv_delay_seconds, ARXIV_DELAY_SECONDS)
    path = cache_folder("literature") / sha256(service.encode())[:16]
    with FileLock(path.with_suffix(".lock"), timeout=errand.seconds_left()):
        yield _Pace(path, delay, errand)


def _body(response: requests.Response, errand: Errand) -> bytes:
    body = bytearray()
    while part := response.raw.read1(65_536, decode_content=True):
        body += part
        errand.seconds_left()
        if len(body) > errand.most_bytes:
            raise Unavailable(f"the reply is larger than the limit of {errand.most_bytes:,} bytes")
    return bytes(body)


def _asked_rest(response: requests.Response) -> float:
    try:
        return urllib3.Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    except urllib3.exceptions.InvalidHeader:
        return 0


def _origin(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.lower()}"


def _require_public(url: str) -> None:
    """Anybody can put a link in a catalogue, so one may not lead into the user's own network."""
    try:
        found = socket.getaddrinfo(urlsplit(url).hostname, None)
    except socket.gaierror:
        return  # Then only a proxy can reach it.
    if not all(ipaddress.ip_address(each[4][0]).is_global for each in found):
        raise Unavailable("its address is not a public one")
