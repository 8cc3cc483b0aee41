"""Benchmark the cvrp challenger beside PyVRP, one pinned process per cell, every solution verified.

    python scripts/bench/cvrp.py --data DIR [short] [long] [all] [large]

DIR holds the CVRPLIB X .vrp files. Imports and compiling happen before the clock starts; building a
solver's own data happens after. Exits 1 if a target is missed or a cell gives no answer.
"""

import argparse
import importlib
import math
import multiprocessing
import os
import platform
import resource
import statistics
import sys
import tempfile
import time
import tomllib
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass, replace
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from queue import Queue
from typing import Any

import numpy as np
from bench_tools import PROBLEMS, read_records

from nightloop.problem.code import import_from_folder

FOLDER = PROBLEMS / "cvrp"
CHALLENGER, PYVRP, START = "discovered", "pyvrp", "start"
PYVRP_MARGIN = 0.1  # seconds that PyVRP gets to finish its last iteration and answer

problem = import_from_folder(FOLDER)
Solve = Callable[[dict[str, Any], float, int], Iterator[list[list[int]]]]


@dataclass(frozen=True)
class Row:
    instances: list[str]
    seconds: float
    seeds: int
    solvers: tuple[str, ...]


@dataclass(frozen=True)
class Cell:
    solver: str
    name: str
    instance: dict[str, Any]
    seconds: float
    seed: int


@dataclass(frozen=True)
class Result:
    value: float  # infinite if no answer came in time
    peak_mb: float


def solve_with_pyvrp(instance: dict[str, Any], seconds: float, seed: int) -> Iterator[list[list[int]]]:
    """PyVRP with its default settings and an unlimited fleet."""
    import pyvrp

    deadline = time.monotonic() + seconds - PYVRP_MARGIN
    points, demands = instance["coordinates"], instance["demands"].tolist()
    matrix = np.floor(np.linalg.norm(points[:, None] - points, axis=2) + 0.5).astype(np.int64)
    data = pyvrp.ProblemData(
        locations=[pyvrp.Location(x, y) for x, y in points],
        clients=[pyvrp.Client(node, delivery=[demands[node]]) for node in range(1, len(demands))],
        depots=[pyvrp.Depot(0)],
        vehicle_types=[pyvrp.VehicleType(len(demands) - 1, capacity=[instance["capacity"]])],
        distance_matrices=[matrix],
        duration_matrices=[np.zeros_like(matrix)],
    )
    best = pyvrp.solve(data, lambda _: time.monotonic() > deadline, seed=seed, collect_stats=False).best
    if best.is_feasible():
        yield [[stop.idx + 1 for stop in route if stop.is_client()] for route in best.routes()]


def warmed_up(solver: str) -> Solve:
    if solver == PYVRP:
        importlib.import_module("pyvrp")
        return solve_with_pyvrp
    sys.path[:0] = [str(FOLDER / "challengers"), str(FOLDER)]
    module = importlib.import_module("solver" if solver == START else solver)
    if hasattr(module, "warm_up"):
        module.warm_up()
    solve: Solve = module.solve
    return solve


def run_cell(cell: Cell, core: int) -> Result:
    """Runs in a process of its own."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {core})
    sys.stdout = sys.stderr  # A solver's counters would break up the table.
    solve = warmed_up(cell.solver)
    deadline = time.monotonic() + cell.seconds
    answers = [a for a in solve(cell.instance, cell.seconds, cell.seed) if time.monotonic() <= deadline]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    values = [math.inf, *(problem.evaluate(cell.instance, answer) for answer in answers)]
    return Result(values[-1], peak)


def run_cells(cells: list[Cell], cores: list[int]) -> list[Result]:
    free: Queue[int] = Queue()
    for core in cores:
        free.put(core)

    def run(cell: Cell) -> Result:
        core = free.get()
        try:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                result = process.submit(run_cell, cell, core).result()
        finally:
            free.put(core)
        print(f"{cell.name} seed {cell.seed} {cell.solver}: {result.value:.0f}", file=sys.stderr)
        return result

    with ThreadPoolExecutor(len(cores)) as threads:
        return list(threads.map(run, cells))


def mean_gaps(row: Row, data: Path, cores: list[int]) -> dict[str, float]:
    """Run a row and print its table. Returns each solver's mean gap, in percent."""
    instances = {name: problem.read_instance(data / f"{name}.vrp") for name in row.instances}
    cells = [
        Cell(solver, name, instance, row.seconds, seed)
        for name, instance in instances.items()
        for seed in range(1, row.seeds + 1)
        for solver in row.solvers
    ]
    records = read_records(FOLDER)
    gaps: dict[str, dict[str, list[float]]] = {name: {s: [] for s in row.solvers} for name in instances}
    for cell, result in zip(cells, run_cells(cells, cores), strict=True):
        gaps[cell.name][cell.solver].append(100 * (result.value / records[cell.name] - 1))
    table = {name: {s: statistics.fmean(gaps[name][s]) for s in row.solvers} for name in instances}
    means = {s: statistics.fmean(line[s] for line in table.values()) for s in row.solvers}
    print(f"| Gap to the best known | {' | '.join(row.solvers)} |\n|---{'|---' * len(row.solvers)}|")
    for name, line in (table | {"Mean": means}).items():
        print(f"| {name} | {' | '.join(f'{gap:.3f}%' for gap in line.values())} |")
    return means


def report_gaps(kind: str, row: Row, data: Path, cores: list[int]) -> bool:
    means = mean_gaps(row, data, cores)
    ours = means[CHALLENGER]
    if not all(map(math.isfinite, means.values())):
        return verdict("every cell answers in time", met=False)
    if kind == "long":
        return verdict(f"{ours:.3f}%, target at most 0.20%", met=ours <= 0.20)
    if kind == "short":
        share = ours / means[PYVRP]
        return verdict(
            f"{ours:.3f}% is {share:.3f} times PyVRP's gap, target at most 0.18", met=share <= 0.18
        )
    return verdict(f"{ours:.3f}%, target below PyVRP's {means[PYVRP]:.3f}%", met=ours < means[PYVRP])


def report_large(row: Row, customers: int, cores: list[int]) -> bool:
    """A generated instance has no record, so the yardstick is the starting solver."""
    instance = problem.build(
        problem.Recipe(customers, "central", "mixed", "1-100", 15), np.random.default_rng(0)
    )
    cells = [Cell(solver, f"mixed-{customers}", instance, row.seconds, 1) for solver in row.solvers]
    results = dict(zip(row.solvers, run_cells(cells, cores), strict=True))
    print(f"| {customers} customers | Cost | Peak memory |\n|---|---|---|")
    for solver, result in results.items():
        print(f"| {solver} | {result.value:.0f} | {result.peak_mb:.0f} MB |")
    ours = results[CHALLENGER]
    met = ours.value < results[START].value < math.inf and ours.peak_mb <= 2048
    return verdict("better than savings with local search, within 2 GB", met=met)


def verdict(text: str, *, met: bool) -> bool:
    print(f"\n{'Met' if met else 'MISSED'}: {text}", flush=True)
    return met


def chosen_rows(options: argparse.Namespace) -> dict[str, Row]:
    ten = tomllib.loads((FOLDER / "problem.toml").read_text(encoding="utf-8"))["public"]["development"]
    rows = {
        "short": Row(ten, 10, 3, (CHALLENGER, PYVRP)),
        "long": Row(ten, 120, 1, (CHALLENGER,)),
        "all": Row(list(read_records(FOLDER)), 5, 1, (CHALLENGER, PYVRP)),
        "large": Row([], 60, 1, (CHALLENGER, START)),
    }
    if unknown := set(options.rows) - set(rows):
        raise ValueError(f"unknown row {min(unknown)!r}; choose from {', '.join(rows)}")
    return {
        kind: replace(
            row,
            instances=row.instances[: options.instances],
            seconds=options.seconds or row.seconds,
            seeds=options.seeds or row.seeds,
            solvers=(*row.solvers, *options.beside),
        )
        for kind, row in rows.items()
        if kind in (options.rows or rows)
    }


def check_inputs(rows: dict[str, Row], data: Path | None) -> None:
    for row in rows.values():
        for name in row.instances:
            if data is None or not (data / f"{name}.vrp").is_file():
                raise ValueError(f"--data must name a folder that holds {name}.vrp")
        if PYVRP in row.solvers and not find_spec("pyvrp"):
            raise ValueError("PyVRP is missing: pip install -e '.[bench]'")


def argument_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    rows = "short: 10 s, 3 seeds; long: 120 s; all: 100 instances, 5 s; large: 60 s (default: every row)"
    parser.add_argument("rows", nargs="*", help=rows)
    parser.add_argument("--data", type=Path, help="the folder of X instances")
    parser.add_argument(
        "--beside", nargs="+", default=[], metavar="NAME", help="also run these, such as sisr"
    )
    parser.add_argument("--workers", type=int, help="cores to use (default: all)")
    parser.add_argument("--seconds", type=float, help="time per cell, in place of the row's")
    parser.add_argument("--seeds", type=int, help="seeds per instance, in place of the row's")
    parser.add_argument("--instances", type=int, help="use only a row's first few instances")
    parser.add_argument("--customers", type=int, default=10_000, help="the size of the large instance")
    return parser


def main() -> int:
    parser = argument_parser()
    options = parser.parse_args()
    try:
        rows = chosen_rows(options)
        check_inputs(rows, options.data)
    except ValueError as error:
        parser.error(str(error))
    available = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(os.cpu_count() or 1)
    cores = sorted(available)[: options.workers]
    peer = f", PyVRP {version('pyvrp')}" if find_spec("pyvrp") else ""
    print(f"{platform.platform()}, {len(cores)} workers, numba {version('numba')}{peer}")
    met = []
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(NUMBA_CACHE_DIR=cache, OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
        for kind, row in rows.items():
            print(f"\n{kind}: {row.seconds:g} s per cell, seeds: {row.seeds}\n", flush=True)
            if kind == "large":
                met.append(report_large(row, options.customers, cores))
            else:
                met.append(report_gaps(kind, row, options.data, cores))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
