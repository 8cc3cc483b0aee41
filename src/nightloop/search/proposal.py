"""What an author offers, and the ways in which an offer can be unusable."""

from dataclasses import dataclass
from typing import Literal

from nightloop.errors import NightloopError
from nightloop.problem.solver import Solver

Fault = Literal[
    "empty",
    "thinking_only",
    "truncated",
    "too_large",
    "no_code",
    "no_path",
    "edit_malformed",
    "edit_not_found",
    "edit_ambiguous",
    "no_change",
    "outside_block",
    "out_of_scope",
    "syntax",
    "no_solve",
    "bad_marker",
]


@dataclass(frozen=True)
class Proposal:
    idea: str
    kind: str
    """The algorithm family."""
    solver: Solver


class BadProposal(NightloopError):
    """A reply or a source that cannot be raced. The message is written for its author."""

    def __init__(self, kind: Fault, message: str) -> None:
        super().__init__(message)
        self.kind = kind
        self.draft: Proposal | None = None
        """After a `syntax` or `no_solve` fault, this holds the broken solver so that it can be repaired."""
