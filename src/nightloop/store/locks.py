"""Locks that the operating system releases when their holder dies."""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from nightloop.errors import BusyError


@contextmanager
def hold(path: Path, what: str, wait_seconds: float = 60) -> Iterator[None]:
    """Hold the lock, or raise BusyError naming `what` is busy and who holds it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path)
    try:
        lock.acquire(timeout=wait_seconds)
    except Timeout:
        raise BusyError(f"{what} is busy: it is held by {_signature(path)}.") from None
    try:
        with suppress(OSError):  # the name is a courtesy; a full disk must not make the lock fail
            since = time.strftime("%Y-%m-%d %H:%M")
            signature = f"process {os.getpid()} on {socket.gethostname()}, since {since}"
            path.with_suffix(".holder").write_text(signature, encoding="utf-8")
        yield
    finally:
        with suppress(OSError):
            path.with_suffix(".holder").unlink()
        lock.release()


def holder(path: Path) -> str | None:
    """Who holds the lock now, if anyone does."""
    if not path.with_suffix(".holder").exists():
        return None
    try:
        with FileLock(path, timeout=0):
            return None
    except Timeout:
        return _signature(path)
    except OSError:
        return None


def _signature(path: Path) -> str:
    try:
        return path.with_suffix(".holder").read_text(encoding="utf-8")
    except OSError:
        return "another process"
