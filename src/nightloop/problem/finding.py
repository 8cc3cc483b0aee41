"""Finding problems by name: the workspace's own first, then the built-in ones."""

from pathlib import Path

from nightloop.config.tables import did_you_mean, read_toml
from nightloop.errors import UsageError
from nightloop.problem.folder import Problem
from nightloop.problem.imported.problem import ImportedProblem
from nightloop.problem.repository.problem import RepositoryProblem

_PACKAGE = Path(__file__).resolve().parent.parent
_IN_WHEEL = _PACKAGE / "builtin_problems"
BUILT_IN = _IN_WHEEL if _IN_WHEEL.is_dir() else _PACKAGE.parent.parent / "problems"


def problem_folders(own: Path) -> dict[str, Path]:
    found = [*BUILT_IN.glob("*/problem.toml"), *own.glob("*/problem.toml")]
    return dict(sorted({path.parent.name: path.parent for path in found}.items()))


def find_problem(name: str, own: Path) -> Problem:
    folders = problem_folders(own)
    if name not in folders:
        hint = did_you_mean(name, folders)
        raise UsageError(f"There is no problem {name!r}.{hint} The problems are: {', '.join(folders)}.")
    tables = read_toml(folders[name] / "problem.toml")
    if "imported" in tables:
        return ImportedProblem(folders[name])
    return RepositoryProblem(folders[name]) if "repository" in tables else Problem(folders[name])
