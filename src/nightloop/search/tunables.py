"""Reads and rewrites a solver's `NAME = literal  # tune: low..high [log]` constants, in any language."""

import codecs
import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from nightloop.problem.solver import ENTRY, Solver
from nightloop.search.proposal import BadProposal
from nightloop.search.quoting import one_line
from nightloop.search.tune_markers import Marker, markers_in

LARGEST = 1e18
_NUMBER = r"[-+]?(?:\d+(?:_\d+)*(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?"
_RANGE = re.compile(rf"\s*({_NUMBER})\s*\.\.\s*({_NUMBER})(\s+log)?\s*(?:[#(].*)?")


@dataclass(frozen=True)
class Tunable:
    name: str
    value: float
    low: float
    high: float
    log: bool
    integer: bool
    line: int
    span: tuple[int, int]
    """Where the literal is in its file, in bytes."""
    path: str = ENTRY

    def position(self, value: float) -> float:
        """Returns where a value lies in the range, from 0 to 1."""
        value = min(max(value, self.low), self.high)
        if self.log:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)

    def at(self, position: float) -> float:
        """Returns the value at a position, with few enough digits to read."""
        width = self.high - self.low
        value = self.low * (self.high / self.low) ** position if self.log else self.low + position * width
        digits = 2 - math.floor(math.log10(min(value, width) if self.log else width))
        return min(max(float(round(value, 0 if self.integer else digits)), self.low), self.high)

    def literal(self, value: float) -> str:
        return str(int(value)) if self.integer else repr(float(value))


def tunables(solver: Solver) -> list[Tunable]:
    """Returns the marked constants in source order. A malformed marker raises `BadProposal` with its line.

    Where several files mark the same name, each is called `path:NAME`.
    """
    marked = sorted(path for path, source in solver.files.items() if path == ENTRY or b"tune:" in source)
    found = [each for path in marked for each in _in_file(path, solver.files[path])]
    counts = Counter(each.name for each in found)
    return [
        replace(each, name=f"{each.path}:{each.name}") if counts[each.name] > 1 else each for each in found
    ]


def rewritten(solver: Solver, constants: Sequence[Tunable], literals: Mapping[str, str]) -> Solver:
    """Replaces the values of the named constants, and leaves every other byte as it is."""
    files = dict(solver.files)
    for constant in sorted(constants, key=lambda each: each.span, reverse=True):
        if constant.name in literals:
            source, (start, end) = files[constant.path], constant.span
            files[constant.path] = source[:start] + literals[constant.name].encode() + source[end:]
    return Solver(files)


def _in_file(path: str, source: bytes) -> list[Tunable]:
    text = source.removeprefix(codecs.BOM_UTF8)
    starts = list(accumulate(map(len, text.splitlines(keepends=True)), initial=len(source) - len(text)))
    found: dict[str, Tunable] = {}
    for marker in markers_in(path, text):
        try:
            tunable = _tunable(marker, path, starts[marker.line - 1])
            if found.setdefault(tunable.name, tunable) is not tunable:
                raise ValueError(f"{tunable.name} is marked twice")
        except ValueError as error:
            quoted = one_line(f"{'# ' if path.endswith('.py') else ''}tune:{marker.text}", 80)
            raise BadProposal("bad_marker", f"{path}, line {marker.line}: {quoted!r}: {error}.") from None
    return list(found.values())


def _tunable(marker: Marker, path: str, line_start: int) -> Tunable:
    bounds = _RANGE.fullmatch(marker.text)
    if not bounds:
        raise ValueError("write the range as `low..high` or `low..high log`")
    low, high, log = float(bounds[1]), float(bounds[2]), bool(bounds[3])
    if not -LARGEST <= low < high <= LARGEST:
        raise ValueError(f"the range must go from low to high, within {LARGEST:g} of zero")
    if log and low < 1 / LARGEST:
        raise ValueError("a log range must be above zero")
    if (number := marker.number) is None:
        raise ValueError("the marker must follow `NAME = number` on the same line")
    if abs(number.value) > LARGEST:
        raise ValueError(f"the value must be within {LARGEST:g} of zero")
    integer = isinstance(number.value, int) and "." not in bounds[1] + bounds[2] and low % 1 == high % 1 == 0
    if number.whole and not integer:
        raise ValueError(f"{number.name} is declared as a whole number, so its range needs whole numbers too")
    span = (line_start + number.span[0], line_start + number.span[1])
    return Tunable(number.name, float(number.value), low, high, log, integer, marker.line, span, path)
