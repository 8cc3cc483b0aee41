"""Everything that a study's log can record. Hashes name blobs beside the log."""

from typing import Annotated, Literal

from pydantic import Field, JsonValue

from nightloop.problem.manifest import Metric
from nightloop.store.events import CallEnded
from nightloop.store.formats import Fact
from nightloop.store.searches import Paper, Search
from nightloop.study.asking import Called

Ending = Literal["confirmed", "refuted", "inconclusive", "broken_harness", "out_of_budget"]


class Snapshot(Fact):
    hash: str
    """Of the user's text, or of a PDF's bytes."""
    text: str
    """The blob, which lacks any secret or local path that the text holds."""
    paper: Paper | None = None
    """For a reference, what the file says about itself."""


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
    query: str = ""
    """The words with which the model would look for earlier work on it."""


class Searching(Fact):
    """This is recorded before a query is sent. Its key is that of the question that the search is for."""

    type: Literal["searching"] = "searching"
    key: str
    query: str
    sources: tuple[str, ...]


class Searched(Fact):
    type: Literal["searched"] = "searched"
    key: str
    direction: str
    """The title of the direction that it was for. It is empty for the statement."""
    search: Search
    shown: str
    """The blob with what the model was shown."""
    summaries: dict[str, str]
    """A few sentences of each paper, for whoever writes the prose."""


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


def novelty_keys(index: int) -> tuple[str, str]:
    """The keys of the question and the search about a direction: as suggested, and as reframed."""
    return f"novelty/{index}", f"novelty/{index}/reframed"


class Offered(Fact):
    """The directions are in their file, for the user to edit."""

    type: Literal["offered"] = "offered"


class Hypothesis(Direction):
    id: str
    run_id: str
    alpha: float
    """Of its first run."""


class Registered(Fact):
    """All hypotheses at once, before any is run."""

    type: Literal["registered"] = "registered"
    metric: Metric
    rules_hash: str
    hypotheses: tuple[Hypothesis, ...]
    first_iters: int = 0
    """The iterations of each first run. With 0, a hypothesis gets all of them in its only run."""
    second_alpha: float = 0
    """What the second runs share."""


class Prepared(Fact):
    """Solvers that belong to no hypothesis have had their chance."""

    type: Literal["prepared"] = "prepared"
    run_id: str | None


class Started(Fact):
    type: Literal["started"] = "started"
    hypothesis: str
    """For a second run, this is that run's key."""
    budget: float


class Tried(Fact):
    """A run has ended, in a study that may give its hypothesis two."""

    type: Literal["tried"] = "tried"
    key: str
    ending: Ending
    reason: str
    detail: str = ""
    spent_usd: float = 0
    promise: float | None = None
    """The gain for which the hypothesis deserves a second run, if it does."""
    won_for: str | None = None
    """The earlier run whose open confirmation was won in this one."""


class Shortlisted(Fact):
    """The hypotheses that get a second run, in order."""

    type: Literal["shortlisted"] = "shortlisted"
    hypotheses: tuple[str, ...]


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
    | Searching
    | Searched
    | Suggested
    | Weighed
    | Offered
    | Registered
    | Prepared
    | Started
    | Tried
    | Shortlisted
    | Tested
    | Written,
    Field(discriminator="type"),
]
