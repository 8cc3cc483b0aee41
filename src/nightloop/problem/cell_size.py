"""How much of a machine one cell gets."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CellSize:
    cores: int = 1
    gpus: int = 0

    def __str__(self) -> str:
        """Such as "one core", or "4 cores and one GPU"."""
        cores = so_many(self.cores, "core")
        return f"{cores} and {so_many(self.gpus, 'GPU')}" if self.gpus else cores

    @property
    def if_bigger(self) -> str:
        """Words to put after a cell's time, such as " on 4 cores". One core goes without saying."""
        return "" if self == ONE_CORE else f" on {self}"

    def cells_in(self, cores: int, gpus: int) -> int:
        """How many cells can run at once on so many cores and GPUs."""
        return min(cores // self.cores, gpus // self.gpus) if self.gpus else cores // self.cores


ONE_CORE = CellSize()


def so_many(number: int, noun: str) -> str:
    return f"one {noun}" if number == 1 else f"{number or 'no'} {noun}s"
