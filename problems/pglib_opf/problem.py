"""AC optimal power flow: the cheapest generation that the network can carry."""

import math
import re
from pathlib import Path

import numpy as np

from . import matlab, matpower, verifier
from .network import Case, Instance, to_instance
from .synthetic import random_case

SOLUTION_SUFFIX = ".m"
GENERATED_SIZES = range(5, 501)
evaluate = verifier.evaluate


def load(target: str) -> Instance:
    match = re.fullmatch(r"grid(\d+)-(\d+)", target)
    if not match or int(match[1]) not in GENERATED_SIZES:
        raise ValueError(f"{target!r} is not a generated target: those are grid<5 to 500 buses>-<seed>")
    size, seed = int(match[1]), int(match[2])
    return to_instance(random_case(np.random.default_rng([size, seed]), size))


def generate(seed: int) -> Instance:
    rng = np.random.default_rng(seed)
    return to_instance(random_case(rng, int(rng.integers(20, 81))))


def describe(instance: Instance) -> str:
    case = Case.of(instance)
    idle = sum(int((~live).sum()) for live in (case.live_buses, case.live_gens, case.live_branches))
    buses, generators, branches = (len(instance[key]) for key in ("pd", "gen_bus", "from_bus"))
    drawing = (instance["pmin"] < 0) & (instance["pmax"] == 0)
    pumps = (drawing & ((instance["qmin"] == 0) != (instance["qmax"] == 0))).sum()
    convention = f"; no fixed power factor, as in PGLib, for generators that only draw power ({pumps})"
    return (
        f"{buses:,} buses, {generators:,} generators, {branches:,} branches"
        f"{f' ({idle:,} more parts out of service)' if idle else ''}, "
        f"{instance['pd'].sum() * case.base_mva:,.1f} MW of load; tolerance {verifier.TOLERANCE:g} per unit"
        f"{convention if pumps else ''}"
    )


def read_instance(path: Path, **options: str) -> Instance:
    if options:
        raise ValueError(f"MATPOWER cases take no options, got {', '.join(options)}")
    return to_instance(matpower.parse_case(matlab.read_text(Path(path))))


def read_solution(path: Path, instance: Instance) -> tuple[dict[str, list[float]], float | None]:
    return matpower.parse_solution(matlab.read_text(Path(path)), instance)


def write_solution(instance: Instance, solution: object, value: float) -> str:
    return matpower.render_solution(instance, verifier.to_point(instance, solution), value)


def release_check(instance: Instance, solution: object, value: float) -> None:
    """The file that would be published, in megawatts and degrees, must itself be feasible at that cost."""
    written, _ = matpower.parse_solution(write_solution(instance, solution, value), instance)
    reached = evaluate(instance, written)
    if not math.isclose(reached, value, rel_tol=1e-12, abs_tol=1e-9):
        raise ValueError(f"the solution file costs {reached}, not the claimed {value}")


def parse_records(text: str) -> dict[str, float]:
    """The AC column of the tables in PGLib's BASELINE.md. A solve that failed has no number there."""
    records = {}
    column = None
    for line in text.splitlines():
        cells = [cell.strip(" *") for cell in line.replace("\\", "").strip(" |").split("|")]
        if "AC ($/h)" in cells:
            column = cells.index("AC ($/h)")
        elif column and len(cells) > column and re.fullmatch(r"\d\.\d+e[+-]\d\d", cells[column]):
            records[cells[0]] = float(cells[column])
    if not records:
        raise ValueError("the text has no table with an 'AC ($/h)' column, so it is not PGLib's BASELINE.md")
    return records
