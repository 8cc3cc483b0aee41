"""Finding the named constants in a solver's files, and giving them other values.

In Python a constant is `NAME = literal` at module level. In other languages it is a `#define`, `const`,
`constexpr` or `final` line whose value is a number, a boolean or a string. Whatever has a `tune:` marker is
a constant too.
"""

import ast
import codecs
import json
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate

from nightloop.authors.lab.contract import ToolError
from nightloop.config.tables import did_you_mean
from nightloop.problem.solver import Solver
from nightloop.search.proposal import BadProposal
from nightloop.search.quoting import one_line
from nightloop.search.tunables import tunables
from nightloop.search.tune_markers import WHOLE_NUMBER_TYPE

MAX_LISTED = 40

_DECLARATION = re.compile(
    rb"""^[ \t]*(?:\#[ \t]*define[ \t]+(?P<macro>\w+)[ \t]+
        |(?:[\w()]+[ \t]+){0,3}(?:const|constexpr|final)[ \t]+(?:[\w:*]+[ \t]+){0,4}?\*?(?P<name>\w+)
         (?:[ \t]*:[ \t]*[\w&]+|[ \t]+(?:u?int|float)\d*)?[ \t]*=[ \t]*)
    \(?(?P<literal>true|false|"[^"\\\n]*"|[-+]?(?:0[xX][\da-fA-F]+|(?:\d[\d_']*(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?))
    (?P<suffix>[fFuUlL]{0,3}|_?[iuf](?:\d+|size))\)?[ \t]*(?:;|//|/\*|\r?$)""",
    re.MULTILINE | re.VERBOSE,
)


@dataclass(frozen=True, eq=False)
class Constant:
    name: str
    value: object
    path: str
    span: tuple[int, int]
    """Where the literal is in its file, in bytes."""
    whole: bool = False
    """Whether its declared type would cut a fraction off."""

    def literal(self, value: object) -> str:
        """Write a value as source, in the present value's type, on which compiled code depends."""
        present = self.value
        if isinstance(present, bool) and value in (0, 1):
            value = bool(value)
        elif type(present) in (int, float) and isinstance(value, int | float) and not isinstance(value, bool):
            if self.whole and value % 1:
                raise ToolError(f"{self.name} is declared as a whole number, so it cannot be {value}.")
            value = int(value) if isinstance(present, int) and not value % 1 else float(value)
        elif isinstance(present, tuple) and isinstance(value, list):
            value = tuple(value)
        elif type(value) is not type(present) and not (self._is_python and None in (value, present)):
            now, asked = one_line(repr(present), 60), one_line(json.dumps(value), 60)
            raise ToolError(
                f"{self.name} is {now} now, so it cannot be {asked}. Give values of the same kind."
            )
        return repr(value) if self._is_python else json.dumps(value)

    @property
    def _is_python(self) -> bool:
        return self.path.endswith(".py")


def constants_in(solver: Solver) -> list[Constant]:
    found: list[Constant] = []
    for path, source in solver.files.items():
        found += (
            _python_constants(path, source) if path.endswith(".py") else _declared_constants(path, source)
        )
    places = {(each.path, each.span) for each in found}
    return found + [each for each in _marked_constants(solver) if (each.path, each.span) not in places]


def named(constants: list[Constant], name: str) -> Constant:
    """Find a constant by `NAME` or by `path:NAME`."""
    matching = [each for each in constants if name in (each.name, f"{each.path}:{each.name}")]
    if len(matching) == 1:
        return matching[0]
    places = list(dict.fromkeys(f"{each.path}:{each.name}" for each in matching))
    if len(places) > 1:
        raise ToolError(f"Several files set {name}. Name one of: {', '.join(places[:MAX_LISTED])}.")
    if matching:
        raise ToolError(f"{places[0]} is set more than once. Edit the draft so that it is set once.")
    names, name = list(dict.fromkeys(each.name for each in constants)), one_line(name, 60)
    raise ToolError(
        f"The draft has no constant {name!r}.{did_you_mean(name, names)} "
        f"It has: {', '.join(names[:MAX_LISTED]) or 'none'}. "
        "To make one, put `NAME = literal` at module level, or use a `#define` or `const` line."
    )


def with_literals(solver: Solver, literals: Mapping[Constant, str]) -> Solver:
    """Replace these constants' values, and leave every other byte as it is."""
    files = dict(solver.files)
    for constant in sorted(literals, key=lambda each: each.span, reverse=True):
        source, (start, end) = files[constant.path], constant.span
        files[constant.path] = source[:start] + literals[constant].encode() + source[end:]
    return Solver(files)


def _marked_constants(solver: Solver) -> Iterator[Constant]:
    with suppress(BadProposal):
        for each in tunables(solver):
            value = int(each.value) if each.integer else each.value
            yield Constant(each.name.rpartition(":")[2], value, each.path, each.span, each.integer)


def _python_constants(path: str, source: bytes) -> Iterator[Constant]:
    text = source.removeprefix(codecs.BOM_UTF8)
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse(text.decode()).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return  # A repository may hold files that are not for this Python.
    starts = list(accumulate(map(len, text.splitlines(keepends=True)), initial=len(source) - len(text)))
    for statement in statements:
        match statement:
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=node)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as node)
            ):
                start = starts[node.lineno - 1] + node.col_offset
                end = starts[(node.end_lineno or node.lineno) - 1] + (node.end_col_offset or 0)
                with suppress(ValueError, TypeError, OverflowError, RecursionError):  # it is not a literal
                    yield Constant(name, ast.literal_eval(node), path, (start, end))


def _declared_constants(path: str, source: bytes) -> Iterator[Constant]:
    for found in _DECLARATION.finditer(source):
        with suppress(ValueError):
            value = _declared_value(found["literal"].decode())
            whole = isinstance(value, int) and bool(WHOLE_NUMBER_TYPE.search(found[0]))
            yield Constant(
                (found["macro"] or found["name"]).decode(), value, path, found.span("literal"), whole
            )


def _declared_value(text: str) -> object:
    if text in ("true", "false") or text.startswith('"'):
        return json.loads(text)
    digits = text.replace("'", "")
    is_fraction = "x" not in digits.lower() and re.search("[.eE]", digits)
    return float(digits) if is_fraction else int(digits, 0)
