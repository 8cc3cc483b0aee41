"""Solution files: MIPLIB's, and the same layout as Gurobi, SCIP and HiGHS write it."""

import math
import re

from .textfile import number

STATED = re.compile(r"(?:=obj=|#\s*objective value\s*=|objective value:|objective)\s*(\S+)", re.IGNORECASE)
NOTES = ("#", "solution status:")
HIGHS_FIRST_LINE = "Model status"
HIGHS_COLUMNS, HIGHS_ROWS = re.compile(r"# Columns \d+"), re.compile(r"# Rows \d+")


def parse(lines: list[str], names: list[str]) -> tuple[list[float], float | None]:
    """The value of each column, zero where the file gives none, and the objective that it states."""
    known = set(names)
    values: dict[str, float] = {}
    stated, in_highs_header = None, False
    for line_number, raw in enumerate(lines, 1):
        line = raw.partition("(obj:")[0].strip()
        if HIGHS_ROWS.fullmatch(line):
            break
        in_highs_header = (in_highs_header or line == HIGHS_FIRST_LINE) and not HIGHS_COLUMNS.fullmatch(line)
        name, *word = line.rsplit(maxsplit=1) or [""]
        try:
            if name in values:
                raise ValueError(f"column {name} appears twice")
            if name in known and word and not in_highs_header:
                values[name] = _finite(word[0])
            elif match := STATED.fullmatch(line):
                stated = _finite(match[1])
            elif line.lower() == "=infeas=":
                raise ValueError("the file says that the model is infeasible, and holds no solution")
            elif line and not line.lower().startswith(NOTES) and not in_highs_header:
                raise ValueError(f"expected a column of the model and its value, got {line[:60]!r}")
        except ValueError as error:
            raise ValueError(f"line {line_number}: {error}") from None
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
