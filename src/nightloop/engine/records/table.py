"""The state of a record hunt: who holds which target, and what each solver has achieved by itself."""

from collections import defaultdict
from dataclasses import dataclass

from nightloop.engine.state.race_table import Candidate, RaceTable
from nightloop.stats.racing import RaceRule, Standing
from nightloop.store.best.titles import (
    Credit,
    Hunted,
    HuntEvent,
    Title,
    TitlesCounted,
    TitlesRead,
    TitleTaken,
    targets_of,
)
from nightloop.store.events import CHAMPION, Frozen, Raced, Verdict
from nightloop.store.measurements import CellRecord, gain_between


@dataclass
class Effort:
    """What one solver's cells have done on one target in this run."""

    cells: int = 0
    titles: int = 0
    latest: CellRecord | None = None
    repeats: int = 0
    """How many cells in a row, from the same start, have ended with the same value."""


class HuntTable(RaceTable):
    """Each solver gets one cell on each target, so a position is a target.

    A candidate's gain on a target is that of its own best solution on the best that was known before any
    candidate ran. A start that it hands back is not its own, and so earns nothing.
    """

    def __init__(self, frozen: Frozen) -> None:
        super().__init__(RaceRule(len(frozen.targets), development_seeds=1), frozen.metric)
        self.targets = list(frozen.targets)
        self.opening: TitlesRead | None = None
        self.titles: dict[str, Title] = {}
        self.taken: dict[str, Title] = {}
        """The titles that have changed hands, or been improved, during this run."""
        self.counted: TitlesCounted | None = None
        self.spare_cells: dict[int, CellRecord] = {}
        self.efforts: dict[tuple[str, str], Effort] = defaultdict(Effort)
        self.to_beat: dict[str, float | None] = {}
        """Each target's stored value, or if there was none, that of the champion's first cell."""
        self._own_best: dict[tuple[str, str], float] = {}

    def follow(self, event: HuntEvent) -> None:
        match event:
            case TitlesRead():
                self.opening = event
                self.titles = {title.target: title for title in event.titles}
                self.to_beat = {title.target: title.value for title in event.titles}
            case TitleTaken(title=title):
                self.titles[title.target] = self.taken[title.target] = title
                self.efforts[title.solver, title.target].titles += 1
                self._credit(title.solver, title.target, title.value)
            case Hunted():
                self.spare_cells[event.number] = event.cell
                self._note(event.cell)
            case TitlesCounted():
                self.counted = event
                if event.winner:
                    held = ", ".join(self.held_by(self.candidates[event.winner].solver))
                    self.judge(event.winner, Verdict(status="confirmed", reason=f"it holds {held}"))
        self._update_gains()

    def add(self, raced: Raced) -> None:
        cell = raced.cell
        if raced.candidate == CHAMPION:
            self.champion_cells[raced.position] = {cell.host_class: cell}
            self.to_beat.setdefault(cell.draw.label, None if cell.failure else cell.value)
        else:
            self.candidates[raced.candidate].cells[raced.position] = cell
        self._note(cell)
        self._update_gains()

    def standings(self, *, closed: bool) -> dict[str, Standing]:
        live = (one for one in self.candidates.values() if one.is_entrant and not one.verdict)
        return {one.name: self._standing(one) for one in live}

    def may_be_built_on(self, candidate: Candidate) -> bool:
        """A lucky solution is as good as any other, so what matters is whether it still holds a target."""
        return any(
            self.titles[target].solver == candidate.solver for target in self.titles.keys() & self.targets
        )

    def held_by(self, solver: str) -> list[str]:
        return targets_of(self.titles.values(), solver)

    def credit_of(self, solver: str) -> Credit | None:
        held = [title for title in self.titles.values() if title.solver == solver and title.credit]
        return max(held, key=lambda title: title.found_at).credit if held else None

    def outcome(self, candidate: Candidate) -> str:
        """How a candidate has done, in the words of a prompt. Only this run's targets are named."""
        if held := [target for target in self.held_by(candidate.solver) if target in self.targets]:
            return f"holds the best solution of {', '.join(held)}"
        if any(self.efforts[candidate.solver, target].titles for target in self.targets):
            return "improved on the best solution, and has been overtaken since"
        if not candidate.gains:
            return "waiting for its first result"
        if all(map(self.is_its_start, candidate.cells.values())):
            return "only handed back its start"
        return "found nothing better than the best solution"

    def is_its_start(self, cell: CellRecord) -> bool:
        return cell.start is not None and gain_between(self._metric, cell.start_value, cell.value) == 0

    def _standing(self, candidate: Candidate) -> Standing:
        wanted = len(candidate.gains) if candidate.failed_cell else len(self.targets)
        return Standing("first_seed", wanted, None, candidate.mean_gain or 0.0)

    def _note(self, cell: CellRecord) -> None:
        effort = self.efforts[cell.solver, cell.draw.label]
        before = effort.latest
        is_same = (
            before and before.start == cell.start and not gain_between(self._metric, before.value, cell.value)
        )
        effort.repeats = effort.repeats + 1 if is_same else 1
        effort.cells, effort.latest = effort.cells + 1, cell
        if cell.value is not None and not cell.failure and not self.is_its_start(cell):
            self._credit(cell.solver, cell.draw.label, cell.value)

    def _credit(self, solver: str, target: str, value: float) -> None:
        if gain_between(self._metric, self._own_best.get((solver, target)), value) > 0:
            self._own_best[solver, target] = value

    def _update_gains(self) -> None:
        for candidate in self.candidates.values():
            candidate.gains = []
            for position, target in enumerate(self.targets):
                cell = candidate.cells.get(position)
                if cell is None or cell.failure:
                    break
                own = self._own_best.get((cell.solver, target))
                added_nothing = own is None and self.is_its_start(cell)
                gain = 0.0 if added_nothing else gain_between(self._metric, self.to_beat[target], own)
                candidate.gains.append(gain)
