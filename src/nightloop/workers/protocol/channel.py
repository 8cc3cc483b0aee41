"""The host's end of a harness's streams: whole lines, a bounded log, and a clock that notices sleep."""

import contextlib
import json
import re
import secrets
import threading
import time
from collections import deque
from concurrent.futures import CancelledError
from dataclasses import dataclass

from nightloop.errors import MachineError
from nightloop.workers.counters import MAX_LINE_CHARACTERS
from nightloop.workers.pool import Failure
from nightloop.workers.sandbox import Box

MB = 2**20
MAX_PRINTED = 16 * MB
LOG_TAIL = 8000
LOG_END = b"\0end of log\0"
MAX_STALL_SECONDS = 3.0
MAX_LATE_SECONDS = 0.5

_CANCEL_CHECK_SECONDS = 0.05
_COUNTER_LINE = re.compile(rb"^[ \t]*\{.{0,%d}\}[ \t\r]*\n" % MAX_LINE_CHARACTERS, re.MULTILINE)
_SMALL_READ = 16_000
_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)


def now() -> float:
    """Seconds on a clock that nobody can set, and that goes on while the machine sleeps."""
    return time.clock_gettime(_CLOCK)


class SolverFailed(Exception):
    def __init__(self, kind: str, detail: str) -> None:
        self.failure = Failure(kind, detail)


@dataclass(frozen=True)
class Line:
    word: bytes
    text: bytes
    arrived: float


class Channel:
    def __init__(self, box: Box, cancel: threading.Event, max_line: int) -> None:
        self.password = secrets.token_hex(16).encode()
        """Only the supervisor is told it, so no solver can forge the readings that follow it."""
        self.readings: dict[str, float] = {}
        self._box = box
        self._cancel = cancel
        self._max_line = max_line
        self._lines: deque[bytes] = deque()
        self._partial = bytearray()
        self._log = b""
        self._earlier_counters = b""
        self._log_ended = False
        self._printed = 0
        self._read_at = now()
        self._chatty = False
        self._ended = False

    @property
    def log(self) -> str:
        """The end of what was printed, after the last lines of counters that came before it."""
        return (self._earlier_counters + self._log).decode(errors="replace")

    def send(self, *parts: bytes) -> float:
        """Send one message, and return the time just before its last byte was sent.

        The solver cannot have used the message before that time.
        """
        message = b"".join([sum(map(len, parts)).to_bytes(8, "big"), *parts])
        moment = now()
        with contextlib.suppress(ConnectionError):  # the next read finds out why it ended
            self._box.send(message[:-1])
            moment = now()
            self._box.send(message[-1:])
        self._read_at = moment
        return moment

    def next_line(self, deadline: float) -> Line | None:
        """Return the next line, or None after the deadline. Raise EOFError once the harness has ended."""
        while not self._lines and self._read_at < deadline:
            self._read(deadline)
        if self._read_at >= deadline:
            return None
        word, _, text = self._lines.popleft().partition(b" ")
        return Line(word, text, self._read_at)

    def finish_log(self, deadline: float) -> None:
        """Stop the solver and read the rest of its prints, which its last line may have overtaken.

        The streams' own end would do, but Docker reports it only after tearing the container down.
        """
        if not self._log_ended:
            self.send()
        while not (self._log_ended or self._ended or self._cancel.is_set()) and now() < deadline:
            output = self._box.receive(_CANCEL_CHECK_SECONDS)
            self._ended = output.ended
            self._keep_log(output.log)

    def _read(self, deadline: float) -> None:
        if self._cancel.is_set():
            raise CancelledError
        if self._ended:
            raise EOFError
        if self._chatty:
            time.sleep(0.001)  # so that a flood of small writes is read in batches
        output = self._box.receive(min(_CANCEL_CHECK_SECONDS, max(deadline - now(), 0.001)))
        before, self._read_at = self._read_at, now()
        gap = self._read_at - before
        if gap > MAX_STALL_SECONDS:
            raise MachineError(f"the machine slept or stalled for {gap:.0f} s during a cell")
        if output.messages and self._read_at > deadline + MAX_LATE_SECONDS:
            raise MachineError("the machine stalled at a cell's deadline, so its last answer cannot be timed")
        self._chatty = gap < 0.002 and len(output.messages) + len(output.log) < _SMALL_READ
        self._ended = output.ended
        self._keep_log(output.log)
        if self._printed > MAX_PRINTED:
            raise SolverFailed("output_limit", f"it printed more than {MAX_PRINTED // MB} MB")
        self._split(output.messages)

    def _keep_log(self, data: bytes) -> None:
        before, end, after = (self._log + data).partition(LOG_END)
        if end:
            self._log_ended = True
            before, password, readings = before.partition(self.password)
            if password:
                self.readings = json.loads(readings)
        dropped, self._log = _cut(before + after)
        _, self._earlier_counters = _cut(self._earlier_counters + b"".join(_COUNTER_LINE.findall(dropped)))
        self._printed += len(data)

    def _split(self, data: bytes) -> None:
        first, *others = data.split(b"\n")
        self._partial += first
        if len(self._partial) > self._max_line:
            detail = f"it sent an answer or a compile cache of more than {self._max_line // MB} MB"
            raise SolverFailed("output_limit", detail)
        if others:
            self._lines.extend(filter(None, [bytes(self._partial), *others[:-1]]))
            self._partial = bytearray(others[-1])


def _cut(text: bytes) -> tuple[bytes, bytes]:
    """Split off the tail that is kept, without cutting through a line that could hold counters."""
    cut = len(text) - LOG_TAIL
    if cut <= 0:
        return b"", text
    cut = text.find(b"\n", cut - 1, cut + MAX_LINE_CHARACTERS) + 1 or cut
    return text[:cut], text[cut:]
