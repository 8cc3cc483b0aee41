"""What each solver's warm_up() left in its cache folder. The host stores it and never parses it."""

import contextlib
import os
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass
from pathlib import Path

from nightloop.config.cache import cache_folder
from nightloop.files import write_atomically
from nightloop.problem.solver import Solver, sha256
from nightloop.workers.pool import Failure

MAX_TOTAL_BYTES = 2**30


@dataclass(frozen=True)
class FailedBuild:
    failure: Failure
    log: str


class CompileCaches:
    def __init__(self, scope: str) -> None:
        """`scope` names everything but the solver that a build depends on."""
        self._scope = scope
        self._locks: dict[str, threading.Lock] = {}
        self._failed: dict[str, FailedBuild] = {}

    def get(
        self, solver: Solver, build: Callable[[], bytes | FailedBuild], cancel: threading.Event
    ) -> bytes | FailedBuild:
        """The stored cache, or else the result of one `build`, for which other threads wait."""
        if not any(b"warm_up" in data for path, data in solver.files.items() if path.endswith(".py")):
            return b""
        lock = self._locks.setdefault(solver.hash, threading.Lock())
        while not lock.acquire(timeout=0.05):
            if cancel.is_set():
                raise CancelledError
        try:
            return self._failed.get(solver.hash) or self._read_or_build(solver, build)
        finally:
            lock.release()

    def _read_or_build(self, solver: Solver, build: Callable[[], bytes | FailedBuild]) -> bytes | FailedBuild:
        path = cache_folder("compiled") / sha256(f"{self._scope} {solver.hash}".encode())
        if (stored := _read(path)) is not None:
            return stored
        built = build()
        if isinstance(built, FailedBuild):
            self._failed[solver.hash] = built
        else:
            _write(path, built)
            _drop_least_recently_used(path.parent)
        return built


def _read(path: Path) -> bytes | None:
    """Return None if the cache is missing or damaged. Damage would otherwise look like the solver's fault."""
    try:
        checksum, _, data = path.read_bytes().partition(b"\n")
        os.utime(path)
    except FileNotFoundError:
        return None
    return data if checksum == sha256(data).encode() else None


def _write(path: Path, data: bytes) -> None:
    write_atomically(path, sha256(data).encode() + b"\n" + data)


def _drop_least_recently_used(folder: Path) -> None:
    with contextlib.suppress(FileNotFoundError):  # another process is at it too
        files = sorted(((path.stat(), path) for path in folder.iterdir()), key=lambda file: -file[0].st_mtime)
        total = 0
        for status, path in files:
            total += status.st_size
            if total > MAX_TOTAL_BYTES:
                path.unlink()
