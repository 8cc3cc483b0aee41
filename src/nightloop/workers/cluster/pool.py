"""The pool that the engine sees. It hands each call to the coordinator's thread."""

import asyncio
import logging
import threading
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait

from distributed.versions import VersionMismatchWarning

from nightloop.errors import MachineError
from nightloop.workers.cluster.coordinator import LOOK_SECONDS, Coordinator
from nightloop.workers.pool import Cell, Environment, Outcome


class ClusterPool:
    def __init__(self, coordinator: Coordinator, while_waiting: Callable[[], None]) -> None:
        _silence_dask()
        self._coordinator = coordinator
        self._roster = coordinator.roster
        self._unfinished: set[Future[list[Outcome]]] = set()
        self._closed = False
        self._loop = asyncio.new_event_loop()
        self._loop.set_exception_handler(lambda loop, context: None)  # Dask's leftovers after a lost peer
        self._thread = threading.Thread(target=self._serve, name="nightloop-cluster", daemon=True)
        self._thread.start()
        opening = asyncio.run_coroutine_threadsafe(coordinator.open(), self._loop)
        try:
            while wait([opening], LOOK_SECONDS).not_done:
                while_waiting()
            self._environment = opening.result()
        except BaseException:  # Ctrl-C too must not leave Slurm jobs behind
            opening.cancel()
            self.close()
            raise

    @property
    def environment(self) -> Environment:
        return self._environment

    def capacity(self) -> int:
        self._require_cluster()
        capacity = self._roster.capacity
        return min(capacity, self._coordinator.wanted.workers or capacity)

    def host_classes(self) -> frozenset[str]:
        self._require_cluster()
        return self._roster.host_classes

    def submit(self, cells: Sequence[Cell], host_class: str | None = None) -> Future[list[Outcome]]:
        if self._closed:
            job: Future[list[Outcome]] = Future()
            job.set_exception(MachineError("the pool is closed"))
            return job
        work = self._coordinator.dispatch.run(tuple(cells), host_class)
        job = asyncio.run_coroutine_threadsafe(work, self._loop)
        self._unfinished.add(job)
        job.add_done_callback(self._unfinished.discard)
        return job

    def cancel(self, job: Future[list[Outcome]]) -> None:
        job.cancel()

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        for job in self._unfinished.copy():
            job.cancel()
        try:
            asyncio.run_coroutine_threadsafe(self._coordinator.close(), self._loop).result()
        finally:
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join(2)

    def _require_cluster(self) -> None:
        if self._roster.fault:
            raise MachineError(self._roster.fault)

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop):  # on leaving, it cancels what is left
            self._loop.run_forever()


def _silence_dask() -> None:
    """Each fault that matters reaches the user as a note or an error of ours, without a traceback."""
    for name in ("distributed", "dask_jobqueue", "tornado"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    warnings.filterwarnings("ignore", category=VersionMismatchWarning)
