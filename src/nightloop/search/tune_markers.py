"""Finding `tune:` markers in a file, with the constant that each one follows."""

import ast
import io
import re
import tokenize
from collections.abc import Iterator
from dataclasses import dataclass

from nightloop.search.fingerprint import syntax_tree
from nightloop.search.proposal import BadProposal
from nightloop.search.quoting import one_line

WHOLE_NUMBER_TYPE = re.compile(rb"\b(?:u?int\w*|long|short|unsigned|size_t|[iu](?:\d+|size))\b|\d[uUlL]+\b")

_NOT_SOURCE = (".md", ".rst", ".txt", ".json", ".csv", ".html", ".patch", ".diff")
_IN_PYTHON = re.compile(r"#\s*tune:(.*)")
_IN_A_COMMENT = re.compile(
    rb"(?://[/!]?|/\*+|\(\*|\{-|--|[#;%!])\s*tune:(?P<range>.*?)(?:(?:\*/|\*\)|-\}).*)?$"
)
_ASSIGNMENT = re.compile(
    rb"""(?:\#\s*define\s+(?P<macro>\w+)\s+
        |(?<![\w.])(?P<name>[A-Za-z_]\w*)(?:\s*:\s*\w+|::\w+|\s+(?:u?int|float)\d*)?\s*(?::=|=|<-)\s*)
    \(?(?P<literal>[-+]?(?:\d+(?:[_']\d+)*(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?)
    (?:[fFuUlL]{0,3}|_?[iuf](?:\d+|size))\)?[\s;,]*$""",
    re.VERBOSE,
)
_MAX_LINE_BYTES = 1000


@dataclass(frozen=True)
class Number:
    name: str
    value: float
    span: tuple[int, int]
    """Where the literal is in its line, in bytes."""
    whole: bool = False
    """Whether its declared type would cut a fraction off."""


@dataclass(frozen=True)
class Marker:
    line: int
    text: str
    """What follows `tune:`."""
    number: Number | None


def markers_in(path: str, source: bytes) -> Iterator[Marker]:
    """The source must have no byte-order mark."""
    if path.endswith(".py"):
        yield from _in_python(path, source)
    elif not path.endswith(_NOT_SOURCE) and b"\0" not in source:
        for line, text in enumerate(source.splitlines(), 1):
            if len(text) <= _MAX_LINE_BYTES and (marker := _IN_A_COMMENT.search(text)):
                yield Marker(
                    line, marker["range"].decode(errors="replace"), _assigned(text[: marker.start()])
                )


def _assigned(code: bytes) -> Number | None:
    if not (found := _ASSIGNMENT.search(code)):
        return None
    digits = found["literal"].decode().replace("'", "")
    value = float(digits) if re.search("[.eE]", digits) else int(digits)
    whole = isinstance(value, int) and bool(WHOLE_NUMBER_TYPE.search(code))
    return Number((found["macro"] or found["name"]).decode(), value, found.span("literal"), whole)


def _in_python(path: str, source: bytes) -> Iterator[Marker]:
    nodes = ast.walk(syntax_tree(source, path))
    assignments = {node.end_lineno: node for node in nodes if isinstance(node, ast.Assign | ast.AnnAssign)}
    reader = io.BytesIO(b"\n".join([*source.splitlines(), b""]))
    try:
        comments = [token for token in tokenize.tokenize(reader.readline) if token.type == tokenize.COMMENT]
    except (tokenize.TokenError, SyntaxError, UnicodeError) as error:  # It can refuse what the parser took.
        raise BadProposal("syntax", f"{path} cannot be read: {one_line(str(error), 200)}") from None
    for token in comments:
        if marker := _IN_PYTHON.search(token.string):
            line = token.start[0]
            yield Marker(line, marker[1], _number(assignments.get(line), line))


def _number(node: ast.Assign | ast.AnnAssign | None, line: int) -> Number | None:
    match node:
        case (
            ast.Assign(targets=[ast.Name(id=name)], value=literal)
            | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as literal)
        ) if literal.lineno == line and _is_number(literal):
            return Number(name, ast.literal_eval(literal), (literal.col_offset, literal.end_col_offset or 0))
    return None


def _is_number(node: ast.expr) -> bool:
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub | ast.UAdd):
        node = node.operand
    return isinstance(node, ast.Constant) and type(node.value) in (int, float)
