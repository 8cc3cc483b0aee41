"""problem.toml."""

import shlex
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from nightloop.config.tables import Table
from nightloop.problem.cell_size import CellSize

Goal = Literal["solver", "solution"]


class TargetLists(Table):
    name: str = ""
    development: tuple[str, ...] = Field(min_length=1)
    confirmation: tuple[str, ...] = ()


class Metric(Table):
    """Everything that turns two values into a gain."""

    direction: Literal["min", "max"]
    scale: float | None = Field(None, gt=0)
    resolution: float = Field(0, ge=0)


class Commands(Table):
    """The [solver] table: how to build and run a solver in any language. sh runs both, in its folder."""

    build: str = ""
    command: str = Field(pattern=r"\S")

    @field_validator("build", "command")
    @classmethod
    def _closes_its_quotes(cls, command: str) -> str:
        shlex.split(command)
        return command


class Manifest(Metric):
    seconds: float = Field(gt=0)
    targets: TargetLists = TargetLists.model_construct(development=())
    public: TargetLists | None = None
    goal: Goal = "solver"
    any_target: bool = False
    title: str = ""
    solver: Commands | None = None
    superseded: tuple[str, ...] = ()
    """Files in challengers/ that a better one has replaced. They run only when a user names them."""
    requirements: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    image: str | None = None
    extra: str | None = None
    memory_mb: int = Field(2048, ge=64)
    cores: int = Field(1, ge=1)
    gpus: int = Field(0, ge=0)
    no_answer: Literal["fail", "worst"] = "fail"
    suspect_margin: float = Field(0.01, ge=0)
    verifier_seconds: float = Field(60, gt=0)
    instance_suffixes: tuple[str, ...] = ()
    records_url: str | None = None

    @model_validator(mode="after")
    def _has_instances(self) -> Self:
        if not (self.targets.development or self.public or self.instance_suffixes):
            raise ValueError("[targets] is missing. A problem that only reads files sets instance_suffixes")
        return self

    @property
    def cell_size(self) -> CellSize:
        return CellSize(self.cores, self.gpus)

    @property
    def metric(self) -> Metric:
        return Metric(direction=self.direction, scale=self.scale, resolution=self.resolution)
