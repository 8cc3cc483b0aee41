"""Solution files: MIPLIB's layout, which Gurobi and SCIP share, and the other solvers' own."""

import re

from .sol_layouts import Listing, finite, read_own_layout

STATED = re.compile(r"(?:=obj=|#\s*objective value\s*=|objective value:|objective)\s*(\S+)", re.IGNORECASE)
NOTES = ("#", "solution status:")


def parse(lines: list[str], names: list[str]) -> tuple[list[float], float | None]:
    """The value of each column, and the objective that the file states."""
    filled = [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]
    listing = Listing(names)
    if not read_own_layout(filled, listing):
        _read_pairs(filled, listing)
    return listing.point(), listing.stated


def _read_pairs(lines: list[tuple[int, str]], listing: Listing) -> None:
    # Gurobi's MIP start leaves out the continuous columns, whatever their values.
    listing.omits_zeros = not (lines and lines[0][1] == "# MIP start")
    for line_number, raw in lines:
        line = raw.partition("(obj:")[0].strip()
        name, *word = line.rsplit(maxsplit=1) or [""]
        line = " ".join(line.split())
        if name in listing.known and word:
            listing.add(line_number, name, word[0])
        elif match := STATED.fullmatch(line):
            listing.stated = finite(line_number, match[1])
        elif line.lower() == "=infeas=":
            cause = "the file says that the model is infeasible, and holds no solution"
            raise ValueError(f"line {line_number}: {cause}")
        elif line and not line.lower().startswith(NOTES):
            raise ValueError(
                f"line {line_number}: expected a column of the model and its value, got {line[:60]!r}"
            )
    if not listing.values and listing.stated is None:
        raise ValueError("the file holds no solution")


def render(names: list[str], values: list[float], objective: float) -> str:
    pairs = [
        ("=obj=", objective),
        *((name, value) for name, value in zip(names, values, strict=True) if value),
    ]
    return "".join(f"{name} {repr(float(value)).removesuffix('.0')}\n" for name, value in pairs)
