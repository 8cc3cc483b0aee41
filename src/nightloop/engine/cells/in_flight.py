"""Work that runs in the background. Its results are handled one at a time, on the run's own thread."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any


@dataclass(frozen=True)
class _Task:
    future: Future[Any]
    on_done: Callable[[Future[Any]], None]


class InFlight:
    def __init__(self) -> None:
        self._tasks: dict[str, _Task] = {}
        self._done: SimpleQueue[tuple[str, _Task]] = SimpleQueue()

    def __contains__(self, key: str) -> bool:
        return key in self._tasks

    def keys(self, prefix: str = "") -> list[str]:
        return [key for key in self._tasks if key.startswith(prefix)]

    def add(self, key: str, future: Future[Any], on_done: Callable[[Future[Any]], None]) -> None:
        task = self._tasks[key] = _Task(future, on_done)
        future.add_done_callback(lambda _: self._done.put((key, task)))

    def forget(self, key: str) -> Future[Any]:
        """Stop waiting for a piece of work. Its result will be ignored."""
        return self._tasks.pop(key).future

    def handle_next(self, timeout: float) -> bool:
        """Wait for one result and handle it. False if none came."""
        try:
            key, task = self._done.get(timeout=timeout)
        except Empty:
            return False
        if self._tasks.get(key) is task:
            del self._tasks[key]
            task.on_done(task.future)
        return True
