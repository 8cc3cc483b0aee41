"""Every version of the built-in problems, so that an upgrade can be told from a user's own edit.

A version is known by its hashes and not by its place, because in a clone of this repository the built-in
problems are also the workspace's own. docs/problems/versions.md says how to add one.
"""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from nightloop.problem.solver import Solver, sha256

FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Version:
    files: str
    """The hash of all the problem's files."""
    rules: str
    """The hash of the files that can change a measurement."""
    measures_as: str
    """The `rules` of the first version that gives every value that this one gives."""
    solvers: Mapping[str, str]
    """The hash of each bundled solver, by its path in the problem's folder."""


def hash_of(file_hashes: Mapping[str, str]) -> str:
    return sha256(repr(list(file_hashes.items())).encode())


@cache
def versions_of(problem: str) -> tuple[Version, ...]:
    """The oldest comes first. A problem that is not built in has none."""
    tables = tomllib.loads((FOLDER / "versions.toml").read_text(encoding="utf-8"))
    return tuple(Version(**table) for table in tables.get(problem, ()))


def is_a_version(problem: str, file_hashes: Mapping[str, str]) -> bool:
    return any(version.files == hash_of(file_hashes) for version in versions_of(problem))


def earlier_solvers(problem: str) -> list[Solver]:
    """The bundled solvers that later versions have replaced."""
    paths = sorted((FOLDER / problem).glob("*.txt")) if versions_of(problem) else []
    return [Solver.from_source(path.read_text(encoding="utf-8")) for path in paths]
