"""Solvers that are already written: --candidate files, the problem's challengers and submissions."""

from collections.abc import Sequence
from dataclasses import dataclass

from nightloop.authors.contract import Offer
from nightloop.problem.solver import Solver
from nightloop.search.development import Development
from nightloop.search.memory import OTHER_KIND
from nightloop.search.proposal import Proposal
from nightloop.store.events import OUTSIDE, Entrant


@dataclass(frozen=True)
class FileAuthor:
    """These enter before any other candidate, and each starts an island of its own."""

    files: Sequence[tuple[Entrant, Solver]]

    def propose(self, known: Development) -> Offer | None:
        entered = len(known.origins)
        if entered >= len(self.files):
            return None
        entrant, solver = self.files[entered]
        if entrant.origin == "submitted":
            parents = (entrant.parent,) if entrant.parent else ()
            return Offer(
                Proposal(entrant.idea, OTHER_KIND, solver), entrant.origin, parents, OUTSIDE, entered
            )
        proposal = Proposal(entrant.name, entrant.name.removesuffix(".py"), solver)
        return Offer(proposal, entrant.origin, island=entered)
