"""The earlier champions that a run may recheck its champion against. They are looked up once, when needed."""

from functools import cache, cached_property

from nightloop.engine.setup.preflight import Setup
from nightloop.engine.state.rechecks import Known, line_of_champions, recall
from nightloop.engine.state.solvers import Solvers
from nightloop.errors import DamagedError, UsageError
from nightloop.problem.solver import sha256
from nightloop.stats.refutation import Tally
from nightloop.store.best.champions import Champions, HistoryEntry
from nightloop.store.blobs import Blobs
from nightloop.store.events import Frozen, Population
from nightloop.store.events.rechecks import Against, Recheck, Retest, Total
from nightloop.store.evidence import Evidence


class EarlierChampions:
    def __init__(self, setup: Setup, frozen: Frozen, solvers: Solvers, blobs: Blobs) -> None:
        self._setup = setup
        self._frozen = frozen
        self._solvers = solvers
        self._blobs = blobs
        self._champions = Champions(setup.workspace, setup.problem.name)
        self.new_recheck = cache(self._new_recheck)

    @property
    def promotions(self) -> int:
        """The number of promotions between the first champion and this run's."""
        return max(len(self._line) - 1, 0)

    @cached_property
    def known(self) -> Known:
        setup = self._setup
        return recall(setup.workspace, setup.problem.name, self._line) if self.promotions else Known(())

    @property
    def population(self) -> Population:
        """What the champion's confirmation drew from."""
        assert self._evidence
        return self._evidence.frozen.population

    @cached_property
    def _line(self) -> list[HistoryEntry]:
        promoted = self._setup.promoted
        return line_of_champions(self._champions.history(), promoted.folder.name) if promoted else []

    @cached_property
    def _evidence(self) -> Evidence | None:
        return self._setup.promoted.evidence() if self._setup.promoted else None

    def _new_recheck(self, against: Against) -> Recheck | None:
        """A recheck with no pairs yet. It is None if this run cannot draw its pairs or may not run them."""
        if self.promotions < (1 if against == "predecessor" else 2):
            return None
        entry = self._line[-2 if against == "predecessor" else 0]
        try:
            confirmed = self._evidence.confirmed if self._evidence else None
            if confirmed is None or not self._has_the_population():
                return None
            solver = self._champions.archived(entry).solver
        except (DamagedError, UsageError):  # `loop verify` reports these, and they must not cost the night.
            return None
        if self._setup.problem.objection(solver) or not self._solvers.may_run(self._blobs.put_solver(solver)):
            return None
        frozen, promotion = self._frozen, self._line[-1].provenance_hash
        shared = {
            "promotion": promotion,
            "key": sha256(f"{against}/{promotion}/{frozen.rules_hash}/{frozen.seconds:g}".encode()),
            "champion": frozen.champion,
            "earlier": solver.hash,
            "seconds": frozen.seconds,
        }
        if against == "first":
            return Total.model_validate({**shared, "promotions": self.promotions})
        tally = Tally(confirmed.plan.cap)
        return Retest.model_validate({**shared, "earlier_number": entry.number, "tally": tally})

    def _has_the_population(self) -> bool:
        population = self.population
        if population.generated and not self._setup.problem.hooks.has("generate"):
            return False
        return self._setup.instance_hashes(tuple(population.targets)) == population.targets
