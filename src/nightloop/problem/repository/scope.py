"""Which paths a candidate may change. This is checked before anything of the candidate's runs."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property

from nightloop.problem.repository.git import Tree

ALWAYS_PROTECTED = (
    "**/.git*",
    "**/problem.toml",
    "**/loop.toml",
    ".ci",
    ".circleci",
    ".buildkite",
    ".forgejo",
    ".woodpecker*",
    ".travis.yml",
    ".drone.yml",
    ".pre-commit-config.yaml",
    "**/Jenkinsfile",
    "*appveyor.yml",
    "azure-pipelines.yml",
    "bitbucket-pipelines.yml",
)
# A stored solver is read back without these, so one that held them would never match its hash.
_LITTER = ("**/__pycache__", "**/.DS_Store")


@dataclass(frozen=True)
class Scope:
    tree: Tree
    editable: tuple[str, ...]
    protected: tuple[str, ...]

    def objection(self, path: str) -> str | None:
        """Why a candidate may not write this path."""
        if any(part in ("", ".", "..") or part != part.rstrip(". ") for part in path.split("/")):
            return f"{path!r} is not a plain path inside the repository"
        if not path.isprintable() or re.search(r"[\\:]", path) or len(path.encode()) > 240:
            return f"{path!r} is not a portable path"
        if matches(_folded(path), map(_folded, (*ALWAYS_PROTECTED, *self.protected))):
            return f"{path} belongs to the benchmark, the contract or CI"
        if matches(path, _LITTER):
            return f"{path} is a cache file"
        for step in _steps(path):
            if obstacle := self._obstacle(step, last=step == path):
                return obstacle
        if not matches(path, self.editable):
            return f"{path} is outside the editable paths"
        if path in self.tree and self.tree[path].mounted:
            return f"{path} is a large file, which is editable only if `editable` has its exact path"
        return None

    def objection_to_all(self, paths: Iterable[str]) -> str | None:
        """New files must also fit with each other."""
        paths = sorted(paths)
        spellings: dict[str, str] = {}
        for path in paths:
            if objection := self.objection(path):
                return objection
            for step in _steps(path):
                if spellings.setdefault(_folded(step), step) != step or (step != path and step in paths):
                    return f"{path} collides with another file of the change"
        return None

    def _obstacle(self, step: str, *, last: bool) -> str | None:
        spelling, entry = self._spellings.get(_folded(step)), self.tree.get(step)
        if spelling is None:
            return None
        if spelling != step and entry is None:
            return f"{step} differs from {spelling} only in letter case"
        if entry and not entry.is_file:
            return f"{step} is a symbolic link or a submodule"
        return None if last == (entry is not None) else f"{step} cannot be both a file and a folder"

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {_folded(step): step for path in self.tree for step in _steps(path)}


def matches(path: str, patterns: Iterable[str]) -> bool:
    """`*` stays within a folder and `**` crosses folders. A folder's name covers all that is in it."""
    return any(_expression(pattern).fullmatch(path) for pattern in patterns)


def plain(pattern: str) -> str:
    """The pattern as git would write a path."""
    return "**" if pattern in (".", "./") else pattern.removeprefix("./").rstrip("/")


@cache
def _expression(pattern: str) -> re.Pattern[str]:
    wildcards = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    pieces = re.split(r"(\*\*/|\*\*|\*|\?)", plain(pattern))
    return re.compile("".join(wildcards.get(piece, re.escape(piece)) for piece in pieces) + "(?:/.*)?")


def _steps(path: str) -> Iterator[str]:
    parts = path.split("/")
    return ("/".join(parts[:count]) for count in range(1, len(parts) + 1))


def _folded(path: str) -> str:
    return unicodedata.normalize("NFKC", path).casefold()
