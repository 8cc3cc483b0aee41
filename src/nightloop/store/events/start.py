"""What a run fixes when it starts, and the limits that it gets when it is resumed."""

from typing import Literal

from pydantic import Field, JsonValue

from nightloop.config.mission import Mission
from nightloop.problem.cell_size import ONE_CORE, CellSize
from nightloop.problem.floor import Floor
from nightloop.problem.manifest import Goal, Metric
from nightloop.problem.records import Record
from nightloop.store.events.candidates import Leader
from nightloop.store.formats import Fact
from nightloop.store.pull_request import Revision

Mode = Literal["research", "evaluation", "calibration"]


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
    leader: Leader | None = None
    keeps_leader: bool = False
    """Whether this run decides who leads next. A short run, or one that tests a hypothesis, does not."""
    race_salt: str = ""
    """If it is set, the race's seeds are this run's own. Otherwise they are the same on every night."""
    left_out: tuple[str, ...] = ()
    """A sentence on each of a repository's confirmed changes and challengers that no longer applies."""
    revision: Revision | None = None
    """It is set if the run answers the comments on a pull request."""

    @property
    def all_settings(self) -> dict[str, JsonValue]:
        """A run from before the lab has no `turns`, and goes on with single replies."""
        return {"turns": 1, **self.settings}

    @property
    def is_short(self) -> bool:
        return self.seconds < (self.champion_seconds or 0)


class Resumed(Fact):
    type: Literal["resumed"] = "resumed"
    limits: Limits
