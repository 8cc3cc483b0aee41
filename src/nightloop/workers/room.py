"""How many cells of one size this machine can run, and the part of it that one of them gets."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from nightloop.errors import UsageError
from nightloop.problem.cell_size import CellSize, so_many
from nightloop.workers.cores import claim_cores, usable_cores
from nightloop.workers.gpus.claiming import claim_gpus
from nightloop.workers.gpus.finding import Gpu, gpus_for


@dataclass(frozen=True)
class Place:
    """The cores and GPUs that one cell runs on."""

    cores: tuple[int, ...]
    gpus: tuple[Gpu, ...] = ()

    @property
    def size(self) -> CellSize:
        return CellSize(len(self.cores), len(self.gpus))


@dataclass(frozen=True)
class Room:
    """All the cores and GPUs that cells of one size may use here."""

    size: CellSize
    cores: tuple[int, ...]
    gpus: tuple[Gpu, ...] = ()

    @property
    def cells(self) -> int:
        """How many can run at once."""
        return self.size.cells_in(_allocated(self.cores), len(self.gpus))

    def __str__(self) -> str:
        return str(CellSize(_allocated(self.cores), len(self.gpus)))

    def workers(self, wanted: int | None) -> int:
        """Check the number that the user asked for. By default, there is a worker for each cell that fits."""
        if wanted is not None and wanted > self.cells:
            raise UsageError(
                f"--workers {wanted} is more than the {self} available can hold, since each cell needs "
                f"{self.size} of its own; use --workers {self.cells} or fewer"
            )
        return wanted or self.cells

    @contextlib.contextmanager
    def claim(self, cancel: threading.Event, on_wait: Callable[[], None]) -> Iterator[Place]:
        """The GPUs come first, so that no core stands idle while its cell waits for one."""
        with (
            claim_gpus(self.gpus, self.size.gpus, cancel, on_wait) as gpus,
            claim_cores(self.cores, self.size.cores) as cores,
        ):
            yield Place(cores, gpus)


def room_for(
    size: CellSize, cores: Sequence[int] | None = None, on_note: Callable[[str], None] = lambda note: None
) -> Room:
    """Raises UsageError if not even one cell fits. By default, the cores are those that we may run on."""
    cores = usable_cores() if cores is None else tuple(cores)
    if size.cores > (available := _allocated(cores)):
        raise UsageError(
            f"A cell of this problem needs {size.cores} cores, but nightloop may use only "
            f"{so_many(available, 'core')} here. "
            "Lower `cores` in problem.toml, or run where there are enough."
        )
    return Room(size, cores, gpus_for(size.gpus, on_note))


def _allocated(cores: Sequence[int]) -> int:
    """Not every Slurm site binds a job to its cores, so a job may see more than it was given."""
    given = os.environ.get("SLURM_CPUS_ON_NODE", "")
    return min(len(cores), int(given)) if given.isdecimal() else len(cores)
