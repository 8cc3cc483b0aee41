"""An append-only file of JSON lines, chained by hashes. Ledgers, journals and histories all use it."""

import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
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


@dataclass
class Salvage:
    """What can still be read of a chain that may be damaged."""

    sound: list[dict[str, Any]] = field(default_factory=list)
    damaged: list[bytes] = field(default_factory=list)
    last_hash: str = ""
    """The hash that the last line states."""


def salvage(path: Path, containing: tuple[bytes, ...] = (b"",)) -> Salvage:
    """Read on past damage. Only lines that hold one of the texts in `containing` are looked at."""
    found, before = Salvage(), [b"", b""]
    if not path.exists():
        return found
    with path.open("rb") as file:
        for raw in file:
            if any(text in raw for text in containing):
                is_sound = any(is_sealed(raw, previous) for previous in _possible_hashes(*before))
                if is_sound and (values := _parsed(raw)):
                    refuse_newer(values, path)
                    found.sound.append(values)
                elif raw.endswith(b"\n") or is_spoilt(raw):
                    found.damaged.append(raw)
            before = [before[1], raw]
    found.last_hash = _stated_hash(before[1])
    return found


def is_spoilt(last_line: bytes) -> bool:
    """Whether this line was once whole and no longer is. A crash leaves only the beginning of a line."""
    if last_line.endswith(b"\n"):
        return _parsed(last_line) is None
    return _parsed(last_line[:-1]) is not None


def _possible_hashes(earlier: bytes, line: bytes) -> tuple[str, str]:
    """Damage may have struck a line's hash or its contents, so its true hash is taken from each in turn."""
    return _stated_hash(line), sha256(_stated_hash(earlier).encode() + line[_OPENING_LENGTH:])


def _stated_hash(line: bytes) -> str:
    """A lost newline joins two lines, and the chain goes on from the second."""
    hashes = re.findall(rb'\{"hash":"([0-9a-f]{64})","format"', line)
    return str(hashes[-1].decode()) if hashes else ""


def chained(entries: Iterable[Mapping[str, Any]]) -> bytes:
    """A whole chain of these entries. Those that came from another chain keep their time."""
    lines, previous = [], ""
    for entry in entries:
        stamped = {"format": FORMAT, "at": round(time.time(), 3), **entry}
        stamped.pop("hash", None)
        lines.append(sealed(orjson.dumps(stamped), previous))
        previous = _stated_hash(lines[-1][: _OPENING_LENGTH + len(b'"format"')])
    return b"".join(lines)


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
