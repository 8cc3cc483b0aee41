"""The pool of workers on this machine."""

import contextlib
import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future, InvalidStateError
from dataclasses import dataclass, field

from nightloop.errors import MachineError, UsageError
from nightloop.workers.pool import Cell, Environment, ImageSpec, Outcome, Pool
from nightloop.workers.remains import join_all
from nightloop.workers.runner import Runner
from nightloop.workers.sandboxes import open_sandbox


def open_pool(
    spec: ImageSpec, *, sandbox: str = "auto", workers: int | None = None, on_note: Callable[[str], None]
) -> Pool:
    """A pool on a sandbox that has just run a trial cell. By default it has as many workers as fit."""
    if workers is not None and workers < 1:
        raise UsageError(f"--workers must be at least 1, not {workers}")
    opened = open_sandbox(spec, sandbox, on_note)
    try:
        return LocalPool(Runner(opened, spec.memory_mb, on_note=on_note), opened.room.workers(workers))
    except UsageError:
        opened.close()
        raise


@dataclass(frozen=True)
class _Job:
    cells: tuple[Cell, ...]
    future: Future[list[Outcome]] = field(default_factory=Future)
    cancel: threading.Event = field(default_factory=threading.Event)


class LocalPool:
    """Its threads are daemons, unlike an executor's, so that a hung Docker cannot delay our exit."""

    def __init__(self, runner: Runner, workers: int) -> None:
        self._runner = runner
        self._queue: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._unfinished: dict[Future[list[Outcome]], _Job] = {}
        self._closed = False
        self._threads = [
            threading.Thread(target=self._work, name=f"nightloop-worker-{number}", daemon=True)
            for number in range(workers)
        ]
        for thread in self._threads:
            thread.start()

    @property
    def environment(self) -> Environment:
        return self._runner.sandbox.environment

    def capacity(self) -> int:
        return len(self._threads)

    def host_classes(self) -> frozenset[str]:
        return frozenset({self._runner.host_class})

    def submit(self, cells: Sequence[Cell], host_class: str | None = None) -> Future[list[Outcome]]:
        job = _Job(tuple(cells))
        if self._closed:
            job.future.set_exception(MachineError("the pool is closed"))
        elif host_class not in (None, self._runner.host_class):
            job.future.set_exception(MachineError(f"no worker is of the class {host_class!r}"))
        else:
            self._unfinished[job.future] = job
            job.future.add_done_callback(self._unfinished.pop)
            self._queue.put(job)
        return job.future

    def cancel(self, job: Future[list[Outcome]]) -> None:
        if (unfinished := self._unfinished.get(job)) and not job.cancel():
            unfinished.cancel.set()
            with contextlib.suppress(InvalidStateError):  # it has just finished
                job.set_exception(CancelledError())

    def close(self) -> None:
        self._closed = True
        for future in reversed(list(self._unfinished)):
            self.cancel(future)
        for _ in self._threads:
            self._queue.put(None)
        join_all(self._threads, 1.5)
        self._runner.sandbox.close()

    def _work(self) -> None:
        while job := self._queue.get():
            if job.future.set_running_or_notify_cancel():
                with contextlib.suppress(InvalidStateError):  # it was cancelled meanwhile
                    self._run(job)

    def _run(self, job: _Job) -> None:
        try:
            outcomes = self._runner.run(job.cells, job.cancel)
        except Exception as error:  # noqa: BLE001 - handed to whoever waits for the job
            job.future.set_exception(error)
        else:
            job.future.set_result(outcomes)
