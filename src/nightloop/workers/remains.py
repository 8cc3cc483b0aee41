"""Removing what cells leave behind, and telling whether the process that made something has died."""

import contextlib
import os
import platform
import threading
import time
from collections.abc import Callable
from pathlib import Path

from nightloop.problem.solver import sha256


def owner() -> str:
    """A mark for what this process creates."""
    return f"{_process_table()}.{os.getpid()}"


def is_dead(mark: str) -> bool:
    """Whether the marked process has certainly ended.

    A process on another machine may share our Docker daemon, and we cannot tell if that one is alive.
    """
    table, _, pid = mark.partition(".")
    if table != _process_table() or not pid.isdecimal():
        return False
    try:
        os.kill(int(pid), 0)
    except ProcessLookupError:
        return True
    except (PermissionError, OverflowError):
        pass
    return False


def _process_table() -> str:
    namespace = ""
    with contextlib.suppress(OSError):
        namespace = str(Path("/proc/self/ns/pid").readlink())
    return sha256(f"{platform.node()} {namespace}".encode())[:12]


class Janitor:
    """Runs removals off the critical path, on threads that cannot keep the process from exiting."""

    def __init__(self) -> None:
        self._threads: list[threading.Thread] = []
        self._lock = threading.Lock()

    def later(self, removal: Callable[[], None]) -> None:
        thread = threading.Thread(target=removal, name="nightloop-janitor", daemon=True)
        thread.start()
        with self._lock:
            self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]

    def wait(self, seconds: float = 3.0) -> None:
        join_all(self._threads, seconds)


def join_all(threads: list[threading.Thread], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
