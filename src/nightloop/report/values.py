"""Showing values with the sign that each instance's own file uses.

A run stores every value in its problem's direction, which can be the opposite one.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from nightloop.engine.cells.instances import Instances
from nightloop.engine.results.evaluation import TargetResult, target_results
from nightloop.engine.state.run_state import RunState
from nightloop.errors import NightloopError
from nightloop.problem.solutions import display_value
from nightloop.problem.targets import Targets
from nightloop.store.measurements import CellRecord, Draw
from nightloop.store.workspace import Workspace


@dataclass(frozen=True)
class Display:
    """A value is shown as it is stored if its problem or its instance is no longer available."""

    workspace: Workspace
    problem: str

    def of_target(self, target: str, instance: str, *values: float | None) -> list[float | None]:
        known = tuple(value for value in values if value is not None)
        shown = dict(zip(known, _converted(self, Draw(target=target, seed=0), instance, known), strict=True))
        return [None if value is None else shown[value] for value in values]

    def curve(self, cell: CellRecord) -> list[tuple[float, float]]:
        values = _converted(self, cell.draw, cell.instance, tuple(value for _, value in cell.curve))
        return [(at, value) for (at, _), value in zip(cell.curve, values, strict=True)]

    def target_results(self, state: RunState) -> list[TargetResult]:
        results = []
        for each in target_results(state):
            instance = state.frozen.targets[each.target]
            value, record = self.of_target(each.target, instance, each.value, each.record)
            results.append(replace(each, value=value, record=record))
        return results

    @cached_property
    def targets(self) -> Targets | None:
        """The problem's targets, or None if there is nothing to convert."""
        with suppress(NightloopError, OSError):
            problem = self.workspace.problem(self.problem)
            if problem.hooks.has("display_value"):
                return self.workspace.targets(problem)
        return None


@lru_cache(maxsize=1024)  # the dashboard asks again and again, and an instance can be slow to read
def _converted(display: Display, draw: Draw, instance: str, values: tuple[float, ...]) -> Sequence[float]:
    if targets := display.targets:
        with suppress(NightloopError, OSError):
            if loaded := Instances(targets).of_cell(CellRecord(solver="", draw=draw, instance=instance)):
                return [display_value(targets.problem, loaded.values, value) for value in values]
    return values
