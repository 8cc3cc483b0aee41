"""Text files as people save them: any usual encoding and line end, and numbers with a place to blame."""

import codecs
import math
import re
import reprlib
from pathlib import Path
from typing import NamedTuple

MAX_LINES = 1_000_000

NUMBER = r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?"
_NUMBER = re.compile(NUMBER)
_COMMENT = re.compile(r"#|//|%")
# What word processors and web pages put in place of plain characters.
_PLAIN = {"\r\n": "\n", "\r": "\n", "\u2212": "-", "\ufeff": "", "\u200b": "", "\x1a": ""}


class Line(NamedTuple):
    number: int
    text: str

    def error(self, cause: str) -> ValueError:
        return ValueError(f"line {self.number}: {cause}")

    def words(self) -> list[str]:
        return self.text.split()

    def real(self, word: str, meaning: str, low: float = -math.inf, high: float = math.inf) -> float:
        if not _NUMBER.fullmatch(word) or not math.isfinite(float(word)):
            hint = "; write decimals with a point and no thousands separator" if "," in word else ""
            raise self.error(f"{meaning} is {quote(word)}, which is not a number{hint}")
        if not low <= float(word) <= high:
            raise self.error(f"{meaning} is {quote(word)}, but must be from {low:,} to {high:,}")
        return float(word)

    def whole(self, word: str, meaning: str, low: float = -math.inf, high: float = math.inf) -> int:
        value = self.real(word, meaning, low, high)
        if not value.is_integer():
            raise self.error(f"{meaning} is {quote(word)}, which is not a whole number")
        return int(value)


def quote(text: str) -> str:
    """Text from a file, short enough for a message."""
    return reprlib.repr(text)


def read_lines(path: Path, max_megabytes: int) -> list[Line]:
    """The lines that are neither blank nor comments, stripped."""
    with path.open("rb") as file:
        data = file.read(max_megabytes * 10**6 + 1)
    if len(data) > max_megabytes * 10**6:
        raise ValueError(f"the file is larger than the limit of {max_megabytes} MB")
    text = _decode(data)
    for odd, plain in _PLAIN.items():
        text = text.replace(odd, plain)
    if text.count("\n") > MAX_LINES:
        raise ValueError(f"the file has more than the limit of {MAX_LINES:,} lines")
    lines = (Line(number, line.strip()) for number, line in enumerate(text.split("\n"), 1))
    kept = [line for line in lines if line.text and not _COMMENT.match(line.text)]
    if not kept:
        raise ValueError("the file is empty")
    return kept


def _decode(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return data.decode("utf-32", errors="replace")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", errors="replace")
    if b"\0" in data:
        raise ValueError("the file is not text; if it is compressed, unpack it first")
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")
