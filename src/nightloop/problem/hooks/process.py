"""The host's end of a hooks' process: starting it, asking it, and ending it."""

import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import time
import weakref
from contextlib import suppress

from nightloop.problem.hooks import wire
from nightloop.problem.hooks.server import Reply

MAX_PROCESSES = 16
"""A dashboard loads problems again and again. Beyond this number, the longest idle processes are ended."""

_LAUNCH = (
    "import sys; sys.path[:] = sys.argv[1:]; del sys.argv[1:]; "
    "from nightloop.problem.hooks.launcher import main; main()"
)


class Lost(Exception):
    """The process hung or died. The message goes after the name of what it was doing."""


class HookProcess:
    """It serves one request at a time. Whoever uses it must hold `lock`."""

    def __init__(self, lock: threading.Lock) -> None:
        self.lock = lock
        self.used_at = time.monotonic()
        self.dropped: list[bytes] = []
        self._channel, their_channel = socket.socketpair()
        self._lifeline, their_lifeline = socket.socketpair()
        self.end = weakref.finalize(self, _close, self._channel, self._lifeline)
        with their_channel, their_lifeline:
            _launcher.fork(self, [their_channel.fileno(), their_lifeline.fileno(), 2])

    def ask(self, method: str, arguments: tuple[object, ...], seconds: float) -> Reply:
        self.used_at = time.monotonic()
        try:
            dropped = [self.dropped.pop() for _ in range(len(self.dropped))]
            request = wire.dump_arguments((method, arguments, dropped), self.dropped)
            self._channel.settimeout(min(seconds, threading.TIMEOUT_MAX))
            wire.send(self._channel, request)
            reply: Reply = pickle.loads(wire.receive(self._channel))
        except BaseException as error:
            # After an interruption too, because the late reply would be taken for the next call's.
            cause = self._cause(error, seconds)
            self.end()
            if cause is None:
                raise
            raise Lost(cause) from error
        return reply

    def _cause(self, error: BaseException, seconds: float) -> str | None:
        if isinstance(error, TimeoutError):
            return f"did not return within {seconds:g} s"
        if isinstance(error, pickle.PicklingError):
            return f"could not be called: {error}"
        if not isinstance(error, EOFError | ConnectionError):
            return None
        self._lifeline.settimeout(5)
        with suppress(OSError, ValueError):
            status = int(self._lifeline.recv(16))
            how = signal.Signals(-status).name if status < 0 else f"exit status {status}"
            return f"ended its process with {how}"
        return "ended its process"


class _Launcher:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._program: subprocess.Popen[bytes] | None = None
        self._processes: weakref.WeakSet[HookProcess] = weakref.WeakSet()

    def fork(self, process: HookProcess, descriptors: list[int]) -> None:
        with self._lock:
            self._end_idle_processes()
            if self._program is None or self._program.poll() is not None:
                self._start()
            socket.send_fds(self._requests, [b"+"], descriptors)
            self._processes.add(process)

    def _start(self) -> None:
        self._requests, theirs = socket.socketpair()
        with theirs:
            self._program = subprocess.Popen(
                [sys.executable, "-P", "-u", "-c", _LAUNCH, *map(str, sys.path)],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                start_new_session=True,  # Ctrl-C is for the host, which may still have cells to verify.
            )

    def _end_idle_processes(self) -> None:
        alive = sorted((each for each in self._processes if each.end.alive), key=lambda each: -each.used_at)
        for process in alive[MAX_PROCESSES - 1 :]:
            if process.lock.acquire(blocking=False):
                process.end()
                process.lock.release()


def _close(*sockets: socket.socket) -> None:
    for each in sockets:
        each.close()


_launcher = _Launcher()
os.register_at_fork(after_in_child=lambda: _Launcher.__init__(_launcher))
