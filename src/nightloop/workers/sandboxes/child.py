"""A harness that is a child process of ours, directly or through a launcher."""

import contextlib
import os
import secrets
import selectors
import socket
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from shutil import rmtree

from nightloop.workers.remains import Janitor
from nightloop.workers.sandbox import Confinement, Output

_SEND_SECONDS = 60
_READ_BYTES = 2**16


class ChildBox:
    has_our_python = True

    def __init__(
        self,
        command: Sequence[str],
        variables: Mapping[str, str],
        confinement: Confinement,
        janitor: Janitor,
        scratch: Path | None = None,
    ) -> None:
        self.confinement = confinement
        self._janitor = janitor
        self._scratch = scratch
        self._stdin, theirs = socket.socketpair()  # unlike a pipe, it can time out
        self._stdin.settimeout(_SEND_SECONDS)
        with theirs:
            self._process = subprocess.Popen(
                command,
                stdin=theirs.fileno(),
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=variables,
                cwd=scratch or "/",
                start_new_session=True,  # Ctrl-C is for the host to handle
            )
        assert self._process.stdout and self._process.stderr
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._process.stdout, selectors.EVENT_READ, "messages")
        self._selector.register(self._process.stderr, selectors.EVENT_READ, "log")

    def send(self, data: bytes) -> None:
        self._stdin.sendall(data)

    def receive(self, timeout: float) -> Output:
        read = {}
        for stream, _ in self._selector.select(timeout):
            read[stream.data] = os.read(stream.fd, _READ_BYTES)
            if not read[stream.data]:
                self._selector.unregister(stream.fileobj)
        return Output(read.get("messages", b""), read.get("log", b""), ended=not self._selector.get_map())

    def ran_out_of_memory(self) -> bool:
        return False  # the supervisor enforces the limit, and says so

    def discard(self) -> None:
        with contextlib.suppress(OSError):
            self._stdin.shutdown(socket.SHUT_RDWR)
        self._stdin.close()
        self._selector.close()
        self._janitor.later(self._remove)

    def _remove(self) -> None:
        with self._process:
            try:
                self._process.wait(2)
            except subprocess.TimeoutExpired:
                self._process.kill()
        if self._scratch:
            rmtree(self._scratch, ignore_errors=True)


def unused_user() -> int | None:
    """Pick an unused user id for a cell, if we are root.

    The limit on processes counts by user, and does not apply to root.
    """
    return 2**30 + secrets.randbelow(2**29) if is_real_root() else None


def is_real_root() -> bool:
    """Whether we are root on the machine itself, and not only in a user namespace."""
    try:
        return os.geteuid() == 0 and Path("/proc/self/uid_map").read_bytes().split() == [
            b"0",
            b"0",
            b"4294967295",
        ]
    except FileNotFoundError:  # a kernel without user namespaces
        return True
