"""The pglib_opf challenger and starting solver against PGLib's reference values."""

import argparse
import copy
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from bench_tools import PROBLEMS, add_cores_option, find_files, pinned_pool, read_records

from nightloop.problem.code import import_from_folder

FOLDER = PROBLEMS / "pglib_opf"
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
    add_cores_option(parser)
    return parser.parse_args()


def main() -> int:
    records = read_records(FOLDER)
    args = arguments(list(records))
    files = find_files(args.data, args.targets, ".m", records)
    print("| Case | Reference | Challenger | Largest violation | First answer | Starting solver |")
    print("|---|---|---|---|---|---|")
    reached = 0
    with pinned_pool(args.cores) as pool:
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
