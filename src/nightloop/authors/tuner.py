"""The tuner as an author. It offers the leader with other values for its `# tune:` constants."""

from dataclasses import dataclass

from nightloop.authors.contract import Offer
from nightloop.problem.solver import sha256
from nightloop.search import population, tuner
from nightloop.search.development import Development, KnownSolver


@dataclass(frozen=True)
class TunerAuthor:
    run_id: str
    """It seeds the tuner's choices."""
    has_reviewer: bool

    def propose(self, known: Development) -> Offer | None:
        eligible = [each for each in known.possible_parents if self._may_build_on(known.solvers[each.solver])]
        leader = self._parent(known, population.leader(eligible, known.champion))
        parent, count = known.solvers[leader], known.origins.count("tuner")
        seed = int(sha256(f"{self.run_id}/{count}".encode())[:8], 16)
        tuned = tuner.propose(parent.solver, [*known.past.observations, *known.tonight], known.untried, seed)
        if tuned is None:
            return None
        island = next((each.island for each in eligible if each.solver == leader), 0)
        return Offer(tuned, "tuner", (leader,), parent.family, island, count)

    def _parent(self, known: Development, best: str) -> str:
        """A lucky parent does no harm if it differs from the sure one only in its constants."""
        sure = known.to_build_on(best)
        tunings = [tuner.tuning_of(known.solvers[digest].solver) for digest in (best, sure)]
        same_code = len({tuning.template if tuning else None for tuning in tunings}) == 1
        return best if same_code or not self._may_build_on(known.solvers[sure]) else sure

    def _may_build_on(self, parent: KnownSolver) -> bool:
        """A model's code still needs a review after it has been tuned."""
        return parent.may_run and (self.has_reviewer or parent.family is None)
