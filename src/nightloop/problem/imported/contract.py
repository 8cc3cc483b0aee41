"""The problem.toml of an imported task."""

from pathlib import PurePosixPath
from typing import Literal, Self

from pydantic import Field, model_validator

from nightloop.config.tables import Table
from nightloop.problem.manifest import Manifest, TargetLists

Interface = Literal["function", "results", "script"]
"""OpenEvolve's `evaluate(path)`, ShinkaEvolve's folder of results, or SkyDiscover's `evaluate.sh`."""

TASK_FOLDER = "task"
MAX_TASK_BYTES = 32_000_000


class Task(Table):
    interface: Interface
    program: str = Field(min_length=1)
    evaluator: str = Field(min_length=1)
    stage_thresholds: tuple[float, ...] = ()
    """Without any, `evaluate` is called and the stages are not."""
    unscored_metrics: tuple[str, ...] = ()
    arguments: tuple[str, ...] = ()
    variables: dict[str, str] = Field(default_factory=dict)
    container_folder: str = Field("", pattern=r"^(/.*[^/])?$")
    has_test: bool = False
    helpers: tuple[str, ...] = ()
    """The task's files that the lab's shell may see."""

    @model_validator(mode="after")
    def _only_a_script_has_a_test(self) -> Self:
        if self.has_test and self.interface != "script":
            raise ValueError('has_test needs interface = "script"')
        return self

    @property
    def solver_name(self) -> str:
        return f"solver{PurePosixPath(self.program).suffix}"


class Contract(Table):
    seconds: float = Field(gt=0)
    imported: Task
    title: str = ""
    requirements: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    image: str | None = None
    memory_mb: int = Field(2048, ge=64)
    cores: int = Field(1, ge=1)
    gpus: int = Field(0, ge=0)

    @property
    def manifest(self) -> Manifest:
        concealed = ("test",) if self.imported.has_test else ()
        return Manifest(
            **self.model_dump(exclude={"imported"}),
            direction="max",
            targets=TargetLists(name="the task's evaluator", development=("train",), confirmation=concealed),
        )
