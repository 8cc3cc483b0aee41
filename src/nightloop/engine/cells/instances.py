"""A run's instances, loaded once and packed for the workers."""

from dataclasses import dataclass

from nightloop.errors import ProblemError, UsageError
from nightloop.problem.folder import Instance
from nightloop.problem.packing import PackedInstance, pack
from nightloop.problem.targets import Targets
from nightloop.store.measurements import CellRecord, Draw


@dataclass(frozen=True)
class Loaded:
    values: Instance
    packed: PackedInstance

    @classmethod
    def of(cls, values: Instance) -> "Loaded":
        try:
            return cls(values, pack(values))
        except ValueError as error:
            raise ProblemError(f"An instance cannot be sent to a worker: {error}.") from error


class Instances:
    def __init__(self, targets: Targets) -> None:
        self._targets = targets
        self._named: dict[str, Loaded] = {}

    def named(self, target: str) -> Loaded:
        if target not in self._named:
            self._named[target] = Loaded.of(self._targets.load(target))
        return self._named[target]

    def drawn(self, draw: Draw) -> Loaded:
        if draw.generated_from is not None:
            return Loaded.of(self._targets.generate(draw.generated_from))
        return self.named(draw.label)

    def of_cell(self, cell: CellRecord) -> Loaded | None:
        """The instance of a recorded cell; None if it is not installed or has changed."""
        if cell.draw.target is None and not self._targets.problem.hooks.has("generate"):
            return None
        try:
            instance = self.drawn(cell.draw)
        except UsageError:
            return None
        return instance if instance.packed.hash == cell.instance else None
