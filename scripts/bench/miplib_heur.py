"""The mean primal gap of the miplib_heur challenger and of plain HiGHS, on the 20 hard MIPLIB instances."""

import argparse
import copy
import statistics
import sys
import time
import tomllib
from dataclasses import dataclass
from pathlib import Path

from bench_tools import PROBLEMS, add_cores_option, find_files, pinned_pool, read_records

from nightloop.problem.code import import_from_folder

FOLDER = PROBLEMS / "miplib_heur"
SOLVERS = {"challenger": "challengers.adaptive_lns", "HiGHS": "baseline"}


@dataclass(frozen=True)
class Cell:
    solver: str
    file: Path
    seconds: float
    seed: int


def run(cell: Cell) -> float | None:
    """The verified value of the last answer that came in time. An infeasible one stops the benchmark."""
    problem, solver = import_from_folder(FOLDER), import_from_folder(FOLDER, SOLVERS[cell.solver])
    instance = problem.read_instance(cell.file)
    last, deadline = None, time.monotonic() + cell.seconds
    for answer in solver.solve(copy.deepcopy(instance), cell.seconds, cell.seed):
        if time.monotonic() <= deadline:
            last = answer.tolist()
    return None if last is None else float(problem.evaluate(instance, last))


def primal_gap(value: float | None, record: float) -> float:
    """Berthold's primal gap: from 0 at the record to 1 for no answer."""
    if value is None or value * record < 0:
        return 1.0
    return 0.0 if value <= record else (value - record) / max(abs(value), abs(record))


def arguments() -> argparse.Namespace:
    public = tomllib.loads((FOLDER / "problem.toml").read_text(encoding="utf-8"))["public"]
    hard = ",".join(sorted(public["development"] + public["confirmation"]))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the .mps.gz files' folder, or one above it")
    parser.add_argument("--targets", default=hard, help="names, separated by commas")
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--seeds", type=int, default=1)
    add_cores_option(parser)
    return parser.parse_args()


def main() -> int:
    args = arguments()
    records = read_records(FOLDER)
    files = find_files(args.data, args.targets, ".mps.gz", records)
    gaps: dict[str, list[float]] = {solver: [] for solver in SOLVERS}
    print("| Instance | Seed | Record | Challenger | Gap | HiGHS | Gap |\n|---|---|---|---|---|---|---|")
    with pinned_pool(args.cores) as pool:
        rows = [(target, seed) for target in files for seed in range(args.seeds)]
        cells = [
            Cell(solver, files[target], args.seconds, seed) for target, seed in rows for solver in SOLVERS
        ]
        values = pool.map(run, cells)
        for target, seed in rows:
            line = f"| {target} | {seed} | {records[target]:.8g} |"
            for solver in SOLVERS:
                value = next(values)
                gaps[solver].append(primal_gap(value, records[target]))
                line += f" {'none' if value is None else format(value, '.8g')} | {gaps[solver][-1]:.2%} |"
            print(line, flush=True)

    challenger, highs = (statistics.fmean(gaps[solver]) for solver in SOLVERS)
    print(f"\nMean primal gap at {args.seconds:g} s: challenger {challenger:.2%}, HiGHS {highs:.2%}")
    return 0 if challenger < highs else 1


if __name__ == "__main__":
    sys.exit(main())
