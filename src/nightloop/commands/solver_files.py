"""The solver that a user names for `try` or `solve`."""

from pathlib import Path

from nightloop.errors import UsageError
from nightloop.problem.folder import Problem
from nightloop.problem.solver import ENTRY, Solver

MAX_FOLDER_BYTES = 8_000_000


def read_given_solver(problem: Problem, path: Path) -> Solver:
    """Read a file, a folder that holds solver.py, or a repository's patch."""
    path = path.expanduser()
    if path.is_dir() and problem.is_repository:
        raise UsageError(f"{path} is a folder. For a repository, give a patch such as `git diff` prints.")
    solver = _read_folder(problem, path) if path.is_dir() else problem.read_candidate(path)
    if objection := problem.objection(solver):
        raise UsageError(f"{path} may not be run: {objection}.")
    return solver


def _read_folder(problem: Problem, folder: Path) -> Solver:
    if not (folder / ENTRY).is_file():
        raise UsageError(f"The folder {folder} holds no {ENTRY}.")
    paths = {path.relative_to(folder): path for path in sorted(folder.rglob("*")) if path.is_file()}
    kept = {
        relative.as_posix(): path
        for relative, path in paths.items()
        if not any(part.startswith((".", "__pycache__")) for part in relative.parts)
    }
    if (size := sum(path.stat().st_size for path in kept.values())) > MAX_FOLDER_BYTES:
        raise UsageError(f"The folder {folder} holds {size:,} bytes, and the limit is {MAX_FOLDER_BYTES:,}.")
    files = {name: path.read_bytes() for name, path in kept.items()}
    return Solver({**files, **problem.read_candidate(folder / ENTRY).files})
