"""Claiming GPUs, in agreement with every other nightloop process on this machine."""

import contextlib
import itertools
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from pathlib import Path

from nightloop.errors import MachineError
from nightloop.problem.solver import sha256
from nightloop.workers.cores import LOCKS, hold, make_folder
from nightloop.workers.gpus.finding import Gpu

_RETRY_SECONDS = 0.05


@contextlib.contextmanager
def claim_gpus(
    gpus: Sequence[Gpu],
    count: int,
    cancel: threading.Event,
    on_wait: Callable[[], None] = lambda: None,
    locks: Path = LOCKS,
) -> Iterator[tuple[Gpu, ...]]:
    """Wait for free GPUs. None is ever shared, since one cell could take the memory that another needs."""
    if not count:
        yield ()
        return

    def pause() -> None:
        if cancel.is_set():
            raise CancelledError
        time.sleep(_RETRY_SECONDS)

    make_folder(locks)
    if not os.access(locks, os.W_OK):
        raise MachineError(f"GPUs are claimed through files in {locks}, which is not writable")
    # Whoever is next holds this lock. Otherwise a busy run would take back each GPU as soon as it freed it.
    next_in_line = locks / f"next-{sha256(str(sorted(gpu.uuid for gpu in gpus)).encode())[:16]}"
    with contextlib.ExitStack() as held:
        with contextlib.ExitStack() as in_line:
            while not hold(next_in_line, in_line):
                pause()
            while len(claimed := _free_gpus(gpus, count, locks, held)) < count:
                held.close()  # Two cells that each kept a part of what they need could wait for ever.
                on_wait()
                pause()
        yield claimed


def _free_gpus(gpus: Sequence[Gpu], count: int, locks: Path, held: contextlib.ExitStack) -> tuple[Gpu, ...]:
    return tuple(itertools.islice((gpu for gpu in gpus if hold(locks / gpu.uuid, held)), count))
