"""What every prompt of a run says about the task, and two helpers that put Markdown together."""

from dataclasses import dataclass
from typing import Literal

from nightloop.problem.cell_size import ONE_CORE, CellSize
from nightloop.problem.manifest import Commands

MAX_BRIEF_BYTES = 16_000
MAX_COMMENT_BYTES = 8_000


@dataclass(frozen=True)
class LabTerms:
    """What a model may use in the lab for one question."""

    tools: tuple[str, ...]
    turns: int
    usd: float
    cell_minutes: float
    may_ask: tuple[str, ...] = ()


@dataclass(frozen=True)
class Conditions:
    """How solvers are measured tonight, as far as that is known yet."""

    processor: str = ""
    versions: tuple[str, ...] = ()
    min_effect: float = 0
    noise: float | None = None
    """The standard deviation of one pair's gain."""
    noise_from: str = ""
    """What that estimate rests on."""
    smallest_gain: float | None = None
    """The smallest gain that tonight's confirmation is likely to confirm."""
    too_short: bool = False
    """The run cannot confirm any gain reliably."""


@dataclass(frozen=True)
class BestValue:
    """What there is to beat on one development target of a record hunt."""

    target: str
    value: float | None
    record: float | None


@dataclass(frozen=True)
class Briefing:
    problem: str
    brief: str
    direction: Literal["min", "max"]
    seconds: float
    requirements: tuple[str, ...]
    mode: Literal["full", "diff"]
    notes: str
    hypothesis: str = ""
    repository: bool = False
    targets: tuple[str, ...] = ()
    """These are shown only for a repository, whose brief lists every benchmark with its own direction."""
    role_prompt: str = ""
    """The user's own instructions for the role that is being asked."""
    lab: LabTerms | None = None
    """None if the model has to answer in one reply."""
    problem_notes: str = ""
    """The user's notes on this problem alone. `notes` are those for the whole workspace."""
    conditions: Conditions = Conditions()
    best_values: tuple[BestValue, ...] = ()
    """Only a record hunt has any."""
    warm_up_seconds: float | None = None
    cell_size: CellSize = ONE_CORE
    is_folder: bool = False
    """Whether the solver is a folder of files, of Python unless there are `commands`."""
    commands: Commands | None = None
    program: str = ""
    """For an imported task, the name of the solver's one file."""
    comments: tuple[str, ...] = ()
    """What collaborators have said of the pull request that the run revises."""

    @property
    def uses_numba(self) -> bool:
        return any(name.startswith("numba") for name in self.requirements)


def section(title: str, *paragraphs: str) -> str:
    """Returns a heading and its paragraphs, or nothing if every paragraph is empty."""
    return joined(f"## {title}", *paragraphs) if any(paragraphs) else ""


def joined(*parts: str) -> str:
    """Puts a blank line between the parts that are not empty."""
    return "\n\n".join(part for part in parts if part)
