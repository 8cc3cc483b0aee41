"""The pglib_opf challenger and starting solver against PGLib's reference values."""

import argparse
import copy
import csv
import multiprocessing
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from nightloop.problem.code import import_from_folder

FOLDER = Path(__file__).resolve().parent.parent / "problems" / "pglib_opf"
SOLVERS = ("challengers.interior_point", "solver")


@dataclass(frozen=True)
class Cell:
    solver: str
    file: Path
    seconds: float
    seed: int


@dataclass(frozen=True)
class Result:
    value: float
    violation: float
    first_answer: float


def pin(cores: "multiprocessing.Queue[int]") -> None:
    os.sched_setaffinity(0, {cores.get()})


def run(cell: Cell) -> Result | None:
    """The last answer that came in time, verified. An infeasible one stops the benchmark."""
    problem, solver = import_from_folder(FOLDER), import_from_folder(FOLDER, cell.solver)
    instance = problem.read_instance(cell.file)
    solver.warm_up()
    began = time.monotonic()
    answers = [
        (arrival, {key: values.tolist() for key, values in answer.items()})
        for answer in solver.solve(copy.deepcopy(instance), cell.seconds, cell.seed)
        if (arrival := time.monotonic() - began) <= cell.seconds
    ]
    if not answers:
        return None
    last = answers[-1][1]
    limits = problem.verifier.limits(instance, problem.verifier.to_point(instance, last))
    return Result(
        problem.evaluate(instance, last), max(limit.excess.max() for limit in limits), answers[0][0]
    )


def arguments(targets: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the .m files' folder, or one above it")
    parser.add_argument("--targets", default=",".join(targets), help="names, separated by commas")
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cores", type=int, help="how many cores to use (default: all)")
    return parser.parse_args()


def main() -> int:
    with (FOLDER / "records.csv").open(encoding="utf-8") as table:
        records = {row["target"]: float(row["value"]) for row in csv.DictReader(table)}
    args = arguments(list(records))
    files = {}
    for target in args.targets.split(","):
        file = next(args.data.rglob(f"{target}.m"), None)
        if file is None or target not in records:
            sys.exit(f"{target} needs a record, and {target}.m under {args.data}")
        files[target] = file

    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    context = multiprocessing.get_context("spawn")
    cores, free_cores = sorted(os.sched_getaffinity(0))[: args.cores], context.Queue()
    for core in cores:
        free_cores.put(core)
    print("| Case | Reference | Challenger | Largest violation | First answer | Starting solver |")
    print("|---|---|---|---|---|---|")
    reached = 0
    with ProcessPoolExecutor(len(cores), context, pin, (free_cores,)) as pool:
        cells = [Cell(solver, file, args.seconds, args.seed) for file in files.values() for solver in SOLVERS]
        results = pool.map(run, cells)
        for target in files:
            best, start = next(results), next(results)
            reached += best is not None and float(f"{best.value:.4e}") <= records[target]
            ours = (
                f"{best.value:.8g} | {best.violation:.1e} | {best.first_answer:.2f} s" if best else "none | |"
            )
            print(
                f"| {target} | {records[target]:g} | {ours} | {f'{start.value:.8g}' if start else 'none'} |"
            )
    print(f"\nThe challenger reaches the reference, to its five digits, on {reached} of {len(files)} cases")
    return 0 if reached == len(files) else 1


if __name__ == "__main__":
    sys.exit(main())
