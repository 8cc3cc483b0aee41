"""best/<problem>/finders/: the solvers that found a best solution in a record hunt."""

from pathlib import Path

from nightloop.errors import DamagedError
from nightloop.files import read_tree, write_atomically, write_tree
from nightloop.problem.solver import Solver
from nightloop.store.best.champions import Champions

FINDERS = "finders"


class Finders:
    def __init__(self, champions: Champions) -> None:
        self._champions = champions

    def keep(self, solver: Solver) -> None:
        """The caller must hold the lock."""
        write_tree(self._folder(solver.hash) / "solver", solver.files)

    def get(self, digest: str) -> Solver:
        folder = self._folder(digest) / "solver"
        files = read_tree(folder)
        solver = Solver({path: data for path, data in files.items() if not path.endswith(".tmp")})
        if solver.hash != digest:
            raise DamagedError(f"{folder} is missing, or is not the solver that its name says.")
        return solver

    def block(self, digest: str, reason: str) -> None:
        """Note that this solver must not become the champion on a later night either."""
        with self._champions.locked():
            write_atomically(self._folder(digest) / "blocked.txt", reason.encode())

    def why_blocked(self, digest: str) -> str | None:
        path = self._folder(digest) / "blocked.txt"
        return path.read_bytes().decode(errors="replace") if path.exists() else None

    def _folder(self, digest: str) -> Path:
        return self._champions.folder / FINDERS / digest
