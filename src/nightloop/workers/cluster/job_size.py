"""What each Slurm job asks for, so that whole cells fit in it."""

import re
from dataclasses import dataclass

from nightloop.config.cluster import ClusterSettings
from nightloop.errors import UsageError
from nightloop.problem.cell_size import CellSize

_ASKS_FOR_GPUS = re.compile(r"(^|\s)(--gres[= ]\S*gpu|--gpus|-G)")


@dataclass(frozen=True)
class JobSize:
    cells: int
    cores: int
    directives: tuple[str, ...]
    """The options of sbatch that ask for its GPUs, unless the user's own directives do."""


def job_size(settings: ClusterSettings, cell: CellSize) -> JobSize:
    """What the table leaves out follows from what it gives. By default, a job holds one cell."""
    fitting = []
    for key, given, needed in (("cores", settings.cores, cell.cores), ("gpus", settings.gpus, cell.gpus)):
        if given and needed > given:
            raise UsageError(
                f"A cell of this problem needs {cell}, but [cluster] in loop.toml gives each job "
                f"{key} = {given}. Raise that, or lower `{key}` in problem.toml."
            )
        if given and needed:
            fitting.append(given // needed)
    cells = min(fitting, default=1)
    asks = cell.gpus and not any(map(_ASKS_FOR_GPUS.search, settings.directives))
    return JobSize(cells, cells * cell.cores, (f"--gres=gpu:{cells * cell.gpus}",) if asks else ())
