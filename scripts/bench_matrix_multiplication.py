"""Run the matrix-multiplication challenger against its goals. Exits 1 if one is missed.

Each row runs in a process pinned to its own core, compiled before the clock starts. Every answer is verified.
"""

import argparse
import csv
import math
import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from nightloop.problem.code import import_from_folder

FOLDER = Path(__file__).resolve().parent.parent / "problems" / "matrix_multiplication"


@dataclass(frozen=True)
class Row:
    target: str
    seconds: float
    record: float
    goal: float


@dataclass(frozen=True)
class Result:
    value: float = math.inf
    reached_at: float | None = None


def rows() -> list[Row]:
    with (FOLDER / "records.csv").open(encoding="utf-8") as file:
        records = {row["target"]: float(row["value"]) for row in csv.DictReader(file)}
    goals = {"2x2x2": 7, "3x3x3": 23, "4x4x4": 49}
    return [Row(target, 60, records[target], goal) for target, goal in goals.items()]


def prepare(cores: "multiprocessing.Queue[int]", scratch: str) -> None:
    # A private compile cache: numba ties a cached function to its module's name, which changes every time.
    os.environ.update(NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=scratch), OPENBLAS_NUM_THREADS="1")
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {cores.get()})


def run(row: Row, seed: int, full_time: bool) -> Result:
    problem = import_from_folder(FOLDER)
    solver = import_from_folder(FOLDER / "challengers", "flip_graph")
    solver.warm_up()
    instance, result, start = problem.load(row.target), Result(), time.monotonic()
    for scheme in solver.solve(instance, row.seconds, seed):
        elapsed = time.monotonic() - start
        if elapsed > row.seconds:
            break
        value = problem.evaluate(instance, {name: factor.tolist() for name, factor in scheme.items()})
        result = Result(value, result.reached_at or (elapsed if value <= row.goal else None))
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
    print("| Size, over the integers | Limit | Goal | Rank | Record | Goal reached |\n" + "|---" * 6 + "|")
    missed = False
    with (
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(options.cores, context, prepare, (cores, scratch)) as pool,
    ):
        results = pool.map(partial(run, seed=options.seed, full_time=options.full_time), chosen)
        for row, result in zip(chosen, results, strict=True):
            missed |= result.reached_at is None
            reached = "missed" if result.reached_at is None else f"{result.reached_at:.2f} s"
            cells = [
                row.target,
                f"{row.seconds} s",
                row.goal,
                f"{result.value:g}",
                f"{row.record:g}",
                reached,
            ]
            print("|", " | ".join(map(str, cells)), "|", flush=True)
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
