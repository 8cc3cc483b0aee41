"""Solution files: MIPLIB's, and the same layout as Gurobi, SCIP and HiGHS write it."""

import math
import re

from .textfile import number

STATED = re.compile(r"(?:=obj=|#\s*objective value\s*=|objective value:|objective)\s*(\S+)", re.IGNORECASE)
NOTE = re.compile(r"#|solution status:|model status$|feasible$|objective_bound ", re.IGNORECASE)
HIGHS_STATUS = "model status"
HIGHS_END_OF_COLUMNS = re.compile(r"# Rows \d+")


def parse(lines: list[str], names: list[str]) -> tuple[list[float], float | None]:
    """The value of each column, zero where the file gives none, and the objective that it states."""
    known = set(names)
    values: dict[str, float] = {}
    stated, previous = None, ""
    for line_number, raw in enumerate(lines, 1):
        line = raw.partition("(obj:")[0].strip()
        if HIGHS_END_OF_COLUMNS.fullmatch(line):
            break
        name, *word = line.rsplit(maxsplit=1) or [""]
        try:
            if name in values:
                raise ValueError(f"column {name} appears twice")
            if name in known and word:
                values[name] = _finite(word[0])
            elif match := STATED.fullmatch(line):
                stated = _finite(match[1])
            elif line.lower() == "=infeas=":
                raise ValueError("the file says that the model is infeasible, and holds no solution")
            elif line and not NOTE.match(line) and previous.lower() != HIGHS_STATUS:
                raise ValueError(f"expected a column of the model and its value, got {line[:60]!r}")
        except ValueError as error:
            raise ValueError(f"line {line_number}: {error}") from None
        previous = line or previous
    if not values and stated is None:
        raise ValueError("the file holds no solution")
    return [values.get(name, 0.0) for name in names], stated


def render(names: list[str], values: list[float], objective: float) -> str:
    pairs = [
        ("=obj=", objective),
        *((name, value) for name, value in zip(names, values, strict=True) if value),
    ]
    return "".join(f"{name} {repr(float(value)).removesuffix('.0')}\n" for name, value in pairs)


def _finite(word: str) -> float:
    value = number(word)
    if math.isinf(value):
        raise ValueError(f"{word[:40]!r} is not a finite number")
    return value
