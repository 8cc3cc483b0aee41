"""Who holds which target in a record hunt, and what a ledger records of that.

The solver that found a target's best solution holds the title of that target.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Literal

from nightloop.store.formats import Fact
from nightloop.store.measurements import CellRecord, Draw


class Credit(Fact):
    """Where a solver came from. It is kept with its solutions, because its run may be deleted."""

    provider: str
    idea: str
    family: str | None = None
    """The model family that wrote its code, if that code has not been the champion."""


class Title(Fact):
    target: str
    instance: str
    solver: str
    value: float
    solution: str
    """The hash of the solution."""
    found_at: float
    credit: Credit | None
    """None if it was found under the ordinary goal, which does not keep the solver."""

    @property
    def cell(self) -> CellRecord:
        """The solution, in the form in which a cell's is checked. Its seed is not kept."""
        draw = Draw(target=self.target, seed=0)
        return CellRecord(
            solver=self.solver, draw=draw, instance=self.instance, value=self.value, solution=self.solution
        )


class TitlesRead(Fact):
    """The titles as they stood before the run's first cell."""

    type: Literal["titles_read"] = "titles_read"
    titles: tuple[Title, ...]
    barred: dict[str, str]
    """Why an earlier run, or a rollback, has ruled out each of these holders as the champion."""


class TitleTaken(Fact):
    """A better solution has been stored, by one of this run's cells, by its lab or by another run."""

    type: Literal["title_taken"] = "title_taken"
    title: Title


class Hunted(Fact):
    """A cell that was run in spare time."""

    type: Literal["hunted"] = "hunted"
    number: int
    cell: CellRecord


class TitlesCounted(Fact):
    """The count that decides who is champion."""

    type: Literal["titles_counted"] = "titles_counted"
    titles: tuple[Title, ...]
    passed_over: dict[str, str]
    """Why each of these holders may not be the champion."""
    winner: str | None
    """The candidate that takes the champion's place, if one does."""
    stop_reason: str


HuntEvent = TitlesRead | TitleTaken | Hunted | TitlesCounted


def targets_of(titles: Iterable[Title], solver: str) -> list[str]:
    return sorted(title.target for title in titles if title.solver == solver)


def holders(titles: Iterable[Title], passed_over: Collection[str] = ()) -> list[str]:
    """The solvers that hold the most targets come first, and among those the latest to have taken one."""
    times = defaultdict(list)
    for title in titles:
        if title.solver not in passed_over:
            times[title.solver].append(title.found_at)
    return sorted(times, key=lambda solver: (len(times[solver]), max(times[solver]), solver), reverse=True)
