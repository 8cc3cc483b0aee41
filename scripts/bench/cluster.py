"""How busy the real engine keeps a cluster, and what each cell costs the coordinator.

    python scripts/bench/cluster.py [--workers 64] [--seconds 10] [--rounds 7]

Each worker is a Dask process of its own that reports its own host name. The solvers sleep, so that many
fit on a few cores. The window runs from the first job's start until rounds x workers cells are in the
ledger, in a race with a candidate for each worker. Linux only. Exits 1 if workers are under 90% busy.
"""

import argparse
import asyncio
import contextlib
import logging
import multiprocessing
import os
import platform
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import dask
from distributed import Client, Scheduler, Worker

import nightloop.workers.cluster.remote  # noqa: F401 - imported once, before the workers fork

sys.path.append(str(Path(__file__).resolve().parents[1] / "trials"))
from trial_workspace import Trial, trial

RUN_ID = "bench"
TARGET_SHARE = 0.9
LOOPBACK = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}

# On a cluster each worker's self-monitoring has a core to itself. Here it would crowd out the coordinator.
FRUGAL_WORKER = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.worker.memory.monitor-interval": "5s",
}

SOLVER = """
import random, time

def solve(instance, seconds, seed):
    yield {excess} + random.Random(f"{number} {{seed}} {{instance}}").random()
    time.sleep(2 * seconds)
"""


async def serve_scheduler(contact: Path) -> None:
    async with Scheduler(port=0, scheduler_file=str(contact), **LOOPBACK) as scheduler:  # type: ignore[arg-type]
        await scheduler.finished()


async def serve_worker(contact: Path, number: int) -> None:
    platform.node = lambda: f"host-{number}"
    dask.config.set(FRUGAL_WORKER)
    async with Worker(scheduler_file=str(contact), nthreads=1, **LOOPBACK) as worker:  # type: ignore[arg-type]
        await worker.finished()


@contextlib.contextmanager
def cluster(contact: Path, workers: int) -> Iterator[tuple[str, int]]:
    """The scheduler's address and process id."""
    logging.disable(logging.CRITICAL)
    fork = multiprocessing.get_context("fork")
    processes = [fork.Process(target=lambda: asyncio.run(serve_scheduler(contact)))]
    processes += [
        fork.Process(target=lambda n: asyncio.run(serve_worker(contact, n)), args=[n]) for n in range(workers)
    ]
    with contextlib.ExitStack() as stack:
        for process in processes:
            process.start()
            stack.callback(process.join)
            stack.callback(process.kill)
        with Client(scheduler_file=str(contact)) as client:
            client.wait_for_workers(workers, timeout=60)
            address = client.scheduler_info()["address"]
        yield address, processes[0].pid or 0


def add_sleeping_problem(workspace: Trial, seconds: float, candidates: int, rounds: int) -> None:
    """Each candidate is screened on every target, so the race has more cells than the window needs."""
    targets = [f"target-{number}" for number in range(rounds + 4)]
    files = {
        "problem.toml": f'direction = "min"\nseconds = {seconds}\n[targets]\ndevelopment = {targets}\n',
        "problem.py": "def load(target): return {'number': int(target[7:])}\n"
        "def evaluate(instance, solution): return 100 + abs(solution)\n",
        "solver.py": SOLVER.format(excess=2, number="champion"),
    }
    files |= {f"challengers/c{n}.py": SOLVER.format(excess=1, number=n) for n in range(candidates)}
    for name, text in files.items():
        workspace.write(f"problems/sleeping/{name}", text)


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text(encoding="utf-8").rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measure(workspace: Trial, address: str, scheduler: int, cells: int, workers: int) -> list[float]:
    """The CPU seconds of `loop run` and of the scheduler, from the first job until so many cells are in."""
    options = ["--iters", 0, "--sandbox", "bubblewrap", "--run-id", RUN_ID, "--cluster", address]
    run = workspace.start("run", "--problem", "sleeping", "--screen-fraction", 1, *options)
    ledger = workspace.root / "runs" / RUN_ID / "sleeping" / "ledger.jsonl"

    def cpu_once(holds: Callable[[bytes], bool]) -> list[float]:
        while not (ledger.exists() and holds(ledger.read_bytes())):
            if run.poll() is not None:
                sys.exit(f"The run ended early: {run.communicate()[0]}")
            time.sleep(0.1)
        return [cpu_seconds(run.pid), cpu_seconds(scheduler)]

    try:
        before = cpu_once(lambda events: b'"job_started"' in events)
        after = cpu_once(lambda events: events.count(b'"raced"') >= cells)
        cpu_once(lambda events: events.count(b'"raced"') >= cells + workers)  # those that were under way
    finally:
        run.terminate()
        run.wait()
    return [end - start for start, end in zip(before, after, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--workers", type=int, default=64)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    workers, cells = arguments.workers, arguments.workers * arguments.rounds
    with trial() as workspace, cluster(workspace.root / "scheduler.json", workers) as (address, scheduler):
        add_sleeping_problem(workspace, arguments.seconds, workers, arguments.rounds)
        engine_cpu, scheduler_cpu = measure(workspace, address, scheduler, cells, workers)
        raced = workspace.events(RUN_ID, "raced")
        start, end = workspace.events(RUN_ID, "job_started")[0]["at"], raced[cells - 1]["at"]
        faults = len(workspace.events(RUN_ID, "job_faulted"))
    window = end - start
    busy = [event["cell"]["seconds_used"] - max(0, event["at"] - end) for event in raced]
    share = sum(seconds for seconds in busy if seconds > 0) / (workers * window)
    hosts = len({event["cell"]["host"] for event in raced})
    print(
        f"{cells} cells of {arguments.seconds:g} s on {hosts} workers in {window:.1f} s, with {faults} faults"
    )
    print(f"busy, meaning that a solver's clock is running: {share:.1%}")
    costs = {"loop run": engine_cpu, "scheduler": scheduler_cpu, "both in one": engine_cpu + scheduler_cpu}
    for name, seconds in costs.items():
        saturation = arguments.seconds * cells / seconds
        print(
            f"{name}: {1000 * seconds / cells:.1f} ms of CPU a cell; saturates at {saturation:,.0f} workers"
        )
    sys.exit(share < TARGET_SHARE)


if __name__ == "__main__":
    main()
