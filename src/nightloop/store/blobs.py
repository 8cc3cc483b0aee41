"""Content-addressed files: solutions, prompts, replies, logs and solvers."""

from pathlib import Path

import orjson

from nightloop.errors import DamagedError
from nightloop.files import write_atomically
from nightloop.problem.solver import ENTRY, Solver, sha256


class Blobs:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def put(self, data: bytes) -> str:
        digest = sha256(data)
        if not (self.folder / digest).exists():
            write_atomically(self.folder / digest, data)
        return digest

    def get(self, digest: str) -> bytes:
        path = self.folder / digest
        if not path.is_file():
            raise DamagedError(f"{path} is missing.")
        data = path.read_bytes()
        if sha256(data) != digest:
            raise DamagedError(f"{path} does not match the hash in its name.")
        return data

    def text(self, digest: str | None) -> str:
        return self.get(digest).decode(errors="replace") if digest else ""

    def put_solver(self, solver: Solver) -> str:
        """A single solver.py is stored as a plain blob.

        A solver of several files also gets a listing, which is named by the solver's hash.
        """
        listing = {path: self.put(data) for path, data in solver.files.items()}
        if set(listing) != {ENTRY}:
            write_atomically(self.folder / f"{solver.hash}.files", orjson.dumps(listing))
        return solver.hash

    def has_solver(self, digest: str) -> bool:
        return (self.folder / digest).exists() or (self.folder / f"{digest}.files").exists()

    def solver(self, digest: str) -> Solver:
        path = self.folder / f"{digest}.files"
        try:
            listing = orjson.loads(path.read_bytes()) if path.exists() else {ENTRY: digest}
        except orjson.JSONDecodeError as error:
            raise DamagedError(f"{path} is damaged: {error}.") from error
        solver = Solver({name: self.get(blob) for name, blob in listing.items()})
        if solver.hash != digest:
            raise DamagedError(f"{path} does not match the hash in its name.")
        return solver
