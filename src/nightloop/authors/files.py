"""Solvers that are already written: the user's --candidate files and the problem's challengers."""

from collections.abc import Sequence
from dataclasses import dataclass

from nightloop.authors.contract import Offer
from nightloop.problem.solver import Solver
from nightloop.search.development import Development
from nightloop.search.proposal import Proposal
from nightloop.store.events import Entrant


@dataclass(frozen=True)
class FileAuthor:
    """These enter before any other candidate, and each starts an island of its own."""

    files: Sequence[tuple[Entrant, Solver]]

    def propose(self, known: Development) -> Offer | None:
        entered = len(known.origins)
        if entered >= len(self.files):
            return None
        entrant, solver = self.files[entered]
        proposal = Proposal(entrant.name, entrant.name.removesuffix(".py"), solver)
        return Offer(proposal, entrant.origin, island=entered)
