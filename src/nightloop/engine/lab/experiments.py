"""The tools that are at work in the background, each with a bench of its own."""

import time
from collections.abc import Callable

from nightloop.authors.lab.bench import Bench
from nightloop.authors.lab.contract import ToolResult
from nightloop.engine.cells.benches import bench_for
from nightloop.engine.cells.gpu_time import GpuMeter
from nightloop.engine.cells.in_flight import InFlight
from nightloop.engine.cells.keeper import Keeper
from nightloop.engine.setup.preflight import Setup
from nightloop.problem.code import in_background
from nightloop.store.best.titles import Credit
from nightloop.store.events import Frozen
from nightloop.workers.pool import Pool


class Experiments:
    def __init__(self, setup: Setup, frozen: Frozen, pool: Pool, in_flight: InFlight, gpu: GpuMeter) -> None:
        self._setup = setup
        self._frozen = frozen
        self._pool = pool
        self._gpu = gpu
        self._in_flight = in_flight
        self._benches: dict[int, Bench] = {}

    @property
    def any_running(self) -> bool:
        return bool(self._benches)

    def is_running(self, question: int) -> bool:
        return question in self._benches

    def bench(self, cell_seconds: float = 0, seconds: float = 0, credit: Credit | None = None) -> Bench:
        """Make a bench that may use so much of the workers' time, within the next so many seconds."""
        setup, frozen = self._setup, self._frozen
        targets, keeper = list(frozen.targets), Keeper(setup.workspace, setup.problem)
        bench = bench_for(
            setup.problem,
            setup.instances,
            targets,
            frozen.records,
            frozen.seconds,
            self._pool,
            keeper,
            credit,
            frozen.run_id,
        )
        bench.allowance, bench.deadline = cell_seconds, time.monotonic() + seconds
        bench.fits_gpu_time = self._gpu.fits
        return bench

    def start(
        self,
        question: int,
        bench: Bench,
        work: Callable[[], ToolResult],
        on_done: Callable[[ToolResult], None],
    ) -> None:
        def finish(result: ToolResult) -> None:
            del self._benches[question]
            on_done(result)

        self._benches[question] = bench
        self._in_flight.add(f"tool/{question}", in_background(work), lambda done: finish(done.result()))

    def cancel(self) -> None:
        """Stop every tool. One that was stopped has recorded no result, so a resumed run starts it again."""
        for bench in self._benches.values():
            bench.cancelled.set()
        for key in self._in_flight.keys("tool/"):
            self._in_flight.forget(key)
        self._benches.clear()
