"""The `[providers.NAME.serve]` table of loop.toml: a model's server that nightloop starts and stops."""

import re
from typing import Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from nightloop.config.tables import Table

_HOST_OPTION = re.compile(r"(?<!\S)--host[= ]+['\"]?([^\s'\"]+)")
_LOOPBACK = re.compile(r"\{host\}|localhost|127(\.\d+){3}|::1|\$.*")
_OUR_OPTIONS = re.compile(
    r"(?<!\S)(-[JaoeD]|--(job-name|array|output|error|chdir|export|wrap|wait|clusters)(?![\w-])|-[MW])"
)


class ServerJob(Table):
    """The Slurm job that a server runs in."""

    queue_minutes: float = Field(default=60, gt=0)
    walltime: str = Field(default="12:00:00", pattern=r"^(\d+-)?\d+(:\d\d){0,2}$")
    partition: str | None = Field(default=None, pattern=r"^\S+$")
    account: str | None = Field(default=None, pattern=r"^\S+$")
    cores: int | None = Field(default=None, ge=1)
    gpus: int = Field(default=0, ge=0)
    memory_mb: int | None = Field(default=None, ge=1)
    directives: tuple[str, ...] = ()
    """More options for sbatch."""
    prologue: tuple[str, ...] = ()
    """Shell lines that run before the server starts."""
    interface: str | None = Field(default=None, pattern=r"^\S+$")
    """The node's network interface on which the server is reached."""

    @field_validator("directives")
    @classmethod
    def _leave_the_job_findable(cls, directives: tuple[str, ...]) -> tuple[str, ...]:
        for directive in directives:
            if not directive.startswith("-") or "\n" in directive:
                raise ValueError("each must be one line of sbatch options, such as '--qos=long'")
            if ours := _OUR_OPTIONS.search(directive):
                raise ValueError(f"{ours[0]} cannot be set, or nightloop could not follow the job")
        return directives


class ServeSettings(Table):
    model_config = ConfigDict(hide_input_in_errors=True)

    command: tuple[str, ...]
    key_env: str | None = None
    """The variable in which the server gets the key that is made for it."""
    ready_minutes: float = Field(default=20, gt=0)
    cores: int = Field(default=0, ge=0)
    """How many of this machine's cores the server has to itself. With none, it shares them with cells."""
    slurm: ServerJob | None = None

    @field_validator("command")
    @classmethod
    def _takes_a_port_and_no_key(cls, command: tuple[str, ...]) -> tuple[str, ...]:
        if not any("{port}" in word for word in command[1:]):
            raise ValueError('it must list the program and its arguments, with "{port}" for the port')
        if any("\0" in word for word in command):
            raise ValueError("it may hold no null character")
        if any("{key}" in word or word.partition("=")[0] == "--api-key" for word in command):
            raise ValueError("other users can read a command line, so pass the key with 'key_env' alone")
        return command

    @model_validator(mode="after")
    def _is_protected(self) -> Self:
        if self.key_env is not None:
            if not re.fullmatch(r"[A-Za-z_]\w*", self.key_env, re.ASCII):
                raise ValueError("'key_env' takes the name of an environment variable, never a key")
            return self
        remedy = "Set 'key_env' to the variable that it reads its key from (LLAMA_API_KEY, VLLM_API_KEY)"
        if self.slurm:
            raise ValueError(f"a server in a Slurm job needs a key. {remedy}")
        if not all(map(_LOOPBACK.fullmatch, _HOST_OPTION.findall(" ".join(self.command)))):
            raise ValueError(f"a server without a key may listen only on the loopback address. {remedy}")
        return self

    @model_validator(mode="after")
    def _has_cores_in_one_place(self) -> Self:
        if self.slurm and self.cores:
            raise ValueError("'cores' is for a server on this machine. A job's go in its 'slurm' table")
        return self
