"""The MPS reader, for free and fixed format."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from .model import INFINITE, Column, Instance, Row, to_instance
from .textfile import number

UNSUPPORTED = {
    **dict.fromkeys(["SOS", "SETS"], "special ordered sets"),
    **dict.fromkeys(["QUADOBJ", "QMATRIX", "QSECTION"], "quadratic objectives"),
    "QCMATRIX": "quadratic constraints",
    "CSECTION": "cone constraints",
    "INDICATORS": "indicator constraints",
    "GENCONS": "general constraints",
    "PWLOBJ": "piecewise-linear objectives",
}
HEADERS_WITH_ARGUMENT = {"OBJSENSE", "OBJSENS", "OBJNAME", "QSECTION", "QCMATRIX"}
SENSES = {"MAX": True, "MAXIMIZE": True, "MAXIMISE": True, "MIN": False, "MINIMIZE": False, "MINIMISE": False}
BOUNDS_WITH_VALUE = {"UP", "LO", "FX", "LI", "UI"}
BOUNDS = BOUNDS_WITH_VALUE | {"FR", "MI", "PL", "BV", "SC", "SI"}
FIXED_FIELDS = re.compile(r" (.{2}) (.{8})  (.{8})  (.{12})   (.{8})  (.{12})(?: .*)?")


class LineError(ValueError):
    def __init__(self, line: int, cause: object) -> None:
        super().__init__(f"line {line}: {cause}")
        self.line = line


def parse(lines: list[str]) -> Instance:
    """Free format reads every fixed file too, unless a name holds a space."""
    try:
        return _Reader().read(lines, str.split)
    except LineError as as_free:
        try:
            return _Reader().read(lines, _fixed_fields)
        except LineError as as_fixed:
            raise max(as_free, as_fixed, key=lambda error: error.line) from None


def _fixed_fields(line: str) -> list[str]:
    match = FIXED_FIELDS.fullmatch(line.ljust(61))
    return [field.strip() for field in match.groups() if field.strip()] if match else line.split()


def _finite(word: str) -> float:
    value = number(word)
    if abs(value) >= INFINITE:
        raise ValueError(f"{word[:40]} is too large for a coefficient")
    return value


def _limit(word: str) -> float:
    value = number(word)
    return value if abs(value) < INFINITE else math.copysign(math.inf, value)


@dataclass(slots=True)
class _DeclaredRow:
    kind: str
    index: int
    rhs: float | None = None
    range: float | None = None

    def limits(self) -> Row:
        rhs = self.rhs or 0.0
        if self.range is None or math.isinf(rhs):
            return Row(-math.inf if self.kind == "L" else rhs, math.inf if self.kind == "G" else rhs)
        if self.kind == "L" or (self.kind == "E" and self.range < 0):
            return Row(rhs - abs(self.range), rhs)
        return Row(rhs, rhs + abs(self.range))


class _Reader:
    def __init__(self) -> None:
        self.section = ""
        self.maximise = False
        self.objective = ""
        self.rows: dict[str, _DeclaredRow] = {}
        self.constraints: list[_DeclaredRow] = []
        self.columns: dict[str, Column] = {}
        self.in_integer_block = False
        self.costed: set[str] = set()
        self.bounded: set[str] = set()
        self.bounded_below: set[str] = set()
        self.set_names: dict[str, str] = {}
        self.handlers: dict[str, Callable[[list[str]], None]] = {
            **dict.fromkeys(["OBJSENSE", "OBJSENS"], self._sense),
            **dict.fromkeys(["ROWS", "LAZYCONS", "USERCUTS"], self._row),
            **dict.fromkeys(["RHS", "RANGES"], self._sides),
            "OBJNAME": self._objective_name,
            "COLUMNS": self._column,
            "BOUNDS": self._bound,
            "ENDATA": lambda fields: None,  # some libraries append notes
        }

    def read(self, lines: list[str], split: Callable[[str], list[str]]) -> Instance:
        last = 1
        for line_number, line in enumerate(lines, 1):
            if line.startswith("*SENSE:"):  # PuLP states the sense only in this comment
                self.maximise = line[7:].strip().upper().startswith("MAX")
            if line.lstrip()[:1] in ("", "*"):
                continue
            last = line_number
            try:
                self._line(line, split(line))
            except ValueError as error:
                raise LineError(line_number, error) from None
        if self.section != "ENDATA":
            raise LineError(last, "the file ends without ENDATA; it may be cut short")
        if not self.columns:
            raise LineError(last, "the model has no columns")
        return self._instance()

    def _line(self, line: str, fields: list[str]) -> None:
        keyword = fields[0].upper() if fields else ""
        is_header = len(fields) == 1 or (len(fields) == 2 and keyword in HEADERS_WITH_ARGUMENT)
        if keyword in UNSUPPORTED and (is_header or not line[0].isspace()):
            raise ValueError(f"{UNSUPPORTED[keyword]} (section {keyword}) are not supported")
        if self.section == "ENDATA" or not fields or (keyword == "NAME" and not self.rows):
            return
        if is_header and keyword in self.handlers:
            self.section = keyword
            if fields[1:]:
                self.handlers[keyword](fields[1:])
        elif not self.section or (is_header and not self.section.startswith("OBJ")):
            raise ValueError(f"{line.strip()[:40]!r} is not an MPS section")
        else:
            self.handlers[self.section](self._without_comment(fields) if "$" in line else fields)

    def _without_comment(self, fields: list[str]) -> list[str]:
        for place, field in enumerate(fields[2:], 2):
            if field[0] == "$" and field not in self.rows and field not in self.columns:
                return fields[:place]
        return fields

    def _sense(self, fields: list[str]) -> None:
        sense = " ".join(fields)
        if sense.upper() not in SENSES:
            raise ValueError(f"OBJSENSE is {sense[:40]!r}, not MIN or MAX")
        self.maximise = SENSES[sense.upper()]

    def _objective_name(self, fields: list[str]) -> None:
        if self.columns:
            raise ValueError("OBJNAME must come before COLUMNS")
        self.objective = fields[0]

    def _row(self, fields: list[str]) -> None:
        kind = fields[0].upper()
        if kind == "N" and len(fields) == 6:
            raise ValueError("several objectives with priorities are not supported")
        if len(fields) != 2 or kind not in ("N", "L", "G", "E"):
            raise ValueError(f"expected N, L, G or E and a row's name, got {' '.join(fields)[:60]!r}")
        if fields[1] in self.rows:
            raise ValueError(f"row {fields[1]} is declared twice")
        self.rows[fields[1]] = row = _DeclaredRow(kind, len(self.constraints))
        if kind == "N":
            self.objective = self.objective or fields[1]
        else:
            self.constraints.append(row)

    def _pairs(self, fields: list[str]) -> Iterator[tuple[str, _DeclaredRow, str]]:
        if not fields or len(fields) % 2:
            raise ValueError(f"expected pairs of a row and a number, got {' '.join(fields)[:60]!r}")
        for name, word in zip(fields[::2], fields[1::2], strict=True):
            if name not in self.rows:
                raise ValueError(f"row {name[:40]!r} is not declared in ROWS")
            yield name, self.rows[name], word

    def _column(self, fields: list[str]) -> None:
        if len(fields) > 2 and fields[-2].upper() == "'MARKER'":
            self._marker(fields[-1].upper())
            return
        name = fields[0]
        if name not in self.columns:
            self.columns[name] = Column(name, integer=self.in_integer_block)
        column = self.columns[name]
        for row_name, row, word in self._pairs(fields[1:]):
            value = _finite(word)
            if row.kind != "N" and row.index not in column.entries:
                column.entries[row.index] = value
            elif row.kind == "N" and row_name == self.objective and name not in self.costed:
                column.cost = value
                self.costed.add(name)
            elif row.kind != "N" or row_name == self.objective:
                raise ValueError(f"column {name} has two coefficients in row {row_name}")

    def _marker(self, marker: str) -> None:
        if marker.startswith("'SOS"):
            raise ValueError(f"special ordered sets (marker {marker}) are not supported")
        if marker not in ("'INTORG'", "'INTEND'"):
            raise ValueError(f"the marker is {marker[:40]}, not 'INTORG' or 'INTEND'")
        self.in_integer_block = marker == "'INTORG'"

    def _sides(self, fields: list[str]) -> None:
        named = len(fields) % 2
        for name, row, word in self._pairs(fields[named:]):
            if (row.rhs if self.section == "RHS" else row.range) is not None:
                raise ValueError(f"row {name} appears twice in {self.section}")
            if self.section == "RHS":
                row.rhs = _finite(word) if name == self.objective else _limit(word)
            else:
                row.range = _limit(word)
        if named:
            self._only_set(fields[0])

    def _only_set(self, name: str) -> None:
        first = self.set_names.setdefault(self.section, name)
        if name != first:
            raise ValueError(f"{self.section} holds two sets, {first} and {name}; keep the one that applies")

    def _bound(self, fields: list[str]) -> None:
        kind, rest = fields[0].upper(), fields[1:]
        if kind not in BOUNDS:
            raise ValueError(f"{fields[0][:40]!r} is not a bound type")
        if len(rest) == 3 or (len(rest) == 2 and kind not in BOUNDS_WITH_VALUE and rest[1] in self.columns):
            self._only_set(rest.pop(0))
        if len(rest) not in (1, 2) or (len(rest) == 1 and kind in BOUNDS_WITH_VALUE):
            raise ValueError(f"expected {kind}, a set, a column and a number, got {' '.join(fields)[:60]!r}")
        if rest[0] not in self.columns:
            raise ValueError(f"expected a column from COLUMNS and its bound, got {' '.join(rest)[:60]!r}")
        self._apply_bound(self.columns[rest[0]], kind, _limit(rest[1]) if rest[1:] else math.inf)

    def _apply_bound(self, column: Column, kind: str, value: float) -> None:
        lower = {"LO": value, "LI": value, "FX": value, "FR": -math.inf, "MI": -math.inf, "BV": 0.0}
        upper = dict.fromkeys(["UP", "UI", "FX", "SC", "SI"], value) | {
            "FR": math.inf,
            "PL": math.inf,
            "BV": 1.0,
        }
        column.lower = lower.get(kind, column.lower)
        column.upper = upper.get(kind, column.upper)
        column.integer |= kind in ("BV", "LI", "UI", "SI")
        column.semicontinuous |= kind in ("SC", "SI")
        self.bounded.add(column.name)
        if kind in lower:
            self.bounded_below.add(column.name)

    def _instance(self) -> Instance:
        for name, column in self.columns.items():
            if column.integer and name not in self.bounded:
                column.upper = 1.0
            if column.upper < 0 and name not in self.bounded_below:
                column.lower = -math.inf
        objective = self.rows.get(self.objective)
        if self.objective and (objective is None or objective.kind != "N"):
            raise ValueError(f"OBJNAME is {self.objective[:40]!r}, which is not a row of type N")
        offset = -objective.rhs if objective and objective.rhs else 0.0
        rows = [row.limits() for row in self.constraints]
        return to_instance(list(self.columns.values()), rows, self.maximise, offset)
