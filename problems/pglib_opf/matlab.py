"""Reads the assignments of numbers in a MATLAB function file. It runs nothing, and refuses code."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

MAX_BYTES = 64 * 2**20
MAX_LINES = 2_000_000
NUMBER = re.compile(r"[+-]?((\d+(\.\d*)?|\.\d+)([eEdD][+-]?\d+)?|[Ii]nf)", re.ASCII)
TOKEN = re.compile(r"""[%#].*|\.\.\..*|'[^']*'|"[^"]*"|[][{};='"]|(?:(?!\.\.\.)[^][{};=,%#'"\s])+""")
FIELD = re.compile(r"[A-Za-z]\w*\.([\w.]+)")
END_OF_ROW = (";", "\n")

Tokens = Iterator[tuple[int, str]]


@dataclass
class Table:
    """A field's value. A number is a table of one; text and cell arrays have no rows."""

    line: int
    rows: list[list[float]] = field(default_factory=list)
    row_lines: list[int] = field(default_factory=list)


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ValueError(f"the file cannot be read: {error}") from None
    if len(data) > MAX_BYTES:
        raise ValueError(f"the file holds more than {MAX_BYTES:,} bytes")
    if data.startswith(b"MATLAB "):
        raise ValueError("this is a binary MAT-file; save the case as a .m file with savecase")
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if wide else "utf-8-sig", errors="replace")


def parse(text: str) -> dict[str, Table]:
    """The value of each `mpc.name = ...`, by name."""
    tables = {}
    tokens = _tokens(text)
    for line, token in tokens:
        if token == "function":
            _skip_to(tokens, "\n", line)
        elif (match := FIELD.fullmatch(token)) and next(tokens, (line, ""))[1] == "=":
            tables[match[1]] = _value(tokens, line)
        elif token not in (*END_OF_ROW, "end", "endfunction", "return"):
            raise ValueError(
                f"line {line}: expected 'mpc.<field> = <numbers>', got {token[:40]!r}. For a version 1 case "
                "or one that runs MATLAB code, read what savecase writes for it"
            )
    return tables


def _tokens(text: str) -> Tokens:
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.count("\n") > MAX_LINES:
        raise ValueError(f"the file has more than {MAX_LINES:,} lines")
    comment_depth = 0
    for line, content in enumerate(text.split("\n"), 1):
        comment_depth += content.strip() == "%{"
        if comment_depth:
            comment_depth -= content.strip() == "%}"
            continue
        for token in TOKEN.findall(content):
            if token.startswith("..."):
                break
            if token[0] not in "%#":
                yield line, token
        else:
            yield line, "\n"


def _skip_to(tokens: Tokens, closing: str, line: int) -> None:
    if not any(token == closing for _, token in tokens):
        raise ValueError(f"line {line}: the file ends before {closing!r}; it may be cut short")


def _value(tokens: Tokens, line: int) -> Table:
    _, token = next(tokens, (line, "\n"))
    if token == "[":
        return _matrix(tokens, line)
    if token == "{":
        _skip_to(tokens, "}", line)
    elif token[0] not in "'\"":
        return Table(line, [[_number(token, line)]], [line])
    return Table(line)


def _matrix(tokens: Tokens, first_line: int) -> Table:
    table = Table(first_line)
    starts_row = True
    for line, token in tokens:
        if token == "]":
            return table
        if token not in END_OF_ROW:
            if starts_row:
                table.rows.append([])
                table.row_lines.append(line)
            table.rows[-1].append(_number(token, line))
        starts_row = token in END_OF_ROW
    raise ValueError(f"line {first_line}: the file ends before this table's ']'; it may be cut short")


def _number(token: str, line: int) -> float:
    if not NUMBER.fullmatch(token):
        raise ValueError(f"line {line}: {token[:40]!r} is not a number")
    return float(token.lower().replace("d", "e"))
