"""What a ledger records about the machine that the cells ran on."""

from typing import Literal

from nightloop.store.formats import Fact
from nightloop.store.measurements import CellRecord


class Starved(Fact):
    """These cells were set aside because two sides got unequal shares of a core. Their job runs again."""

    type: Literal["starved"] = "starved"
    job: str
    cells: tuple[CellRecord, ...]
    shares: tuple[float, float]
    """The smaller share, and then the larger."""
    withdraws: tuple[str, int] | None = None
    """Whose cell it is and its position, if the race had already recorded it."""


class OldCellsChecked(Fact):
    """A few of the champion's cells from earlier nights were run again. The rest are reused if they match."""

    type: Literal["old_cells_checked"] = "old_cells_checked"
    host_class: str
    cells: int
    mismatch: str | None
    """How tonight's cells differ, if they do."""


class GpuTimeCounted(Fact):
    """The run's GPU time so far, in seconds of one GPU. Only a problem with `gpus` records this."""

    type: Literal["gpu_time_counted"] = "gpu_time_counted"
    seconds: float
    reserved: float = 0
    """The worst case of the cells that are running. If the run is killed, it counts as used."""
