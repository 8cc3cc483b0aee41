"""Running a challenger on named targets until it reaches a goal on each."""

import argparse
import math
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import orjson
from bench_tools import add_cores_option, pinned_pool

from nightloop.problem.code import import_from_folder


@dataclass(frozen=True)
class Challenger:
    folder: Path
    module: str
    maximises: bool


@dataclass(frozen=True)
class Row:
    target: str
    seconds: float
    record: float
    goal: float


@dataclass(frozen=True)
class Result:
    value: float = math.nan
    reached_at: float | None = None

    @property
    def reached(self) -> str:
        return "missed" if self.reached_at is None else f"{self.reached_at:.2f} s"


def parse_options(description: str, rows: list[Row]) -> argparse.Namespace:
    targets = [row.target for row in rows]
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--targets", nargs="+", choices=targets, default=targets)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--full-time", action="store_true", help="go on after a row has reached its goal")
    add_cores_option(parser)
    return parser.parse_args()


def results(
    challenger: Challenger, rows: list[Row], options: argparse.Namespace
) -> Iterator[tuple[Row, Result]]:
    chosen = [row for row in rows if row.target in options.targets]
    with pinned_pool(options.cores) as pool:
        yield from zip(
            chosen, pool.map(partial(_run, challenger, options.seed, options.full_time), chosen), strict=True
        )


def _run(challenger: Challenger, seed: int, full_time: bool, row: Row) -> Result:
    sys.stdout = sys.stderr  # This is a process of its own. A solver's counters would break up the table.
    problem = import_from_folder(challenger.folder)
    solver = import_from_folder(challenger.folder / "challengers", challenger.module)
    solver.warm_up()
    instance, result, start = problem.load(row.target), Result(), time.monotonic()
    for answer in solver.solve(instance, row.seconds, seed):
        elapsed = time.monotonic() - start
        if elapsed > row.seconds:
            break
        value = problem.evaluate(
            instance, orjson.loads(orjson.dumps(answer, default=lambda array: array.tolist()))
        )
        met = value >= row.goal if challenger.maximises else value <= row.goal
        result = Result(value, result.reached_at or (elapsed if met else None))
        if result.reached_at and not full_time:
            break
    return result
