"""The problem.toml of a repository."""

import re
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from nightloop.config.tables import Table
from nightloop.problem.floor import Floor

# Variables that steer the loader, the shell, an interpreter or the sandbox.
_STEERING = re.compile(
    r"(LD_|DYLD_|BASH|PYTHON|PERL|RUBY|NODE_|LUA_|GIT_|LC_|MALLOC_|GLIBC_|GCONV_|JAVA_|_JAVA_|JDK_|OMP_).*"
    r"|.*PATH|ENV|IFS|PS[0-4]|SHELL|SHELLOPTS|PROMPT_COMMAND|GLOBIGNORE|POSIXLY_CORRECT|OPTIND|RANDOM"
    r"|HOME|PWD|OLDPWD|TMPDIR|LANG|TZ|CC|CXX|MAKEFLAGS|MAKEFILES|LOOP_CACHE",
    re.IGNORECASE,
)

DEFAULT_FLOOR = Floor(amount=Decimal("0.01"), relative=True)


class Benchmark(Table):
    command: str = Field(min_length=1)
    metric: str = ""
    host_timed: bool = False
    direction: Literal["min", "max"] = "min"
    must_match: tuple[Annotated[str, Field(min_length=1)], ...] = ()
    seed_variable: str = Field("SEED", pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    absolute_floor: Decimal | None = Field(None, ge=0)
    relative_floor: Decimal | None = Field(None, ge=0)
    verify: str | None = None

    @field_validator("seed_variable")
    @classmethod
    def _harmless(cls, name: str) -> str:
        if _STEERING.fullmatch(name):
            raise ValueError(
                "that variable steers the loader or the shell; use one of your own, such as SEED"
            )
        return name

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if bool(self.metric) == self.host_timed:
            raise ValueError("give either a metric, which the command prints, or host_timed = true")
        if self.metric and "direction" not in self.model_fields_set:
            raise ValueError('a metric needs a direction, "min" or "max"')
        if self.host_timed and self.direction == "max":
            raise ValueError('host_timed measures a time, so its direction is "min"')
        if self.metric in self.must_match:
            raise ValueError(f"must_match names the metric {self.metric!r}, which could then never improve")
        if self.absolute_floor is not None and self.relative_floor is not None:
            raise ValueError("give only one of absolute_floor and relative_floor")
        return self

    @property
    def measure(self) -> str:
        """What to call its value."""
        return self.metric or "run time in seconds"

    @property
    def floor(self) -> Floor:
        if self.absolute_floor is not None:
            return Floor(amount=self.absolute_floor, relative=False)
        if self.relative_floor is not None:
            return Floor(amount=self.relative_floor, relative=True)
        return DEFAULT_FLOOR


class Source(Table):
    path: Path
    base: str = Field("HEAD", pattern=r"^[^-]")
    accumulate: bool = False
    editable: tuple[str, ...] = Field(min_length=1)
    shared: tuple[str, ...] = ()
    protected: tuple[str, ...] = ()
    context: tuple[str, ...] = ()
    build: str = ""
    test: str = ""
    tools: tuple[str, ...] = ()
    image: str | None = None


class Contract(Table):
    seconds: float = Field(gt=0)
    repository: Source
    benchmarks: dict[str, Benchmark] = Field(min_length=1)
    title: str = ""
    requirements: tuple[str, ...] = ()
    memory_mb: int = Field(2048, ge=64)
    cores: int = Field(1, ge=1)
    gpus: int = Field(0, ge=0)
    verifier_seconds: float = Field(60, gt=0)
