"""Counting the time for which a run's cells hold GPUs, and keeping it under --gpu-minutes.

The count is taken at the pool, so it includes the lab's cells and those that never give a result.
"""

import math
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass

from nightloop.errors import MachineError, UsageError
from nightloop.store.events.machine import GpuTimeCounted
from nightloop.workers.pool import Cell, Environment, Outcome, Pool

ASSUMED_START_SECONDS = 1.0


@dataclass(frozen=True, eq=False)
class _Reservation:
    seconds: float
    since: float


class GpuMeter:
    """Its figures are in seconds of one GPU. The lab's threads share it with the run's own."""

    def __init__(self, gpus: int, used: float, cap_minutes: float | None) -> None:
        self.gpus = gpus
        self.cap = 60 * cap_minutes if gpus and cap_minutes else math.inf
        self._used = used
        self._running: set[_Reservation] = set()
        self._cells, self._start_seconds = 0, 0.0
        self._lock = threading.RLock()

    @property
    def is_capped(self) -> bool:
        return math.isfinite(self.cap)

    def used(self) -> float:
        """This includes what the running jobs have used so far."""
        with self._lock:
            return self._used + sum(map(self._so_far, self._running))

    def worst_case(self, cell_seconds: Sequence[float]) -> float:
        """Each cell may use all of its time, after a start like those that this run has seen."""
        start = max(ASSUMED_START_SECONDS, self._start_seconds / max(self._cells, 1))
        return self.gpus * sum(seconds + start for seconds in cell_seconds)

    def fits(self, cell_seconds: Sequence[float]) -> bool:
        with self._lock:
            reserved = sum(max(each.seconds, self._so_far(each)) for each in self._running)
            return self._used + reserved + self.worst_case(cell_seconds) <= self.cap

    def reading(self, *, final: bool = False) -> GpuTimeCounted:
        """What the ledger should say. When a run ends, its running jobs end with it."""
        with self._lock:
            if final:
                return GpuTimeCounted(seconds=round(self.used(), 3))
            reserved = sum(each.seconds for each in self._running)
            return GpuTimeCounted(seconds=round(self._used, 3), reserved=round(reserved, 3))

    def reserve(self, cells: Sequence[Cell]) -> _Reservation | None:
        """None if the cells' worst case does not fit under the cap."""
        cell_seconds = [cell.seconds for cell in cells]
        with self._lock:
            if not self.fits(cell_seconds):
                return None
            self._running.add(reservation := _Reservation(self.worst_case(cell_seconds), time.monotonic()))
            return reservation

    def settle(self, reservation: _Reservation, outcomes: Sequence[Outcome]) -> None:
        """A job that was cancelled or lost has no outcomes, and is charged from the moment it was sent."""
        held = sum(outcome.seconds_held for outcome in outcomes)
        with self._lock:
            self._running.remove(reservation)
            self._used += self.gpus * held if outcomes else self._so_far(reservation)
            self._cells += len(outcomes)
            self._start_seconds += held - sum(outcome.seconds_used for outcome in outcomes)

    def _so_far(self, reservation: _Reservation) -> float:
        return self.gpus * (time.monotonic() - reservation.since)


class MeteredPool:
    def __init__(self, pool: Pool, meter: GpuMeter) -> None:
        self._pool = pool
        self._meter = meter

    @property
    def environment(self) -> Environment:
        return self._pool.environment

    def capacity(self) -> int:
        return self._pool.capacity()

    def host_classes(self) -> frozenset[str]:
        return self._pool.host_classes()

    def submit(self, cells: Sequence[Cell], host_class: str | None = None) -> Future[list[Outcome]]:
        if (
            reservation := self._meter.reserve(cells)
        ) is None:  # Another thread has just taken what was left.
            refused: Future[list[Outcome]] = Future()
            refused.set_exception(MachineError("the cells do not fit in what is left of --gpu-minutes"))
            return refused
        job = self._pool.submit(cells, host_class)
        job.add_done_callback(
            lambda _: self._meter.settle(
                reservation, [] if job.cancelled() or job.exception() else job.result()
            )
        )
        return job

    def cancel(self, job: Future[list[Outcome]]) -> None:
        self._pool.cancel(job)

    def close(self) -> None:
        self._pool.close()


def require_time_for_a_pair(gpus: int, seconds: float, cap_minutes: float | None) -> None:
    meter, pair = GpuMeter(gpus, 0, cap_minutes), [seconds, seconds]
    if not meter.fits(pair):
        raise UsageError(
            f"--gpu-minutes {cap_minutes:g} is too little for even one pair of cells, which may take "
            f"{meter.worst_case(pair):g} s of GPU time. Raise it, or lower --time."
        )
