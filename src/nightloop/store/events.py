"""Everything that a ledger can record. Hashes name blobs beside the ledger."""

from typing import Annotated, Literal

from pydantic import Field, JsonValue

from nightloop.config.mission import Mission
from nightloop.problem.cell_size import ONE_CORE, CellSize
from nightloop.problem.floor import Floor
from nightloop.problem.manifest import Goal, Metric
from nightloop.problem.records import Record
from nightloop.stats.confirmation import Decision, Plan
from nightloop.stats.leading import Tally
from nightloop.store.formats import Fact
from nightloop.store.lab_events import LabEvent, ToolCall
from nightloop.store.machine_events import GpuTimeCounted, OldCellsChecked, Starved
from nightloop.store.measurements import CellRecord, Pair
from nightloop.store.pull_request import Revision
from nightloop.store.race_events import RoundPlanned
from nightloop.store.recheck_events import RecheckOpened, RecheckPaired, RechecksRecalled
from nightloop.store.titles import HuntEvent

CHAMPION = "champion"
OUTSIDE = "outside"
"""The family of code that was submitted through `loop mcp`, where the model that wrote it is not known."""

Mode = Literal["research", "evaluation", "calibration"]
Origin = Literal["bundled", "file", "tuner", "model", "remembered", "carried", "submitted", "leader"]
NoAnswer = Literal["budget", "deadline", "provider_unavailable", "lost"]
Status = Literal[
    "completed",
    "paused",
    "interrupted",
    "provider_unavailable",
    "worker_unavailable",
    "no_work",
    "error",
    "check_failed",
]
CandidateStatus = Literal[
    "invalid",
    "duplicate",
    "failed",
    "suspect",
    "lost",
    "runner_up",
    "unfinished",
    "gate_failed",
    "blocked",
    "rejected",
    "undecided",
    "confirmed",
]


class Population(Fact):
    """What a confirmation draws its instances from. Its claim covers nothing else."""

    targets: dict[str, str]
    """The hash of each target's instance."""
    concealed: bool
    generated: bool

    def describe(self) -> str:
        kind = "concealed" if self.concealed else "development"
        named = f"{len(self.targets)} {kind} target{'s' * (len(self.targets) != 1)}"
        if self.generated:
            return (
                f"{named} and freshly generated instances" if self.targets else "freshly generated instances"
            )
        return f"the {named.removeprefix('1 ')} alone"


class Model(Fact):
    kind: str
    family: str
    model: str | None
    settings_hash: str


class Entrant(Fact):
    """A solver that is in the race from the start."""

    origin: Literal["bundled", "file", "submitted"]
    name: str
    solver: str
    idea: str = ""
    parent: str | None = None


class Limits(Fact):
    budget: float
    wall_minutes: float | None
    deadline_epoch: float | None
    gpu_minutes: float | None = None


class Frozen(Fact):
    """The first event: all that the run's results depend on, fixed before anything is measured."""

    type: Literal["frozen"] = "frozen"
    uid: str
    run_id: str
    problem: str
    version: str
    mode: Mode
    settings: dict[str, JsonValue]
    limits: Limits
    shares_budget: bool
    mission: Mission | None
    problem_files: dict[str, str]
    kept_files: tuple[str, ...]
    """Those of the problem's files that are small enough to keep a copy of."""
    rules_hash: str
    metric: Metric
    goal: Goal = "solver"
    value_source: str
    imported: bool = False
    floors: dict[str, Floor]
    seconds: float
    cell_size: CellSize = ONE_CORE
    champion: str
    champion_seconds: float | None
    """The time per cell at which the champion was confirmed."""
    entrants: tuple[Entrant, ...]
    target_set: str
    targets: dict[str, str]
    """The hash of each development target's instance, in race order."""
    population: Population
    records: dict[str, Record]
    sandbox: str
    image: str
    packages: dict[str, str] = Field(default_factory=dict)
    """The version of every package in the image. A ready-made image's are not known."""
    installed: tuple[str, ...] = ()
    """Those that were installed for the workers, and not copied from beside nightloop, as `name==version`."""
    isolated: bool
    workers: int
    models: dict[str, Model]
    authors: tuple[str, ...] = Field(alias="seats")
    """The providers that are asked for a candidate in each iteration."""
    policy: str
    leader: "Leader | None" = None
    keeps_leader: bool = False
    """Whether this run decides who leads next. A short run, or one that tests a hypothesis, does not."""
    race_salt: str = ""
    """If it is set, the race's seeds are this run's own. Otherwise they are the same on every night."""
    left_out: tuple[str, ...] = ()
    """A sentence on each of a repository's confirmed changes that no longer applies."""
    revision: Revision | None = None
    """It is set if the run answers the comments on a pull request."""

    @property
    def is_short(self) -> bool:
        return self.seconds < (self.champion_seconds or 0)


class Resumed(Fact):
    type: Literal["resumed"] = "resumed"
    limits: Limits


class Question(Fact):
    """Something to ask a model. It may take several calls to find one that answers."""

    id: int
    purpose: str
    """The name of a task in models/roles.py."""
    preferred: str | None = Field(alias="seat")
    """The provider to try first. A review has none, because it goes to another family than the author's."""
    prompt: str
    subject: str | None = None
    parents: tuple[str, ...] = ()
    island: int = 0
    iteration: int = 0
    role: str | None = None
    no_stand_in: bool = False
    """The user gave its role this provider, so no other may take the call."""
    turns: int = 1
    """How many replies it may take. With more than one, it is answered in the lab."""
    tools: tuple[str, ...] = ()
    asked_by: int | None = None
    """The question whose model asked this one."""


class Asked(Fact):
    type: Literal["asked"] = "asked"
    questions: tuple[Question, ...]


class CallStarted(Fact):
    type: Literal["call_started"] = "call_started"
    call: int
    question: int
    provider: str
    model: str | None
    reserved_usd: float
    routed: str


class CallEnded(Fact):
    type: Literal["call_ended"] = "call_ended"
    call: int
    cost_usd: float
    reply: str | None = None
    failure: str | None = None
    detail: str = ""
    retry_at: float | None = None
    model: str | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    parameters: dict[str, JsonValue] = Field(default_factory=dict)
    calls: tuple[ToolCall, ...] = ()
    thinking: str | None = None
    """The blob with the thinking that the model's maker wants sent back with later turns."""


class Unanswered(Fact):
    type: Literal["unanswered"] = "unanswered"
    question: int
    cause: NoAnswer
    detail: str


class Verdict(Fact):
    status: CandidateStatus = Field(alias="fate")
    reason: str


class Proposed(Fact):
    """A candidate and its lineage, written once."""

    type: Literal["proposed"] = "proposed"
    candidate: str
    origin: Origin
    provider: str
    idea: str
    kind: str = "other"
    solver: str | None = None
    fingerprint: str | None = None
    parents: tuple[str, ...] = ()
    family: str | None = None
    """The model family that wrote its code, if one did. Such code needs a review."""
    island: int = 0
    iteration: int = 0
    question: int | None = None
    replaces: str | None = None
    repairs: int = 0
    revisions: int = 0
    refused: Verdict | None = None
    """Why it never gets a cell."""


class LeaderStep(Fact):
    """One change on the way from the champion to the leader."""

    solver: str
    run_id: str
    provider: str
    idea: str
    gain: float
    """What it seemed to add to its parent. It was chosen for that figure, so the figure flatters it."""


class Leader(Fact):
    """The best solver so far on development results. Nothing about it is confirmed."""

    proposal: Proposed
    gain: float
    line: tuple[LeaderStep, ...]
    tally: Tally = Tally()
    """Its gains on the champion in the runs since the one that chose it."""
    nights: int = 0
    """How many runs have failed to improve on it."""

    @property
    def solver(self) -> str:
        return self.line[-1].solver


class ProposingEnded(Fact):
    type: Literal["proposing_ended"] = "proposing_ended"
    reason: str
    detail: str = ""


class JobStarted(Fact):
    type: Literal["job_started"] = "job_started"
    job: str


class JobFaulted(Fact):
    """The machine failed. Nothing is held against any solver."""

    type: Literal["job_faulted"] = "job_faulted"
    job: str
    detail: str


class Raced(Fact):
    type: Literal["raced"] = "raced"
    candidate: str
    """Its name, or CHAMPION."""
    position: int
    cell: CellRecord


class Measured(Fact):
    """A cell outside the race and the confirmation."""

    type: Literal["measured"] = "measured"
    purpose: Literal["evaluation", "drift", "baseline"]
    index: int
    cell: CellRecord
    reference: CellRecord | None = None
    """The recorded cell that this one repeats."""


class Judged(Fact):
    type: Literal["judged"] = "judged"
    candidate: str
    verdict: Verdict


class FinalistNamed(Fact):
    type: Literal["nominated"] = "nominated"
    candidate: str


class SiblingPaired(Fact):
    type: Literal["sibling_paired"] = "sibling_paired"
    candidate: str
    pair: Pair


class Reviewed(Fact):
    type: Literal["reviewed"] = "reviewed"
    candidate: str
    question: int
    verdict: Literal["pass", "flag", "unsure", "none"]
    provider: str | None
    independent: bool
    text: str
    panel: tuple[int, ...] = ()
    """The questions of the other reviewers, if a panel gave this verdict together."""


class ConfirmationOpened(Fact):
    type: Literal["confirmation_opened"] = "confirmation_opened"
    candidate: str
    plan: Plan
    secret: str
    """Drawn after the finalist was fixed. Every pair's instance, seed and order follow from it."""
    earlier_confirmations: int
    """How many confirmations had drawn from the same named targets before."""
    carried: tuple[Pair, ...] = ()
    carried_from: str | None = None
    carried_review: Reviewed | None = None
    carried_siblings: tuple[Pair, ...] = ()


class Paired(Fact):
    type: Literal["paired"] = "paired"
    candidate: str
    pair: Pair


class Decided(Fact):
    type: Literal["decided"] = "decided"
    candidate: str
    decision: Decision
    verdict: Verdict


class Learned(Fact):
    """A post-mortem on one candidate. If no candidate is named, it is the run's retrospective."""

    type: Literal["learned"] = "learned"
    question: int
    candidate: str | None
    text: str


class Claims(Fact):
    """Three separate claims, and whether the strict release check allows publishing them."""

    beats_champion: bool = False
    beats_baseline: bool | None = None
    """None if the problem has no baseline, or it was not run."""
    beats_record: dict[str, float] = Field(default_factory=dict)
    publishable: bool = False
    why_not: str = ""


class Concluded(Fact):
    """Nothing more is measured. The evidence is the view of the ledger at this line."""

    type: Literal["concluded"] = "concluded"
    status: Status
    stop_reason: str
    detail: str = ""
    claims: Claims = Claims()
    leader: Leader | None = None
    out_of_alpha: bool = False
    """--lifetime-alpha was set below what earlier confirmations had spent, so none could start."""


class Promoted(Fact):
    type: Literal["promoted"] = "promoted"
    candidate: str
    evidence_path: str
    branch: str | None = None
    draft: bool = False


class Ended(Fact):
    """An invocation ends. The run can be resumed unless this is `final`."""

    type: Literal["ended"] = "ended"
    status: Status
    detail: str = ""
    final: bool = False
    successor: str | None = None
    """The champion that another run, or a rollback, has put in place of this run's."""


Event = Annotated[
    Frozen
    | Resumed
    | Asked
    | CallStarted
    | CallEnded
    | Unanswered
    | LabEvent
    | HuntEvent
    | Proposed
    | ProposingEnded
    | JobStarted
    | JobFaulted
    | Starved
    | OldCellsChecked
    | GpuTimeCounted
    | Raced
    | RoundPlanned
    | Measured
    | Judged
    | FinalistNamed
    | SiblingPaired
    | Reviewed
    | ConfirmationOpened
    | Paired
    | Decided
    | Learned
    | RechecksRecalled
    | RecheckOpened
    | RecheckPaired
    | Concluded
    | Promoted
    | Ended,
    Field(discriminator="type"),
]
