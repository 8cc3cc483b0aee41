"""Workers that start when a tool first needs them, so that a client is never kept waiting to connect."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future

from nightloop.engine.cells.isolation import open_workers, require_isolation
from nightloop.engine.setup.preflight import Setup
from nightloop.workers.pool import Cell, Environment, Outcome, Pool


class LazyPool:
    def __init__(self, setup: Setup, on_note: Callable[[str], None]) -> None:
        self._setup = setup
        self._on_note = on_note
        self._pool: Pool | None = None

    @property
    def environment(self) -> Environment:
        return self._opened().environment

    def capacity(self) -> int:
        return self._opened().capacity()

    def host_classes(self) -> frozenset[str]:
        return self._opened().host_classes()

    def submit(self, cells: Sequence[Cell], host_class: str | None = None) -> Future[list[Outcome]]:
        return self._opened().submit(cells, host_class)

    def cancel(self, job: Future[list[Outcome]]) -> None:
        if self._pool:
            self._pool.cancel(job)

    def close(self) -> None:
        if self._pool:
            self._pool.close()

    def _opened(self) -> Pool:
        """Whatever runs here was asked for by a model, so it always needs isolation."""
        setup = self._setup
        if self._pool is None:
            pool = open_workers(setup.workspace, setup.problem, setup.worker_settings, self._on_note)
            if not pool.environment.isolated and not setup.settings.allow_unisolated:
                pool.close()
                require_isolation(setup.problem, [], models=True)
            self._pool = pool
        return self._pool
