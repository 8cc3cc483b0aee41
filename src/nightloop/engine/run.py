"""What every step of a run works with."""

from functools import cached_property
from threading import Event as Flag
from typing import Protocol

from nightloop.config.secrets import redact
from nightloop.engine.cells.in_flight import InFlight
from nightloop.engine.cells.isolation import is_own
from nightloop.engine.guarding import past_memory
from nightloop.engine.setup.preflight import Setup
from nightloop.engine.state.clock import Clock
from nightloop.engine.state.history import History, OpenConfirmation, cell_setting
from nightloop.engine.state.run_state import RunState
from nightloop.engine.wallet import Wallet
from nightloop.models.transports.contract import Transport
from nightloop.problem.solver import Solver
from nightloop.search.fingerprint import fingerprint
from nightloop.search.memory import Memory, Tuning
from nightloop.search.proposal import BadProposal
from nightloop.search.tuner import tuning_of
from nightloop.store.best_solutions import BestSolutions
from nightloop.store.champions import Champions
from nightloop.store.events import Event, Proposed
from nightloop.store.ledger import Ledger
from nightloop.store.measurements import CellRecord
from nightloop.store.workspace import RunFolder
from nightloop.workers.pool import Pool


class Watcher(Protocol):
    """The engine prints nothing. Whoever starts a run watches it."""

    def note(self, text: str) -> None:
        """Something that is not a fact of the run, such as an image being built."""

    def event(self, state: RunState, seconds_left: float) -> None:
        """`state.last` has just been recorded."""


class Run:
    def __init__(
        self, setup: Setup, folder: RunFolder, ledger: Ledger, state: RunState, pool: Pool, watcher: Watcher
    ) -> None:
        self.setup = setup
        self.problem = setup.problem
        self.folder = folder
        self.blobs = folder.blobs
        self.state = state
        self.frozen = state.frozen
        self.settings = state.settings
        self.pool = pool
        self.clock = Clock(state)
        shared = setup.settings.ledger
        self.wallet = Wallet(state, setup.choice, setup.workspace.resolve(shared) if shared else None)
        self.history = History(setup.workspace, self.problem.name)
        self.champions = Champions(setup.workspace, self.problem.name)
        self.best_solutions = BestSolutions(self.champions)
        self.in_flight = InFlight()
        self.transports: dict[tuple[str, int], Transport] = {}
        self.hang_up = Flag()
        """Set to cancel every call to a model."""
        self._ledger = ledger
        self._watcher = watcher
        self._solvers: dict[str, Solver] = {}
        self._tunings: dict[str, Tuning | None] = {}

    def record(self, event: Event) -> None:
        """The only way in which a run's state changes."""
        self.state.apply(self._ledger.append(event))
        self.announce()

    def reread(self) -> None:
        """Replace the state with what the ledger on disk says."""
        self._ledger = Ledger(self.folder.ledger)
        self.state = RunState.fold(self._ledger.read()) or self.state

    def announce(self) -> None:
        self._watcher.event(self.state, self.clock.left())

    def solver(self, digest: str) -> Solver:
        """A solver of this run, or one remembered from an earlier run."""
        if digest not in self._solvers:
            source = self.blobs if self.blobs.has_solver(digest) else self.history.blobs
            self._solvers[digest] = source.solver(digest)
        return self._solvers[digest]

    def has_solver(self, digest: str) -> bool:
        return self.blobs.has_solver(digest) or self.history.blobs.has_solver(digest)

    def may_run(self, digest: str) -> bool:
        unguarded = not self.frozen.isolated and not self.settings.allow_unisolated
        return not unguarded or is_own(self.problem, self.solver(digest))

    def tuning(self, digest: str) -> Tuning | None:
        if digest not in self._tunings:
            self._tunings[digest] = tuning_of(self.solver(digest))
        return self._tunings[digest]

    def storable(self, text: str) -> str:
        """Text from a solver, a provider or an exception, without secrets and local paths."""
        return self.setup.workspace.portable(
            redact(text.encode(errors="replace").decode(), self.setup.secrets)
        )

    @cached_property
    def champion_fingerprint(self) -> str | None:
        try:
            return fingerprint(self.solver(self.frozen.champion))
        except BadProposal:  # a broken starting solver loses its cells instead
            return None

    @cached_property
    def past_memory(self) -> Memory:
        return past_memory(self.setup)

    @cached_property
    def past_champion_cells(self) -> list[CellRecord]:
        return self.history.champion_cells(cell_setting(self.frozen))

    @cached_property
    def unreviewed(self) -> Proposed | None:
        """A mission's run tests its own hypothesis alone."""
        wanted = self.frozen.authors and self.settings.iters and not self.frozen.mission
        return self.history.unreviewed(self.frozen.champion) if wanted else None

    @cached_property
    def parked(self) -> OpenConfirmation | None:
        """The undecided confirmation that this run carries on. Reading this claims it."""
        return None if self.frozen.is_short else self.history.take_parked(self.frozen, self._may_carry_on)

    def _may_carry_on(self, parked: OpenConfirmation) -> bool:
        strict_enough = parked.opened.plan.min_effect >= self.settings.min_effect
        return strict_enough and self.may_run(parked.proposal.solver or "")
