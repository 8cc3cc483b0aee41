"""The inputs of a run that answers the comments on a pull request."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from nightloop.errors import UsageError
from nightloop.problem.folder import Problem
from nightloop.problem.repository.problem import RepositoryProblem
from nightloop.problem.solver import Solver
from nightloop.store.blobs import Blobs
from nightloop.store.pull_request import Revision

SETTINGS = {"iters": 1, "tuner": False, "eval_only": False, "candidate": (), "mission": None}
"""A revision takes these in place of those in loop.toml, which are meant for the nights."""


@dataclass(frozen=True)
class Revising:
    """A revision, with the solver and the comments that it names."""

    revision: Revision
    solver: Solver
    comments: tuple[str, ...]

    @classmethod
    def load(cls, revision: Revision, blobs: Blobs) -> Self:
        return cls(revision, blobs.solver(revision.solver), tuple(map(blobs.text, revision.texts)))

    def store(self, blobs: Blobs, scrub: Callable[[str], str]) -> Revision:
        blobs.put_solver(self.solver)
        texts = tuple(blobs.put(scrub(comment).encode()) for comment in self.comments)
        return self.revision.model_copy(update={"texts": texts})


def as_repository(problem: Problem) -> RepositoryProblem:
    if not isinstance(problem, RepositoryProblem):
        raise UsageError(f"{problem.name} does not name a repository, so it has no pull request to revise.")
    return problem


def at_commit(problem: Problem, commit: str) -> RepositoryProblem:
    """The problem with that commit as its base, whatever has been committed or has accumulated since."""
    pinned = RepositoryProblem(as_repository(problem).folder)
    pinned.base = pinned.repository.commit_of(commit)
    pinned.source = pinned.source.model_copy(update={"accumulate": False})
    # Challengers answer no comment, and may not apply to that commit.
    pinned.challengers, pinned.stale_challengers = {}, []
    return pinned
