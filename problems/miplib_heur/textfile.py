"""Reading a text file, packed or not, within size limits."""

import codecs
import gzip
import re
import zlib
from functools import lru_cache
from pathlib import Path

MAX_BYTES = 256 * 2**20
MAX_LINES = 20_000_000
GZIP = b"\x1f\x8b"
OTHER_ARCHIVES = {b"PK\x03\x04": "zip", b"BZh9": "bzip2", b"\xfd7zXZ": "xz"}
NUMBER = re.compile(r"[+-]?((\d+(\.\d*)?|\.\d+)([ed][+-]?\d+)?|inf|infinity)", re.IGNORECASE | re.ASCII)


def read_lines(path: Path) -> list[str]:
    text = _decode(_read_bytes(path)).replace("\r\n", "\n").replace("\r", "\n")
    if text.count("\n") > MAX_LINES:
        raise ValueError(f"the file has more than {MAX_LINES:,} lines")
    return text.split("\n")


@lru_cache(maxsize=4096)  # a model repeats a few numbers very often
def number(word: str) -> float:
    """A decimal number, with Fortran's D exponent but without NaN and the other things `float` takes."""
    if not NUMBER.fullmatch(word):
        raise ValueError(f"{word[:40]!r} is not a number")
    return float(word.lower().replace("d", "e"))


def _read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = (gzip.GzipFile(fileobj=file) if file.peek(2).startswith(GZIP) else file).read(
                MAX_BYTES + 1
            )
    except (OSError, EOFError, zlib.error) as error:
        raise ValueError(f"the file cannot be read: {error}") from None
    if len(data) > MAX_BYTES:
        raise ValueError(f"the file holds more than {MAX_BYTES:,} bytes, unpacked")
    for magic, archive in OTHER_ARCHIVES.items():
        if data.startswith(magic):
            raise ValueError(f"the file is a {archive} archive; unpack it, or pack it with gzip")
    return data


def _decode(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", errors="replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("latin-1")
