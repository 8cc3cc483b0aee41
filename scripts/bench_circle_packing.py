"""Run the circle-packing challenger against its goals. Exits 1 if one is missed.

Each row runs in a process pinned to its own core, compiled before the clock starts. Every answer is verified.
"""

import argparse
import csv
import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from nightloop.problem.code import import_from_folder

FOLDER = Path(__file__).resolve().parent.parent / "problems" / "circle_packing"


@dataclass(frozen=True)
class Row:
    target: str
    seconds: float
    record: float
    goal: float


@dataclass(frozen=True)
class Result:
    value: float = 0.0
    reached_at: float | None = None


def rows() -> list[Row]:
    with (FOLDER / "records.csv").open(encoding="utf-8") as file:
        records = {row["target"]: float(row["value"]) for row in csv.DictReader(file)}
    return [
        Row("26", 60, records["26"], 2.635983),
        Row("32", 120, records["32"], 2.937945),  # AlphaEvolve's value, rounded up
        *(Row(str(n), 120, records[str(n)], 0.998 * records[str(n)]) for n in range(101, 115)),
    ]


def prepare(cores: "multiprocessing.Queue[int]", scratch: str) -> None:
    # A private compile cache: numba ties a cached function to its module's name, which changes every time.
    os.environ.update(NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=scratch), OPENBLAS_NUM_THREADS="1")
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {cores.get()})


def run(row: Row, seed: int, full_time: bool) -> Result:
    problem = import_from_folder(FOLDER)
    solver = import_from_folder(FOLDER / "challengers", "basin_hopping")
    solver.warm_up()
    instance, result, start = problem.load(row.target), Result(), time.monotonic()
    for packing in solver.solve(instance, row.seconds, seed):
        elapsed = time.monotonic() - start
        if elapsed > row.seconds:
            break
        value = problem.evaluate(instance, packing.tolist())
        result = Result(value, result.reached_at or (elapsed if value >= row.goal else None))
        if result.reached_at and not full_time:
            break
    return result


def main() -> int:
    available = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else [0]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--targets", nargs="+", choices=[row.target for row in rows()])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cores", type=int, default=len(available), choices=range(1, len(available) + 1))
    parser.add_argument("--full-time", action="store_true", help="go on after a row has reached its goal")
    options = parser.parse_args()
    chosen = [row for row in rows() if not options.targets or row.target in options.targets]

    context = multiprocessing.get_context("spawn")
    cores = context.Queue()
    for core in available:
        cores.put(core)
    print("| N | Limit | Goal | Value | Record | Below the record | Goal reached |\n" + "|---" * 7 + "|")
    missed = False
    with (
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(options.cores, context, prepare, (cores, scratch)) as pool,
    ):
        results = pool.map(partial(run, seed=options.seed, full_time=options.full_time), chosen)
        for row, result in zip(chosen, results, strict=True):
            missed |= result.reached_at is None
            reached = "missed" if result.reached_at is None else f"{result.reached_at:.2f} s"
            print(
                f"| {row.target} | {row.seconds} s | {row.goal:.6f} | {result.value:.9f} | {row.record:.9f} "
                f"| {1 - result.value / row.record:z.4%} | {reached} |",
                flush=True,
            )
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
