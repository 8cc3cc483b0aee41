"""Reads and rewrites a solver's `NAME = literal  # tune: low..high [log]` constants."""

import ast
import codecs
import io
import math
import re
import tokenize
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from nightloop.problem.solver import ENTRY, Solver
from nightloop.search.fingerprint import syntax_tree
from nightloop.search.proposal import BadProposal
from nightloop.search.quoting import one_line

LARGEST = 1e18
_NUMBER = r"[-+]?(?:\d+(?:_\d+)*(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?"
_MARKER = re.compile(r"#\s*tune:(.*)")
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
    """Where the literal is in its line, in bytes."""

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
    """Returns the marked constants in source order. A malformed marker raises `BadProposal` with its line."""
    source = solver.files.get(ENTRY, b"")
    assignments = {
        node.end_lineno: node
        for node in ast.walk(syntax_tree(source))
        if isinstance(node, ast.Assign | ast.AnnAssign)
    }
    found: dict[str, Tunable] = {}
    for line, text in _markers(source):
        try:
            tunable = _tunable(assignments.get(line), text, line)
            if found.setdefault(tunable.name, tunable) is not tunable:
                raise ValueError(f"{tunable.name} is marked twice")
        except ValueError as error:
            quoted = one_line(f"# tune:{text}", 80)
            raise BadProposal("bad_marker", f"{ENTRY}, line {line}: {quoted!r}: {error}.") from None
    return list(found.values())


def rewritten(solver: Solver, constants: Sequence[Tunable], literals: Mapping[str, str]) -> Solver:
    """Replaces the values of the named constants, and leaves every other byte as it is."""
    source = solver.files[ENTRY]
    mark = codecs.BOM_UTF8 if source.startswith(codecs.BOM_UTF8) else b""
    lines = source.removeprefix(mark).splitlines(keepends=True)
    for constant in constants:
        if constant.name in literals:
            old, (start, end) = lines[constant.line - 1], constant.span
            lines[constant.line - 1] = old[:start] + literals[constant.name].encode() + old[end:]
    return Solver({**solver.files, ENTRY: mark + b"".join(lines)})


def _markers(source: bytes) -> list[tuple[int, str]]:
    reader = io.BytesIO(b"\n".join([*source.splitlines(), b""]))
    try:
        comments = [token for token in tokenize.tokenize(reader.readline) if token.type == tokenize.COMMENT]
    except (tokenize.TokenError, SyntaxError, UnicodeError) as error:  # It can refuse what the parser took.
        raise BadProposal("syntax", f"{ENTRY} cannot be read: {one_line(str(error), 200)}") from None
    return [(token.start[0], marker[1]) for token in comments if (marker := _MARKER.search(token.string))]


def _tunable(node: ast.Assign | ast.AnnAssign | None, text: str, line: int) -> Tunable:
    bounds = _RANGE.fullmatch(text)
    if not bounds:
        raise ValueError("write the range as `low..high` or `low..high log`")
    low, high, log = float(bounds[1]), float(bounds[2]), bool(bounds[3])
    if not -LARGEST <= low < high <= LARGEST:
        raise ValueError(f"the range must go from low to high, within {LARGEST:g} of zero")
    if log and low < 1 / LARGEST:
        raise ValueError("a log range must be above zero")
    name, literal = _name_and_literal(node, line)
    value = ast.literal_eval(literal)
    if abs(value) > LARGEST:
        raise ValueError(f"the value must be within {LARGEST:g} of zero")
    integer = isinstance(value, int) and "." not in bounds[1] + bounds[2] and low % 1 == high % 1 == 0
    span = (literal.col_offset, literal.end_col_offset or 0)
    return Tunable(name, float(value), low, high, log, integer, line, span)


def _name_and_literal(node: ast.Assign | ast.AnnAssign | None, line: int) -> tuple[str, ast.expr]:
    match node:
        case (
            ast.Assign(targets=[ast.Name(id=name)], value=literal)
            | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as literal)
        ) if literal.lineno == line and _is_number(literal):
            return name, literal
    raise ValueError("the marker must follow `NAME = number` on the same line")


def _is_number(node: ast.expr) -> bool:
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub | ast.UAdd):
        node = node.operand
    return isinstance(node, ast.Constant) and type(node.value) in (int, float)
