"""The solver runs in a process of its own, which can be ended on time and shares no modules with yours."""

import contextlib
import json
import os
import pickle
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import warnings
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_HERE = Path(__file__).absolute().parent
PLAN = json.loads((_HERE / "plan.json").read_bytes())
WARM_UP_SECONDS = 900
GRACE_SECONDS = 1
"""How much longer we wait when there is no solution at all, since a late one is better than none."""


class SolverFailed(RuntimeError):
    """The solver could not be imported, or crashed."""


class NoSolution(TimeoutError):
    """The solver found no solution in its time."""


class SolverProcess:
    """Once it is made, it has warmed up. It solves one instance."""

    def __init__(self) -> None:
        self._scratch = Path(tempfile.mkdtemp(prefix=f"{_HERE.name}-"))
        self._channel, theirs = socket.socketpair()
        self._unread = bytearray()
        with theirs, (self._scratch / "log").open("wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", _HERE / "child.py", str(theirs.fileno()), *map(_absolute, sys.path)],
                cwd=self._scratch,
                env=_variables(self._scratch),
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self._end = weakref.finalize(self, _end, os.getpid(), self._process, self._channel, self._scratch)
        try:
            word, text = next(self._messages(time.monotonic() + WARM_UP_SECONDS), (b"late", b""))
            if word != b"ready":
                raise SolverFailed(f"The solver could not start: {self._cause(word, text)}")
        except BaseException:
            self._end()
            raise

    def solve(self, arguments: tuple[Any, float, int], keywords: dict[str, Any]) -> Any:
        try:
            return self._solve(pickle.dumps((arguments, keywords)), seconds=arguments[1])
        finally:
            self._end()

    def _solve(self, request: bytes, seconds: float) -> Any:
        deadline = time.monotonic() + seconds
        self._channel.settimeout(None)
        with contextlib.suppress(ConnectionError):  # If it has died, the next message says so.
            self._channel.sendall(request)
        answer, word, text = None, b"late", b""
        for word, text in self._messages(deadline):
            if word != b"answer":
                break
            answer = text
        if word == b"late":
            word, text = next(self._messages(deadline + GRACE_SECONDS), (word, text))
            answer = text if word == b"answer" else None
        if word in (b"failed", b"died"):
            failure = f"The solver failed: {self._cause(word, text)}"
            if answer is None:
                raise SolverFailed(failure)
            warnings.warn(f"{failure}\nIts last solution is returned.", RuntimeWarning, stacklevel=4)
        if answer is None:
            raise NoSolution(f"The solver found no solution in {seconds:g} s.")
        return json.loads(answer)

    def _messages(self, deadline: float) -> Iterator[tuple[bytes, bytes]]:
        """Each is a line that starts with a word. They end at the deadline."""
        searched = 0
        while True:
            if (end := self._unread.find(b"\n", searched)) >= 0:
                word, _, text = bytes(self._unread[:end]).partition(b" ")
                del self._unread[: end + 1]
                searched = 0
                yield word, text
                continue
            searched = len(self._unread)
            if (left := deadline - time.monotonic()) <= 0:
                return
            self._channel.settimeout(min(left, 3600))
            try:
                data = self._channel.recv(2**18)
            except TimeoutError:
                continue
            except ConnectionError:
                data = b""
            if not data:
                yield b"died", b""
                return
            self._unread += data

    def _cause(self, word: bytes, text: bytes) -> str:
        log = (self._scratch / "log").read_bytes()[-2000:].decode(errors="replace").strip()
        if word == b"failed":
            cause = str(json.loads(text))
        elif word == b"late":
            cause = f"it took more than {WARM_UP_SECONDS} s."
        else:
            self._end()
            status = self._process.returncode
            how = signal.strsignal(status - 128) if 128 < status < 160 else f"exit status {status}"
            cause = f"its process ended ({how})."
        return f"{cause}\nIt printed:\n{log}" if log else cause


def _absolute(path: str) -> str:
    return str(Path(path).absolute())


def _variables(scratch: Path) -> dict[str, str]:
    """The caller's environment, with what the solver had when it was measured."""
    path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    return {**os.environ, **PLAN["variables"], "PATH": path, "TMPDIR": str(scratch)}


def _end(owner: int, process: subprocess.Popen[bytes], channel: socket.socket, scratch: Path) -> None:
    if os.getpid() == owner:
        process.communicate(b"end")
        shutil.rmtree(scratch, ignore_errors=True)
    channel.close()
