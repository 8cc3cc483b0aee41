"""What the engine asks of workers, on this machine or on many."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from nightloop.problem.cell_size import ONE_CORE, CellSize
from nightloop.problem.packing import PackedInstance
from nightloop.problem.repository import mounts
from nightloop.problem.solver import Solver
from nightloop.store.measurements import ProcessorTime


@dataclass(frozen=True)
class ImageSpec:
    """What a problem needs inside a worker, besides Python."""

    requirements: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    """Local programs, such as gcc, copied in with what they need to run."""
    image: str | None = None
    """A ready Docker image with python3 on its PATH, used in place of building one."""
    memory_mb: int = 2048
    size: CellSize = ONE_CORE
    pins: tuple[str, ...] = field(default=(), kw_only=True)
    """The versions of the packages that have to be installed, as `name==version`."""
    mount: str | None = field(default=None, kw_only=True)
    """The name of a large repository's folder in each host's cache. Every cell can read it."""

    def mounted_folder(self) -> Path | None:
        return mounts.folder_of(self.mount) if self.mount else None


@dataclass(frozen=True)
class Environment:
    sandbox: str
    image: str
    """The id of the worker image. The same inputs give the same id."""
    isolated: bool
    packages: tuple[tuple[str, str], ...] = field(default=(), repr=False, kw_only=True)
    """Each name with its version. Only a cluster says, because its workers' may differ from ours."""


@dataclass(frozen=True)
class Cell:
    solver: Solver
    instance: PackedInstance
    seconds: float
    seed: int
    script: Solver | None = None
    """The lab's own code, whose script.py is run in place of the solver.

    The solver's files and compile cache are laid out for it. It runs even if the solver does not build, and
    the outcome then has both its answers and that failure.
    """


@dataclass(frozen=True)
class Answer:
    seconds: float
    """When it arrived, on the host's clock."""
    json: bytes


@dataclass(frozen=True)
class Failure:
    kind: str
    """crash, import_error, warm_up, memory, output_limit, bad_answer, ..."""
    detail: str


@dataclass(frozen=True)
class Outcome:
    """What a solver did in one cell. Nothing in it is verified yet."""

    answers: tuple[Answer, ...]
    """A few of the answers that arrived in time, in order, always ending with the last."""
    answer_count: int
    failure: Failure | None
    """A fault of the solver's own.

    Giving no answer in time is not recorded here, because the problem decides what that means.
    """
    seconds_used: float
    seconds_held: float
    """How long the worker was occupied, sandbox start and compilation included."""
    log: str
    host: str
    host_class: str
    """It is the same for hosts whose results can be compared."""
    processor: ProcessorTime | None = None


class Pool(Protocol):
    @property
    def environment(self) -> Environment: ...

    def capacity(self) -> int:
        """How many jobs can run at once right now."""

    def host_classes(self) -> frozenset[str]: ...

    def submit(self, cells: Sequence[Cell], host_class: str | None = None) -> Future[list[Outcome]]:
        """Run the cells one after another on one worker. The future raises MachineError on a fault."""

    def cancel(self, job: Future[list[Outcome]]) -> None:
        """End a job now, running or not. Its future completes with an error or is cancelled."""

    def close(self) -> None:
        """End every job and remove what they left, within a few seconds."""
