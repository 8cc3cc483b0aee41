"""Claiming a core, in agreement with every other nightloop process on this machine."""

import contextlib
import fcntl
import itertools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

LOCKS = Path("/tmp/nightloop-cores")  # not TMPDIR, which differs between users and jobs
_MAX_SHARERS = 16
_turns = itertools.count()


def usable_cores() -> tuple[int, ...]:
    if hasattr(os, "sched_getaffinity"):
        return tuple(sorted(os.sched_getaffinity(0)))
    return tuple(range(os.cpu_count() or 1))


@contextlib.contextmanager
def claim_core(cores: Sequence[int], locks: Path = LOCKS) -> Iterator[int]:
    """Claim a free core, or else one of the least shared. This never waits."""
    with contextlib.suppress(OSError):
        locks.mkdir()
        locks.chmod(0o1777)
    # Other versions of nightloop on this machine lock the same files, so their names must not change.
    for sharer, core in itertools.product(range(_MAX_SHARERS), cores):
        if (descriptor := _try_lock(locks / f"core-{core}-seat-{sharer}")) is not None:
            try:
                yield core
            finally:
                fcntl.flock(descriptor, fcntl.LOCK_UN)
                os.close(descriptor)
            return
    yield cores[next(_turns) % len(cores)]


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
