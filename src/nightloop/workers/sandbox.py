"""What a sandbox has to offer, and the limits that all of them share."""

import marshal
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Protocol

from nightloop.problem.cell_size import CellSize
from nightloop.workers.pool import Environment
from nightloop.workers.room import Place, Room

MAX_PROCESSES = 64
"""For each of a cell's cores and GPUs."""
SHARED_MEMORY_MB = 16
NOBODY = 65534

_VARIABLES = {
    "LANG": "C.UTF-8",
    "PYTHONUTF8": "1",
    "PYTHONHASHSEED": "0",
    "PYTHONUNBUFFERED": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
}
_THREAD_COUNTS = (
    "LOOP_CORES",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "RAYON_NUM_THREADS",
)

# It runs the first message on stdin. As an argument, the harness would add 30 ms to each container's start.
LOADER = """
import marshal, os
def read(size, data=b""):
    while len(data) < size:
        data += os.read(0, size - len(data)) or os._exit(0)
    return data
exec(marshal.loads(read(int.from_bytes(read(8), "big"))))
"""


def variables(place: Place) -> dict[str, str]:
    """A cell's environment. One that was given no GPU sees none, even in the process sandbox."""
    gpus = ",".join(gpu.uuid for gpu in place.gpus)
    return solver_variables(len(place.cores)) | {"CUDA_VISIBLE_DEVICES": gpus}


def solver_variables(cores: int) -> dict[str, str]:
    return _VARIABLES | dict.fromkeys(_THREAD_COUNTS, str(cores))


def max_processes(size: CellSize) -> int:
    return MAX_PROCESSES * (size.cores + size.gpus)


def scratch_mb(memory_mb: int) -> int:
    return max(1, memory_mb // 4)


@cache
def harness_source() -> str:
    """The harness as one text, with meter.py in place of the line that imports it."""
    harness, meter = (
        (Path(__file__).with_name("protocol") / name).read_text("utf-8")
        for name in ("harness.py", "meter.py")
    )
    return harness.replace("from nightloop.workers.protocol.meter import Meter\n", meter)


@cache
def harness_message(compiled: bool) -> bytes:
    """The harness as the message that LOADER runs.

    Compiling it here saves time in each cell, but works only if the sandbox has our own version of Python.
    """
    source = harness_source()
    return marshal.dumps(compile(source, "<string>", "exec", dont_inherit=True) if compiled else source)


@dataclass(frozen=True)
class Confinement:
    """What a sandbox leaves to the harness to enforce."""

    cores: tuple[int, ...] = ()
    max_processes: int | None = None
    become_user: int | None = None
    scratch_mb: int | None = None


@dataclass(frozen=True)
class Output:
    messages: bytes = b""
    log: bytes = b""
    ended: bool = False


class Box(Protocol):
    """One started loader. Every wait is bounded, and a fault is a MachineError or an OSError."""

    @property
    def confinement(self) -> Confinement: ...

    @property
    def has_our_python(self) -> bool: ...

    def send(self, data: bytes) -> None:
        """Write to its stdin."""

    def receive(self, timeout: float) -> Output:
        """What it has written, as soon as there is any."""

    def ran_out_of_memory(self) -> bool:
        """The host asks this when the box has ended without saying why."""

    def discard(self) -> None:
        """Close its stdin, which ends it, and remove it in the background."""


class Sandbox(Protocol):
    @property
    def environment(self) -> Environment: ...

    @property
    def room(self) -> Room: ...

    def start(self, place: Place) -> Box:
        """Run LOADER with `python -c`, in an empty writable folder and with only our variables."""

    def check(self) -> None:
        """Raise MachineError if the machine is in a state that could have made a good solver fail."""

    def close(self) -> None:
        """Wait a few seconds for the discarded boxes to be removed."""
