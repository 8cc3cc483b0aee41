"""What a sandbox has to offer, and the limits that all of them share."""

import base64
import marshal
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Protocol

from nightloop.workers.pool import Environment

MAX_PROCESSES = 64
SHARED_MEMORY_MB = 16
NOBODY = 65534

VARIABLES = {
    "LANG": "C.UTF-8",
    "PYTHONUTF8": "1",
    "PYTHONHASHSEED": "0",
    "PYTHONUNBUFFERED": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "NUMBA_NUM_THREADS": "1",
}


def scratch_mb(memory_mb: int) -> int:
    return max(1, memory_mb // 4)


@cache
def harness_source() -> str:
    return Path(__file__).with_name("harness.py").read_text(encoding="utf-8")


@cache
def compiled_harness() -> str:
    """The same program for a Python of our own version, which saves each cell the time to compile it."""
    code = marshal.dumps(compile(harness_source(), "<string>", "exec", dont_inherit=True))
    return f"import binascii, marshal; exec(marshal.loads(binascii.a2b_base64({base64.b64encode(code)!r})))"


@dataclass(frozen=True)
class Confinement:
    """What a sandbox leaves to the harness to enforce."""

    core: int | None = None
    max_processes: int | None = None
    become_user: int | None = None
    scratch_mb: int | None = None


@dataclass(frozen=True)
class Output:
    messages: bytes = b""
    log: bytes = b""
    ended: bool = False


class Box(Protocol):
    """One started harness. Every wait is bounded, and a fault is a MachineError or an OSError."""

    @property
    def confinement(self) -> Confinement: ...

    def send(self, data: bytes) -> None:
        """Write to its stdin."""

    def receive(self, timeout: float) -> Output:
        """What it has written, as soon as there is any."""

    def ran_out_of_memory(self) -> bool:
        """Asked when it ended without a word."""

    def discard(self) -> None:
        """Close its stdin, which ends it, and remove it in the background."""


class Sandbox(Protocol):
    @property
    def environment(self) -> Environment: ...

    @property
    def cores(self) -> tuple[int, ...]: ...

    def start(self, core: int) -> Box:
        """Run the harness with `python -c`, in an empty writable folder and with only our variables."""

    def check(self) -> None:
        """Raise MachineError if the machine is in a state that could have made a good solver fail."""

    def close(self) -> None:
        """Wait a few seconds for the discarded boxes to be removed."""
