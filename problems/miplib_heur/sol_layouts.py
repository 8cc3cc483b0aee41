"""The solution files of HiGHS, CPLEX, Gurobi, CBC and GLPK, where they are not plain names and values."""

import json
import math
import re
from itertools import takewhile
from xml.etree import ElementTree

from .textfile import number

Lines = list[tuple[int, str]]
"""The lines that are not blank, with their numbers."""

NO_SOLUTION = "the file holds no solution"
CBC_HEADER = r"(.*) - objective value\s+(\S+)"
GLPK_HEADER = r"s\s+(mip|bas|ipt)\s+\d+\s+(\d+)\s+(\w)\s+(?:\w\s+)?(\S+)"


class Listing:
    """The values that a file gives. A missing column is zero only if the layout leaves out zeros."""

    def __init__(self, names: list[str]) -> None:
        self.names, self.known = names, set(names)
        self.values: dict[str, float] = {}
        self.stated: float | None = None
        self.omits_zeros = False

    def add(self, line: int | None, name: str, word: str) -> None:
        if name not in self.known:
            raise _error(line, f"the model has no column {name[:60]!r}")
        if name in self.values:
            raise _error(line, f"column {name} appears twice")
        self.values[name] = finite(line, word)

    def point(self) -> list[float]:
        missing = next((name for name in self.names if name not in self.values), None)
        if missing is not None and not self.omits_zeros:
            raise ValueError(
                f"the file gives no value for column {missing}; it may be cut short, or be only a MIP start"
            )
        return [self.values.get(name, 0.0) for name in self.names]


def read_own_layout(lines: Lines, listing: Listing) -> bool:
    """Fill the listing if the file is in one of these layouts, and say whether it was."""
    opening = "\n".join(" ".join(line.split()) for _, line in lines[:12])
    for mark, read in (
        (r"Model status$", _highs),
        (r"Columns\nIndex\s+Status\b", _highs_table),
        (r"<(\?xml|\w+\s*/?>|CPLEX)", _cplex),
        (r'\{\s*"', _gurobi_json),
        (CBC_HEADER, _cbc),
        (r"name,solution$", _cbc_csv),
        (rf"(c\b.*\n)*{GLPK_HEADER}$", _glpk),
        (r"Problem:.*\nRows:", _glpk_table),
    ):
        if re.match(mark, opening, re.MULTILINE):
            read(lines, listing)
            return True
    return False


def finite(line: int | None, word: str) -> float:
    try:
        value = number(word)
    except ValueError as error:
        raise _error(line, str(error)) from None
    if math.isinf(value):
        raise _error(line, f"{word[:40]!r} is not a finite number")
    return value


def _highs(lines: Lines, listing: Listing) -> None:
    """A negative count marks the sparse form, in which each line ends with the column's index."""
    start, header = _find(lines, r"#\s+Columns\s+(-?\d+)(\s+sparse)?")
    count, listing.omits_zeros = abs(int(header[1])), header[1].startswith("-") or header[1] == "0"
    listing.stated = _stated(lines[:start], r"Objective\s+(\S+)")
    columns = list(
        takewhile(lambda each: not re.match(r"#\s+(Rows|Dual|Basis)\b", each[1]), lines[start + 1 :])
    )
    if len(columns) != count:
        raise _error(lines[start][0], f"{count} columns should follow, but {len(columns)} do")
    for line, text in columns:
        found = _fields(line, text, r"(.*\S)\s+(\S+)\s+\d+" if listing.omits_zeros else r"(.*\S)\s+(\S+)")
        listing.add(line, found[1], found[2])


def _highs_table(lines: Lines, listing: Listing) -> None:
    """The status and the dual value are blank for a MIP, and only a MIP has types."""
    end, _ = _find(lines, "Rows")
    listing.stated = _stated(lines[end:], r"Objective value:\s*(\S+)")
    kind = r"\S+\s+" if "Type" in lines[1][1].split() else ""
    for line, text in lines[2:end]:
        found = _fields(
            line, text, rf"\d+\s+(?:[A-Z]{{2}}\s+)?\S+\s+\S+\s+(\S+)\s+(?:[-\d]\S*\s+)?{kind}(\S.*)"
        )
        listing.add(line, found[2], found[1])


def _cplex(lines: Lines, listing: Listing) -> None:
    try:
        solutions = list(ElementTree.fromstring(_text(lines).lstrip()).iter("CPLEXSolution"))
    except ElementTree.ParseError as error:
        raise ValueError(f"the file is not whole XML: {error}") from None
    if len(solutions) != 1:
        raise ValueError(f"the file holds {len(solutions)} solutions in CPLEX's layout, and not one")
    for header in solutions[0].iter("header"):
        listing.omits_zeros = header.get("writeLevel") == "3"  # 2 and 4 leave out continuous columns
        if stated := header.get("objectiveValue"):
            listing.stated = finite(None, stated)
    for variable in solutions[0].iter("variable"):
        listing.add(None, variable.get("name", ""), variable.get("value", ""))


def _gurobi_json(lines: Lines, listing: Listing) -> None:
    try:
        document = json.loads(_text(lines))
        stated = document["SolutionInfo"]["ObjVal"]
        values = [(str(variable["VarName"]), str(variable["X"])) for variable in document["Vars"]]
    except (KeyError, TypeError, RecursionError):
        raise ValueError("expected Gurobi's JSON, with an ObjVal, and Vars with a VarName and an X") from None
    listing.omits_zeros, listing.stated = True, finite(None, str(stated))
    for name, word in values:
        listing.add(None, name, word)


def _cbc(lines: Lines, listing: Listing) -> None:
    """If the rows are listed, they come first, and the index starts again at the columns."""
    header = _fields(*lines[0], CBC_HEADER)
    if re.search("infeasible|unbounded|no integer solution", header[1], re.IGNORECASE):
        raise _error(lines[0][0], f"{NO_SOLUTION}: {header[1][:60]!r}")
    listing.omits_zeros, listing.stated = True, finite(lines[0][0], header[2])
    entries = []
    for line, text in lines[1:]:
        found = _fields(line, text, r"(?:\*\*\s*)?(\d+)\s+(.*\S)\s+(\S+)\s+\S+")
        entries.append((line, int(found[1]), found[2], found[3]))
    indices = [index for _, index, _, _ in entries]
    start = next((place for place in range(1, len(indices)) if indices[place] <= indices[place - 1]), 0)
    could_be_columns = any(name in listing.known for _, _, name, _ in entries[:start])
    if could_be_columns and len(entries) - start != len(listing.names):
        start = 0
    for line, _, name, word in entries[start:]:
        listing.add(line, name, word)


def _cbc_csv(lines: Lines, listing: Listing) -> None:
    for line, text in lines[1:]:
        name, _, word = text.rpartition(",")
        listing.add(line, name.strip(), word.strip())


def _glpk(lines: Lines, listing: Listing) -> None:
    """Columns have no names here, only their places in the model."""
    start, header = _find(lines, GLPK_HEADER)
    if header[3] not in "of":
        raise _error(lines[start][0], NO_SOLUTION)
    if int(header[2]) != len(listing.names):
        raise _error(
            lines[start][0], f"the file has {header[2]} columns, but the model has {len(listing.names)}"
        )
    listing.stated = finite(lines[start][0], header[4])
    pattern = {
        "mip": r"j\s+(\d+)\s+(\S+)",
        "bas": r"j\s+(\d+)\s+\w\s+(\S+)\s+\S+",
        "ipt": r"j\s+(\d+)\s+(\S+)\s+\S+",
    }
    names = {str(place): name for place, name in enumerate(listing.names, 1)}
    for line, text in lines[start + 1 :]:
        if text.startswith("j"):
            found = _fields(line, text, pattern[header[1]])
            listing.add(line, names.get(found[1], f"number {found[1]}"), found[2])


def _glpk_table(lines: Lines, listing: Listing) -> None:
    """A long name has a line to itself, and its values follow on the next."""
    _find(lines, r"Status:\s+(INTEGER\s+)?(OPTIMAL|NON-OPTIMAL|FEASIBLE)")
    listing.stated = _stated(lines, r"Objective:.*?(\S+)\s+\(M..imum\)")
    start, _ = _find(lines, r"No\.\s+Column name\b.*")
    rows = iter(lines[start + 2 :])
    for line, text in takewhile(lambda each: each[1][0].isdigit(), rows):
        whole = f"{text} {next(rows, (line, ''))[1]}" if len(text.split()) == 2 else text
        found = _fields(line, whole, r"\d+\s+(\S+)\s+(?:(?:\*|B|N[LUFS])\s+)?(\S+).*")
        listing.add(line, found[1], found[2])


def _find(lines: Lines, pattern: str) -> tuple[int, re.Match[str]]:
    for place, (_, text) in enumerate(lines):
        if match := re.fullmatch(pattern, text):
            return place, match
    raise ValueError(f"{NO_SOLUTION}, or is cut short")


def _stated(lines: Lines, pattern: str) -> float | None:
    return next(
        (finite(line, match[1]) for line, text in lines if (match := re.fullmatch(pattern, text))), None
    )


def _fields(line: int, text: str, pattern: str) -> re.Match[str]:
    if match := re.fullmatch(pattern, " ".join(text.split())):
        return match
    raise _error(line, f"expected a column of the model and its value, got {text[:60]!r}")


def _text(lines: Lines) -> str:
    return "\n".join(text for _, text in lines)


def _error(line: int | None, cause: str) -> ValueError:
    return ValueError(f"line {line}: {cause}" if line else cause)
