"""What a tool of the lab is, and what it is given to work with."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, TypeVar

from pydantic import BaseModel, ConfigDict

from nightloop.authors.lab.bench import Bench
from nightloop.errors import NightloopError
from nightloop.literature.library import Library
from nightloop.problem.solver import Solver
from nightloop.search.development import Development
from nightloop.store.searches import Search


@dataclass(frozen=True)
class Lab:
    """All that a tool can reach. Nothing here knows of a concealed target."""

    parent: Solver
    draft: Solver
    """The author's working files. `bench.solver_in` leaves out those that are not part of the solver."""
    bench: Bench
    known: Development
    seed: int
    """It differs for each tool call, so that an experiment that is repeated gets fresh pairs."""
    keep_note: Callable[[str], None]
    library: Library | None = None
    against: tuple[str, Solver] | None = None
    """What `try` compares the draft with, and what to call it. By default that is the parent."""


@dataclass(frozen=True)
class ToolResult:
    text: str
    draft: Solver | None = None
    """The draft afterwards, if the tool changed it."""
    failed: bool = False
    search: Search | None = None
    """What was searched, if the tool searched the literature."""


class ToolError(NightloopError):
    """A tool cannot do what was asked. The message tells the author what to do instead."""


class Arguments(BaseModel):
    """A tool's arguments. The description of each field is shown to the model."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


A = TypeVar("A", bound=Arguments)


class Tool(Protocol[A]):
    name: str
    description: str
    arguments: type[A]

    def use(self, arguments: A, lab: Lab) -> ToolResult:
        """Do the work and wait for it. This runs on a thread of its own, and may raise ToolError."""
