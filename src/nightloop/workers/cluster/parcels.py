"""Solvers and instances as bytes named by their hash, and a host's folder of those it has received."""

import base64
import contextlib
import os
import shutil
import tempfile
import time
import uuid
from dataclasses import dataclass, field
from pathlib import Path

import orjson

from nightloop.errors import MachineError
from nightloop.problem.packing import PackedInstance
from nightloop.problem.solver import Solver, sha256

_PREFIX = "nightloop-parcels-"
_KEEP_ABANDONED_SECONDS = 86400


class MissingParcel(MachineError):
    """The host never received it, or has lost it."""


@dataclass(frozen=True)
class Parcel:
    hash: str
    data: bytes = field(repr=False, compare=False)

    @classmethod
    def of_instance(cls, instance: PackedInstance) -> "Parcel":
        return cls(instance.hash, instance.data)

    @classmethod
    def of_solver(cls, solver: Solver) -> "Parcel":
        files = {name: base64.b64encode(data).decode() for name, data in solver.files.items()}
        data = orjson.dumps(files, option=orjson.OPT_SORT_KEYS)
        return cls(sha256(data), data)


class Shelf:
    """One run's parcels, in a private temporary folder that the workers of a host share."""

    def __init__(self, token: str) -> None:
        self._folder = Path(tempfile.gettempdir(), f"{_PREFIX}{os.getuid()}-{token}")

    def put(self, parcel: Parcel) -> None:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        if self._folder.lstat().st_uid != os.getuid():
            raise MachineError(f"{self._folder} belongs to another user")
        draft = self._folder / f"draft-{uuid.uuid4().hex}"
        draft.write_bytes(parcel.data)
        draft.replace(self._folder / parcel.hash)

    def instance(self, name: str) -> PackedInstance:
        return PackedInstance(self._read(name))

    def solver(self, name: str) -> Solver:
        return Solver({path: base64.b64decode(text) for path, text in orjson.loads(self._read(name)).items()})

    def remove(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _read(self, name: str) -> bytes:
        with contextlib.suppress(FileNotFoundError):
            data = (self._folder / name).read_bytes()
            if sha256(data) == name:
                return data
        raise MissingParcel(f"{name[:12]} is missing from {self._folder}, or damaged")


def remove_abandoned_shelves() -> None:
    """Remove the shelves of runs that were killed.

    A live run that loses its shelf sends the parcels again.
    """
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}{os.getuid()}-*"):
        with contextlib.suppress(FileNotFoundError):  # another worker is at it too
            if folder.stat().st_mtime < time.time() - _KEEP_ABANDONED_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)
