"""The `[cluster]` table of loop.toml: the Slurm jobs that a run starts for its workers."""

from pathlib import PurePosixPath
from typing import Annotated

from pydantic import Field, field_validator

from nightloop.config.tables import Table

_Word = Annotated[str, Field(pattern=r"^\S+$")]
_OURS = {"-J": "--job-name", "-a": "--array"}


class ClusterSettings(Table):
    jobs: int = Field(default=1, ge=1)
    cores: int | None = Field(default=None, ge=1)
    """The cores of each job, which runs as many cells at once as fit in them."""
    gpus: int | None = Field(default=None, ge=1)
    """The most GPUs of each job. A problem that needs none asks for none."""
    memory_mb: int | None = Field(default=None, ge=1)
    """The memory of each job. By default it is enough for all of its cells."""
    walltime: str = Field(default="08:00:00", pattern=r"^(\d+-)?\d+(:\d\d){0,2}$")
    partition: _Word | None = None
    account: _Word | None = None
    directives: tuple[str, ...] = ()
    """More options for sbatch."""
    prologue: tuple[str, ...] = ()
    """Shell lines that run before the worker starts."""
    python: _Word | None = None
    interface: _Word | None = None
    log_folder: _Word | None = None
    wait_minutes: float = Field(default=30, gt=0)
    """How long a run waits with no usable worker."""

    @field_validator("directives")
    @classmethod
    def _leave_the_jobs_findable(cls, directives: tuple[str, ...]) -> tuple[str, ...]:
        for directive in directives:
            if not directive.startswith("-") or "\n" in directive:
                raise ValueError("each must be one line of sbatch options, such as '--qos=long'")
            for short, long in _OURS.items():
                if any(word.startswith((short, long)) for word in directive.split()):
                    raise ValueError(f"nightloop names and counts the jobs itself, so {long} cannot be set")
        return directives

    @field_validator("log_folder")
    @classmethod
    def _be_absolute(cls, folder: str | None) -> str | None:
        if folder and not PurePosixPath(folder).is_absolute():
            raise ValueError("it must be an absolute path that exists on the nodes")
        return folder
