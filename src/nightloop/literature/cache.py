"""Keeps replies and the text of PDFs, so that nothing is asked for or read twice. It may be deleted."""

import math
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from nightloop.files import write_atomically
from nightloop.problem.solver import sha256
from nightloop.store.formats import Fact
from nightloop.store.workspace import Workspace

F = TypeVar("F", bound=Fact)


@dataclass(frozen=True)
class Cache:
    folder: Path

    @classmethod
    def of(cls, workspace: Workspace) -> "Cache":
        return cls(workspace.signals / "literature")

    def get(self, kind: type[F], key: str, fresh_seconds: float = math.inf) -> F | None:
        path = self._path(kind, key)
        with suppress(OSError, ValidationError):
            if time.time() - path.stat().st_mtime < fresh_seconds:
                return kind.model_validate_json(path.read_bytes())
        return None

    def put(self, key: str, value: F) -> F:
        with suppress(OSError):  # A full disk should not cost an answer that is already here.
            write_atomically(self._path(type(value), key), value.model_dump_json().encode())
        return value

    def _path(self, kind: type[Fact], key: str) -> Path:
        return self.folder / f"{kind.__name__.lower()}-{sha256(key.encode(errors='replace'))[:32]}.json"
