"""Runs a child process so that it cannot outlive its call or its host, or flood us with output."""

import os
import selectors
import signal
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from threading import Event

from nightloop.models.transports.contract import CallFailure
from nightloop.models.transports.failures import CANCELLED, MAX_REPLY_BYTES, POLL_SECONDS, timed_out, too_long

_CHUNK_BYTES = 65536
_STDERR_BYTES = 65536

# This watchdog leads the child's process group, and kills it when the host's end of a pipe closes. That
# happens however the host dies.
# PR_SET_PDEATHSIG would follow the calling thread, miss grandchildren, and need Linux.
_WATCHDOG = ("/bin/sh", "-c", "trap '' HUP INT TERM TSTP TTIN TTOU; read -r _; kill -s KILL 0")

Respond = Callable[[str], str | None]
"""Is given each line that a child prints. It returns more input for the child, or None to end its input."""


@dataclass(frozen=True)
class Finished:
    exit_code: int
    stdout: str
    stderr: str
    stopped: CallFailure | None
    """Why we killed it, if we did."""

    def describe(self) -> str:
        ending = f"signal {-self.exit_code}" if self.exit_code < 0 else f"exit code {self.exit_code}"
        return f"{ending}: {self.stderr.strip() or self.stdout.strip() or 'it printed nothing'}"


def run_child(
    command: Sequence[str],
    *,
    environment: Mapping[str, str],
    timeout_seconds: float,
    cancel: Event,
    stdin: str = "",
    folder: Path | None = None,
    max_bytes: int = MAX_REPLY_BYTES,
    respond: Respond | None = None,
) -> Finished:
    """Runs a command to its end, then kills whatever it left. Raises OSError if it cannot start."""
    deadline = time.monotonic() + timeout_seconds
    with (
        _watched_group() as group,
        Popen(
            command, stdin=PIPE, stdout=PIPE, stderr=PIPE, env=environment, cwd=folder, process_group=group
        ) as child,
    ):
        try:
            with selectors.DefaultSelector() as selector:
                pipes = _Pipes(child, selector, stdin.encode("utf-8"), respond)
                stopped = None
                while stopped is None and pipes.pump():
                    if cancel.is_set():
                        stopped = CANCELLED
                    elif time.monotonic() > deadline:
                        stopped = timed_out(timeout_seconds)
                    elif len(pipes.stdout) > max_bytes:
                        stopped = too_long(max_bytes)
        finally:
            _kill_group(group)
            child.kill()  # It may have left the process group.
    return Finished(child.returncode, _decode(pipes.stdout[:max_bytes]), _decode(pipes.stderr), stopped)


class _Pipes:
    """Feeds and reads a child without ever blocking on it."""

    def __init__(
        self, child: Popen[bytes], selector: selectors.BaseSelector, stdin: bytes, respond: Respond | None
    ) -> None:
        assert child.stdin and child.stdout and child.stderr
        self.stdout, self.stderr = bytearray(), bytearray()
        self._child, self._selector = child, selector
        self._stdin, self._unsent = child.stdin, bytearray(stdin)
        self._respond, self._answered_bytes = respond, 0
        os.set_blocking(child.stdin.fileno(), False)
        selector.register(child.stdin, selectors.EVENT_WRITE)
        selector.register(child.stdout, selectors.EVENT_READ, self.stdout)
        selector.register(child.stderr, selectors.EVENT_READ, self.stderr)

    def pump(self) -> bool:
        """Moves the data that is ready. Returns False once the child has exited and its output is read."""
        running = self._child.poll() is None
        ready = self._selector.select(POLL_SECONDS if running else 0)
        for key, _ in ready:
            if key.fileobj is self._stdin:
                self._feed()
            elif chunk := os.read(key.fd, _CHUNK_BYTES):
                key.data.extend(chunk)
            else:
                self._selector.unregister(key.fileobj)
        self._answer_new_lines()
        del self.stderr[:-_STDERR_BYTES]
        return running or bool(ready)

    def _answer_new_lines(self) -> None:
        while self._respond and (end := self.stdout.find(b"\n", self._answered_bytes)) >= 0:
            answer = self._respond(_decode(self.stdout[self._answered_bytes : end]))
            self._answered_bytes = end + 1
            if answer is None:
                self._respond = None
            else:
                self._unsent += answer.encode("utf-8")
            if answer != "" and self._stdin not in self._selector.get_map():
                self._selector.register(self._stdin, selectors.EVENT_WRITE)

    def _feed(self) -> None:
        try:
            sent = os.write(self._stdin.fileno(), self._unsent[:_CHUNK_BYTES])
        except BlockingIOError:
            return
        except BrokenPipeError:
            sent = len(self._unsent)
        del self._unsent[:sent]
        if not self._unsent:
            self._selector.unregister(self._stdin)
            if self._respond is None:
                self._stdin.close()


@contextmanager
def _watched_group() -> Iterator[int]:
    """Makes the process group before the child exists, so that the child is never without a watchdog."""
    with Popen(_WATCHDOG, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, env={}, process_group=0) as watchdog:
        yield watchdog.pid


def _kill_group(group: int) -> None:
    with suppress(ProcessLookupError, PermissionError):  # macOS refuses to signal a group of zombies
        os.killpg(group, signal.SIGKILL)


def _decode(data: bytearray) -> str:
    return data.decode("utf-8", "replace")
