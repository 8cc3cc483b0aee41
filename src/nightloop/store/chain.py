"""An append-only file of JSON lines, chained by hashes. Ledgers, journals and histories all use it."""

import os
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from nightloop.errors import DamagedError
from nightloop.files import sync_folder
from nightloop.problem.solver import sha256
from nightloop.store.formats import FORMAT, refuse_newer

_OPENING = b'{"hash":"%s",'
_OPENING_LENGTH = len(_OPENING % bytes(64))


@dataclass(frozen=True)
class Head:
    """How far a chain has been read."""

    lines: int = 0
    offset: int = 0
    hash: str = ""


@dataclass(frozen=True)
class Line:
    number: int
    at: float
    hash: str
    values: dict[str, Any]


class Chain:
    """A line's hash covers the rest of that line and the hash before it. Writers hold their own lock."""

    def __init__(self, path: Path, head: Head | None = None) -> None:
        self.path = path
        self.head = head or Head()

    def read(self) -> Iterator[Line]:
        """Yield the lines after `head`. A half-written last line is dropped, and other damage is an error."""
        if not self.path.exists():
            return
        with self.path.open("rb") as file:
            file.seek(self.head.offset)
            for raw in file:
                values = _parsed(raw)
                if not raw.endswith(b"\n") or (values is None and not file.peek(1)):
                    return
                refuse_newer(values, self.path)
                if values is None or not is_sealed(raw, self.head.hash):
                    raise self.damage(self.head.lines + 1, "it does not match its hash")
                yield self._advance(raw, values)

    def append(self, values: Mapping[str, Any]) -> Line:
        """Add a line after `head`, replacing any half-written one. The caller must read to the end first."""
        stamped = {"format": FORMAT, "at": round(time.time(), 3), **values}
        raw = sealed(orjson.dumps(stamped), self.head.hash)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab") as file:
            if file.tell() > self.head.offset:
                file.truncate(self.head.offset)
            file.write(raw)
            file.flush()
            os.fsync(file.fileno())
        if self.head.lines == 0:
            sync_folder(self.path.parent)
        return self._advance(raw, stamped)

    def damage(self, number: int, cause: str) -> DamagedError:
        return DamagedError(f"{self.path} is damaged at line {number}: {cause}.")

    def _advance(self, raw: bytes, values: dict[str, Any]) -> Line:
        if not isinstance(values.get("at"), int | float):
            raise self.damage(self.head.lines + 1, "it has no time")
        digest = raw[:_OPENING_LENGTH].split(b'"')[3].decode()
        self.head = Head(self.head.lines + 1, self.head.offset + len(raw), digest)
        return Line(self.head.lines, values["at"], digest, values)


def sealed(json_object: bytes, previous: str = "") -> bytes:
    """The object as a line that begins with its own hash."""
    rest = json_object[1:] + b"\n"
    return _OPENING % sha256(previous.encode() + rest).encode() + rest


def is_sealed(line: bytes, previous: str = "") -> bool:
    return line == sealed(b"{" + line[_OPENING_LENGTH:-1], previous)


def _parsed(raw: bytes) -> dict[str, Any] | None:
    try:
        values = orjson.loads(raw)
    except orjson.JSONDecodeError:
        return None
    return values if isinstance(values, dict) else None
