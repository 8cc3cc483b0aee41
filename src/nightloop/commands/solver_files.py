"""The solver that a user names for `try` or `solve`."""

from pathlib import Path

from nightloop.errors import UsageError
from nightloop.problem.folder import Problem
from nightloop.problem.solver import Solver


def read_given_solver(problem: Problem, path: Path) -> Solver:
    """Read a file, a folder, or a repository's patch."""
    path = path.expanduser()
    if path.is_dir() and problem.is_repository:
        raise UsageError(f"{path} is a folder. For a repository, give a patch such as `git diff` prints.")
    solver = problem.read_candidate(path)
    if objection := problem.objection(solver):
        raise UsageError(f"{path} may not be run: {objection}.")
    return solver
