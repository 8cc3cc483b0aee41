"""A primal heuristic for mixed-integer programs: the best feasible point within the time."""

import math
from pathlib import Path

import numpy as np

from . import mps, sol, verifier
from .families import FAMILIES
from .model import Instance
from .textfile import number, read_lines

SOLUTION_SUFFIX = ".sol"
evaluate = verifier.evaluate


def load(target: str) -> Instance:
    family, _, seed = target.partition("-")
    if family not in FAMILIES or not seed.isdecimal():
        raise ValueError(f"{target!r} is not a generated target: those are {'-N, '.join(FAMILIES)}-N")
    return FAMILIES[family](np.random.default_rng(int(seed)))


def generate(seed: int) -> Instance:
    rng = np.random.default_rng(seed)
    return list(FAMILIES.values())[rng.integers(len(FAMILIES))](rng)


def display_value(instance: Instance, value: float) -> float:
    """The value in the file's own sense: `evaluate` negates an objective that is to be maximised."""
    return 0.0 - value if instance["maximise"] else value


def describe(instance: Instance) -> str:
    return (
        f"{'maximise' if instance['maximise'] else 'minimise'} over {len(instance['cost']):,} columns "
        f"({instance['integer'].sum():,} integer), {len(instance['row_lower']):,} constraints, "
        f"{np.count_nonzero(instance['value']):,} nonzeros; tolerance {verifier.TOLERANCE:g}"
    )


def read_instance(path: Path, **options: str) -> Instance:
    if options:
        raise ValueError(f"MPS files take no options, got {', '.join(options)}")
    return mps.parse(read_lines(Path(path)))


def read_solution(path: Path, instance: Instance) -> tuple[list[float], float | None]:
    return sol.parse(read_lines(Path(path)), instance["column_names"])


def write_solution(instance: Instance, solution: object, value: float) -> str:
    point = verifier.rounded_point(instance, solution)
    return sol.render(instance["column_names"], point.tolist(), display_value(instance, value))


def release_check(instance: Instance, solution: object, value: float) -> None:
    """The file that would be published must itself be feasible and reach the claimed value."""
    written, _ = sol.parse(write_solution(instance, solution, value).split("\n"), instance["column_names"])
    reached = evaluate(instance, written)
    if reached != value:
        shown, claimed = display_value(instance, reached), display_value(instance, value)
        raise ValueError(f"the solution file reaches {shown}, not the claimed {claimed}")


def parse_records(text: str) -> dict[str, float]:
    """The optimal and best-known values in a MIPLIB `.solu` file."""
    records = {}
    for line_number, line in enumerate(text.splitlines(), 1):
        fields = line.split()
        if fields[:1] not in (["=opt="], ["=best="]):
            continue
        try:
            if len(fields) != 3 or math.isinf(number(fields[2])):
                raise ValueError(f"expected a name and a finite value, got {line[:60]!r}")
        except ValueError as error:
            raise ValueError(f"line {line_number}: {error}") from None
        records[fields[1]] = number(fields[2])
    if not records:
        raise ValueError("the text has no =opt= or =best= line, so it is not a .solu file")
    return records
