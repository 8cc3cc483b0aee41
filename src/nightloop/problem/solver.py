"""A solver: an immutable set of source files, identified by SHA-256."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

ENTRY = "solver.py"


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


@dataclass(frozen=True)
class Solver:
    files: Mapping[str, bytes]
    """Contents by relative POSIX path. A worker imports `solver.py`."""

    @classmethod
    def from_source(cls, source: str) -> "Solver":
        return cls({ENTRY: source.encode()})

    @property
    def source(self) -> str:
        return self.files[ENTRY].decode(errors="replace")

    @cached_property
    def hash(self) -> str:
        """For a single solver.py, this is what `sha256sum` prints.

        For several files, it is the hash of the listing that `sha256sum` prints.
        """
        if set(self.files) == {ENTRY}:
            return sha256(self.files[ENTRY])
        listing = "".join(f"{sha256(self.files[path])}  {path}\n" for path in sorted(self.files))
        return sha256(listing.encode())
