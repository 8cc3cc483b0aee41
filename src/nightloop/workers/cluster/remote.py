"""What runs inside a Dask worker. It is our own code throughout: solvers run only in the sandbox."""

import asyncio
import contextlib
import threading
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path

from distributed import get_worker
from distributed.core import Status

from nightloop.errors import MachineError
from nightloop.problem.cell_size import ONE_CORE, CellSize
from nightloop.problem.packages.providing import at_hand
from nightloop.problem.solver import sha256
from nightloop.workers.cluster.parcels import Parcel, Shelf, remove_abandoned_shelves
from nightloop.workers.pool import Cell, Environment, ImageSpec, Outcome
from nightloop.workers.runner import Runner
from nightloop.workers.sandboxes import open_sandbox

FAILURE_HOLD_SECONDS = 2.0


@dataclass(frozen=True)
class Offer:
    """What a worker has, once it has run a trial cell."""

    environment: Environment
    host_class: str
    cores: frozenset[int]
    gpus: frozenset[str] = frozenset()
    size: CellSize = ONE_CORE


@dataclass(frozen=True)
class CellByHash:
    solver: str
    instance: str
    seconds: float
    seed: int
    script: str | None = None


@dataclass(frozen=True)
class Order:
    token: str
    """It is random and different for each pool, because runs may share a worker."""
    cells: tuple[CellByHash, ...]
    slots: int


def _version_as_loaded() -> str:
    """Two checkouts can have the same version number, so it ends with a hash of the workers' code."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    code = sha256(b"".join(path.read_bytes().replace(b"\r\n", b"\n") for path in sources))
    return f"{metadata.version('nightloop')}+{code[:12]}"


_VERSION = _version_as_loaded()
_runners: dict[str, Runner] = {}


def version() -> str:
    """Every version has to keep this name and signature, so that a mismatch can be reported."""
    return _VERSION


def join(token: str, spec: ImageSpec, sandbox: str) -> Offer:
    remove_abandoned_shelves()
    runner = _runners[token] = Runner(open_sandbox(spec, sandbox, on_note=print), spec.memory_mb)
    packages = None if spec.image else at_hand(spec.requirements, spec.pins)
    versions = tuple(packages.versions.items()) if packages else ()
    environment = replace(runner.sandbox.environment, packages=versions)
    room = runner.sandbox.room
    gpus = frozenset(gpu.uuid for gpu in room.gpus)
    return Offer(environment, runner.host_class, frozenset(room.cores), gpus, room.size)


async def receive(token: str, parcel: Parcel) -> None:
    await asyncio.to_thread(Shelf(token).put, parcel)


async def leave(token: str) -> None:
    await asyncio.to_thread(Shelf(token).remove)
    if runner := _runners.pop(token, None):
        await asyncio.to_thread(runner.sandbox.close)


def run_job(order: Order) -> list[Outcome]:
    runner, shelf, withdrawn = _runners.get(order.token), Shelf(order.token), _Withdrawn()
    if runner is None:
        raise MachineError("it has restarted")
    cells = [
        Cell(
            shelf.solver(cell.solver),
            shelf.instance(cell.instance),
            cell.seconds,
            cell.seed,
            shelf.solver(cell.script) if cell.script else None,
        )
        for cell in order.cells
    ]
    with contextlib.suppress(CancelledError):
        with _turnstile.passage(order.slots):
            outcomes = runner.run(cells, withdrawn)
        if any(outcome.failure for outcome in outcomes):
            # Slurm ends a job by signalling every process in it, and the solver may be the first to die.
            time.sleep(FAILURE_HOLD_SECONDS)
        if not withdrawn.is_set():
            return outcomes
    raise MachineError("the job was cancelled, or the worker is shutting down")


class _Withdrawn(threading.Event):
    """Set once Dask no longer wants the current task: it was cancelled, or its client or worker is going."""

    def __init__(self) -> None:
        super().__init__()
        self._worker = get_worker()
        self._task = self._worker.state.tasks[self._worker.get_current_task()]

    def is_set(self) -> bool:
        return self._task.state == "cancelled" or self._worker.status in (Status.closing, Status.closed)


class _Turnstile:
    """With more threads than cores, a new job could otherwise start before a cancelled one frees its core."""

    def __init__(self) -> None:
        self._inside = 0
        self._changed = threading.Condition()

    @contextlib.contextmanager
    def passage(self, slots: int) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: self._inside < slots)
            self._inside += 1
        try:
            yield
        finally:
            with self._changed:
                self._inside -= 1
                self._changed.notify_all()


_turnstile = _Turnstile()
