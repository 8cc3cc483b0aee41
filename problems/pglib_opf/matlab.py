"""Reads the numbers in a MATLAB function file. It runs nothing, and refuses all but arithmetic."""

import codecs
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from .formulas import COLUMN_NAMES, NAME, Formula, NotArithmeticError
from .network import Array

MAX_BYTES = 64 * 2**20
MAX_LINES = 2_000_000
NUMBER = re.compile(r"[+-]?((\d+(\.\d*)?|\.\d+)([eEdD][+-]?\d+)?|[Ii]nf)", re.ASCII)
TOKEN = re.compile(r"""[%#].*|\.\.\..*|'[^']*'|"[^"]*"|[][{};=,'"]|(?:(?!\.\.\.)[^][{};=,%#'"\s])+""")
FIELD = re.compile(r"[A-Za-z]\w*\.([\w.]+)")
END_OF_ROW = (";", "\n")
END_OF_STATEMENT = (*END_OF_ROW, ",")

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
    """The final value of each `mpc.name`, by name."""
    return _Reader(text).read()


class _Reader:
    def __init__(self, text: str) -> None:
        self._tokens = _tokens(text)
        self._tables: dict[str, Table] = {}
        self._variables: dict[str, Array] = {}
        self._struct = ""

    def read(self) -> dict[str, Table]:
        has_returned = False
        for line, token in self._tokens:
            if token == "function":
                has_returned = bool(self._tables)  # this is a helper below the case
                _skip_to(self._tokens, "\n", line)
            elif token in (*END_OF_STATEMENT, "end", "endfunction", "return"):
                has_returned |= token == "return"
            elif match := FIELD.fullmatch(token):
                following = next(self._tokens, (line, "\n"))[1]
                if following == "=" and not has_returned:
                    with _naming(line):
                        self._check_struct(token)
                    self._tables[match[1]] = self._value(line)
                else:
                    self._statement(f"{token} {self._rest(following)}", line, has_returned)
            else:
                self._statement(self._rest(token), line, has_returned)
        return self._tables

    def _rest(self, token: str) -> str:
        """The text from this token to the end of its statement."""
        words, depth = [], 0
        while token not in (END_OF_ROW if depth else END_OF_STATEMENT):
            words.append(token)
            if token[0] not in "'\"":
                depth += sum(map(token.count, "([")) - sum(map(token.count, ")]"))
            token = next(self._tokens, (0, "\n"))[1]
        return " ".join(words)

    def _statement(self, text: str, line: int, has_returned: bool) -> None:
        target, _, formula = (part.strip() for part in text.partition("="))
        with _naming(line):
            if has_returned:
                raise NotArithmeticError(text)
            if text == "define_constants":
                for names in COLUMN_NAMES.values():
                    self._name_columns(names, names.values())
            elif text.startswith("if ") and not self._formula(text[3:]).value().any():
                self._skip_block()
            elif target.startswith("[") and (known := COLUMN_NAMES.get(formula.removesuffix("()"))):
                self._name_columns(re.findall(rf"{NAME}|~", target), known.values())
            elif re.fullmatch(NAME, target) and formula:
                self._variables[target] = self._formula(formula).value()
            elif FIELD.match(target) and formula:
                self._check_struct(target)
                self._assign(target, self._formula(formula).value())
            else:
                raise NotArithmeticError(text)

    def _check_struct(self, target: str) -> None:
        """Tables are kept by their field's name alone, so a second struct would overwrite the case's."""
        name = target.partition(".")[0]
        self._struct = self._struct or name
        if name != self._struct:
            raise ValueError(f"the file sets fields of both {self._struct[:40]} and {name[:40]}; keep one")

    def _name_columns(self, names: Iterable[str], numbers: Iterable[int]) -> None:
        for name, number in zip(names, numbers, strict=False):
            self._variables[name] = np.array([[float(number)]])

    def _skip_block(self) -> None:
        depth = 1
        for _, token in self._tokens:
            keyword = token.partition("(")[0]
            if depth == 1 and keyword in ("else", "elseif"):
                raise NotArithmeticError(keyword)
            depth += keyword in ("if", "for", "while", "switch", "try")
            depth -= keyword in ("end", "endif", "endfor", "endwhile")
            if not depth:
                return
            self._rest(token)
        raise ValueError("the file ends before this block's 'end'; it may be cut short")

    def _assign(self, target: str, value: Array) -> None:
        name, array, places = self._formula(target).places()
        if value.size != 1 and value.shape != array[places].shape:
            raise ValueError("the two sides of = differ in size")
        array[places] = value
        self._tables[name].rows = array.tolist()

    def _formula(self, text: str) -> Formula:
        return Formula(text, self._variables, self._array)

    def _array(self, name: str) -> Array:
        rows = self._tables[name].rows if name in self._tables else []
        if len({len(row) for row in rows}) != 1:
            raise ValueError(f"mpc.{name[:40]} is not a table of numbers with rows of one length")
        return np.array(rows)

    def _value(self, line: int) -> Table:
        _, token = next(self._tokens, (line, "\n"))
        if token == "[":
            return self._matrix(line)
        if token == "{":
            _skip_to(self._tokens, "}", line)
        elif token[0] not in "'\"":
            return Table(line, [[self._number(self._rest(token), line)]], [line])
        return Table(line)

    def _matrix(self, first_line: int) -> Table:
        table = Table(first_line)
        starts_row = True
        for line, token in self._tokens:
            if token == "]":
                return table
            if token == ",":
                continue
            if token not in END_OF_ROW:
                if starts_row:
                    table.rows.append([])
                    table.row_lines.append(line)
                table.rows[-1].append(self._number(token, line))
            starts_row = token in END_OF_ROW
        raise ValueError(f"line {first_line}: the file ends before this table's ']'; it may be cut short")

    def _number(self, text: str, line: int) -> float:
        if NUMBER.fullmatch(text):
            return float(text.lower().replace("d", "e"))
        with _naming(line), suppress(NotArithmeticError):
            if (value := self._formula(text).value()).size == 1:
                return float(value.item())
        raise ValueError(f"line {line}: {text[:40]!r} is not a number")


@contextmanager
def _naming(line: int) -> Iterator[None]:
    try:
        yield
    except NotArithmeticError as error:
        raise ValueError(
            f"line {line}: expected 'mpc.<field> = <numbers>' or arithmetic, got {str(error)[:40]!r}. "
            "For a version 1 case or one that runs MATLAB code, read what savecase writes for it"
        ) from None
    except (ValueError, FloatingPointError) as error:
        raise ValueError(f"line {line}: {error}") from None
    except RecursionError:
        raise ValueError(f"line {line}: the formula is nested too deeply") from None


def _tokens(text: str) -> Tokens:
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.count("\n") > MAX_LINES:
        raise ValueError(f"the file has more than {MAX_LINES:,} lines")
    comment_depth = 0
    for line, content in enumerate(text.split("\n"), 1):
        comment_depth += content.strip() in ("%{", "#{")
        if comment_depth:
            comment_depth -= content.strip() in ("%}", "#}")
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
