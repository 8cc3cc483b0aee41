"""Everything that a study's log can record. Hashes name blobs beside the log."""

from typing import Annotated, Literal

from pydantic import Field, JsonValue

from nightloop.problem.manifest import Metric
from nightloop.store.events import CallEnded
from nightloop.store.formats import Fact
from nightloop.study.asking import Called

Ending = Literal["confirmed", "refuted", "inconclusive", "broken_harness", "out_of_budget"]


class Snapshot(Fact):
    hash: str
    """Of the user's text."""
    text: str
    """The blob, which lacks any secret or local path that the text holds."""


class Opened(Fact):
    type: Literal["opened"] = "opened"
    uid: str
    run_prefix: str
    statement: Snapshot
    references: dict[str, Snapshot]
    problem: str
    needs_draft: bool
    flags: dict[str, JsonValue]


class Adjusted(Fact):
    type: Literal["adjusted"] = "adjusted"
    flags: dict[str, JsonValue]


class GapsFound(Fact):
    type: Literal["gaps_found"] = "gaps_found"
    gaps: tuple[str, ...]


class Clarified(Fact):
    type: Literal["clarified"] = "clarified"
    gap: str
    answer: str
    """Empty if the user passed, or there was no terminal to ask on."""


class Drafted(Fact):
    type: Literal["drafted"] = "drafted"
    files: dict[str, str]
    provider: str | None = None
    """None if the user edited the draft."""
    family: str | None = None


class Checked(Fact):
    type: Literal["checked"] = "checked"
    ok: bool
    lines: tuple[str, ...]


class Attacked(Fact):
    type: Literal["attacked"] = "attacked"
    verdict: Literal["pass", "flag", "unsure"]
    text: str
    provider: str
    independent: bool


class Presented(Fact):
    """The draft is in its folder, and from now on a change to it is the user's."""

    type: Literal["presented"] = "presented"


class Approved(Fact):
    type: Literal["approved"] = "approved"
    digest: str


class Installed(Fact):
    type: Literal["installed"] = "installed"


class Direction(Fact):
    title: str
    hypothesis: str
    threshold: float


class Suggested(Fact):
    type: Literal["suggested"] = "suggested"
    directions: tuple[Direction, ...]
    family: str
    memory: str
    """What was known to have been tried, as the model was shown it."""


class Weighed(Fact):
    """The verdict on the next suggested direction, in its final wording."""

    type: Literal["weighed"] = "weighed"
    direction: Direction
    kept: bool
    reframed: bool
    reason: str


class Offered(Fact):
    """The directions are in their file, for the user to edit."""

    type: Literal["offered"] = "offered"


class Hypothesis(Direction):
    id: str
    run_id: str
    alpha: float


class Registered(Fact):
    """All hypotheses at once, before any is run."""

    type: Literal["registered"] = "registered"
    metric: Metric
    rules_hash: str
    hypotheses: tuple[Hypothesis, ...]


class Prepared(Fact):
    """Solvers that belong to no hypothesis have had their chance."""

    type: Literal["prepared"] = "prepared"
    run_id: str | None


class Started(Fact):
    type: Literal["started"] = "started"
    hypothesis: str
    budget: float


class Tested(Fact):
    type: Literal["tested"] = "tested"
    hypothesis: str
    ending: Ending
    reason: str
    """A fixed sentence, fit for a prompt."""
    detail: str = ""
    spent_usd: float = 0


class Written(Fact):
    type: Literal["written"] = "written"
    paper: str
    """The hash of the Markdown file."""


Event = Annotated[
    Opened
    | Adjusted
    | Called
    | CallEnded
    | GapsFound
    | Clarified
    | Drafted
    | Checked
    | Attacked
    | Presented
    | Approved
    | Installed
    | Suggested
    | Weighed
    | Offered
    | Registered
    | Prepared
    | Started
    | Tested
    | Written,
    Field(discriminator="type"),
]
