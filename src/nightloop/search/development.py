"""All that an author may know. It is plain data, and nothing in it leads to a confirmation."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce

from nightloop.problem.solver import Solver
from nightloop.search.memory import Attempt, Memory, Tuning, remember
from nightloop.search.prompts import Briefing, TargetProfile


@dataclass(frozen=True)
class KnownSolver:
    solver: Solver
    family: str | None
    """The model family that wrote its code, unless it is the champion or no model did."""
    may_show: bool
    """False if its source holds a secret, a local path or the name of a concealed target."""
    may_run: bool
    """False if it needs a sandbox and the run has none."""
    profiles: tuple[TargetProfile, ...] = ()
    """How it has done tonight on each development target."""
    output: str = ""
    """What it printed in one of those cells."""


@dataclass(frozen=True)
class Development:
    """A snapshot of the search, as far as the development targets show it."""

    briefing: Briefing
    champion: str
    solvers: Mapping[str, KnownSolver]
    """The champion, tonight's candidates and those remembered from earlier nights, by hash."""
    past: Memory
    tonight: tuple[Attempt, ...] = ()
    """Tonight's candidates that have a result."""
    untried: tuple[Tuning, ...] = ()
    """The constants of tonight's candidates that have no result yet."""
    origins: tuple[str, ...] = ()
    """Where each of tonight's candidates came from, in order."""
    iterations: int = 0
    """How many times the models have been asked for a candidate."""
    unmeasured: tuple[Attempt, ...] = ()
    """Tonight's candidates that wait for their first result, except the tuner's."""
    ranking: tuple[str, ...] = ()
    """Tonight's solvers that are ahead of the champion, in the race's order, with the best first."""
    leader: str | None = None
    """The leader from earlier nights, while it is still in the race."""
    doubtful: frozenset[str] = frozenset()
    """Solvers that have not been shown to be better than the leader, or without one than the champion."""

    def to_build_on(self, wanted: str) -> str:
        """Return the wanted parent, unless its lead may be luck. Then return the best that is sure."""
        if wanted not in self.doubtful and (wanted != self.champion or not self.leader):
            return wanted
        sure = (digest for digest in self.ranking if digest not in self.doubtful and digest in self.solvers)
        return next(sure, self.leader or self.champion)

    @property
    def memory(self) -> Memory:
        return reduce(remember, self.tonight, self.past)

    @property
    def possible_parents(self) -> list[Attempt]:
        return [each for each in (*self.past.near_misses, *self.tonight) if each.solver in self.solvers]
