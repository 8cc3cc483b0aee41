"""Claiming cores, in agreement with every other nightloop process on this machine."""

import contextlib
import fcntl
import itertools
import os
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

LOCKS = Path("/tmp/nightloop-cores")  # not TMPDIR, which differs between users and jobs
_MAX_SHARERS = 16
_turns = itertools.count()
_choosing = threading.Lock()  # so that a cell gets neighbouring cores, which tend to share a cache


def usable_cores() -> tuple[int, ...]:
    if hasattr(os, "sched_getaffinity"):
        return tuple(sorted(os.sched_getaffinity(0)))
    return tuple(range(os.cpu_count() or 1))


@contextlib.contextmanager
def claim_cores(cores: Sequence[int], count: int, locks: Path = LOCKS) -> Iterator[tuple[int, ...]]:
    """Claim free cores, or else some of the least shared. This never waits."""
    make_folder(locks)
    claimed: list[int] = []
    with contextlib.ExitStack() as held:
        with _choosing:
            # Other versions of nightloop on this machine lock the same files, so their names must not change.
            for sharer, core in itertools.product(range(_MAX_SHARERS), cores):
                if core not in claimed and hold(locks / f"core-{core}-seat-{sharer}", held):
                    claimed.append(core)
                if len(claimed) == count:
                    break
            while len(claimed) < count:
                if (core := cores[next(_turns) % len(cores)]) not in claimed:
                    claimed.append(core)
        yield tuple(sorted(claimed))


def make_folder(locks: Path) -> None:
    with contextlib.suppress(OSError):
        locks.mkdir()
        locks.chmod(0o1777)


def hold(path: Path, held: contextlib.ExitStack) -> bool:
    """Lock the file until `held` is closed. Returns False if somebody else has it."""
    if (descriptor := _try_lock(path)) is None:
        return False
    held.callback(os.close, descriptor)
    held.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)
    return True


def _try_lock(path: Path) -> int | None:
    """Lock through a read-only descriptor, which also works on a file that another user made."""
    with contextlib.suppress(OSError):
        path.touch(exist_ok=False)
        path.chmod(0o444)
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return None
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        return None
    return descriptor
