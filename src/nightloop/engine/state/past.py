"""What earlier nights left for this run. It is read from the journal once, when it is first needed."""

from functools import cache, cached_property

from nightloop.engine.setup.preflight import Setup
from nightloop.engine.state.history import History, cell_setting, open_key
from nightloop.models.guard import Guard, is_distinctive
from nightloop.search.memory import Memory
from nightloop.store.events import Frozen, Proposed
from nightloop.store.measurements import CellRecord


class Past:
    def __init__(self, setup: Setup, frozen: Frozen) -> None:
        self.history = History(setup.workspace, setup.problem.name)
        self._guard = setup.guard
        self._frozen = frozen
        self.family = cache(self.history.family)
        self.is_being_confirmed = cache(lambda code: bool(self.history.verdict(open_key(frozen, code))))

    @cached_property
    def memory(self) -> Memory:
        return without_concealed(self.history.memory(), self._guard)

    def notes(self) -> tuple[str, ...]:
        """These are read afresh each time, because tonight's authors add to them."""
        return tuple(map(self._guard.scrub, self.history.notes()))

    @cached_property
    def lifetime_spent(self) -> float:
        return self.history.lifetime_spent(self._frozen.champion)

    @cached_property
    def champion_cells(self) -> list[CellRecord]:
        return self.history.champion_cells(cell_setting(self._frozen))

    @cached_property
    def unreviewed(self) -> Proposed | None:
        """The finalist that nobody could review. A run with a mission tests its own hypothesis instead."""
        frozen = self._frozen
        if frozen.authors and frozen.settings["iters"] and not frozen.mission and not frozen.revision:
            return self.history.unreviewed(frozen.champion)
        return None


def without_concealed(memory: Memory, guard: Guard) -> Memory:
    """Remove the name of any target that has been concealed since an earlier night wrote it down."""
    memory = memory.replace(notes=tuple(map(guard.scrub, memory.notes)))
    stored = memory.model_dump_json()
    if not any(name in stored for name in filter(is_distinctive, guard.concealed)):
        return memory

    def cleaned(value: object) -> object:
        if isinstance(value, dict):
            return {key: cleaned(item) for key, item in value.items() if key not in guard.concealed}
        if isinstance(value, list):
            return list(map(cleaned, value))
        return guard.scrub(value) if isinstance(value, str) else value

    return Memory.model_validate(cleaned(memory.model_dump(mode="json")))
