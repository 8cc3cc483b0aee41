"""The solvers that a run can load by hash, and what is worked out once about each."""

from functools import cache

from nightloop.engine.cells.isolation import is_own
from nightloop.engine.setup.preflight import Setup
from nightloop.problem.solver import Solver
from nightloop.search.fingerprint import fingerprint
from nightloop.search.memory import Tuning
from nightloop.search.proposal import BadProposal
from nightloop.search.tuner import tuning_of
from nightloop.store.blobs import Blobs
from nightloop.store.events import Frozen


class Solvers:
    def __init__(self, setup: Setup, frozen: Frozen, tonight: Blobs, remembered: Blobs) -> None:
        self._setup = setup
        self._only_own = not frozen.isolated and not setup.settings.allow_unisolated
        self._tonight = tonight
        self._remembered = remembered
        self.get = cache(self._load)
        self.tuning = cache(self._tuning)
        self.fingerprint = cache(self._fingerprint)
        self.may_show = cache(self._may_show)
        self.may_run = cache(self._may_run)

    def has(self, digest: str) -> bool:
        return self._tonight.has_solver(digest) or self._remembered.has_solver(digest)

    def _load(self, digest: str) -> Solver:
        source = self._tonight if self._tonight.has_solver(digest) else self._remembered
        return source.solver(digest)

    def _tuning(self, digest: str) -> Tuning | None:
        return tuning_of(self.get(digest))

    def _fingerprint(self, digest: str) -> str | None:
        try:
            return fingerprint(self.get(digest))
        except BadProposal:  # a broken starting solver loses its cells instead
            return None

    def _may_show(self, digest: str) -> bool:
        return self._setup.guard.may_show(self.get(digest))

    def _may_run(self, digest: str) -> bool:
        """Without a sandbox, only the problem's own solvers may run."""
        return not self._only_own or is_own(self._setup.problem, self.get(digest))
