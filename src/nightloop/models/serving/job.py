"""A server in a Slurm job. The job's name is random, so unlike its number it is known before it exists."""

import os
import shlex
import time
from contextlib import suppress

from nightloop.config.serving import ServerJob
from nightloop.errors import MachineError
from nightloop.models.serving.folder import Order, ServerFolder
from nightloop.models.serving.place import ServerError, Stage
from nightloop.workers.cluster.slurm_commands import ask_slurm

LEASE_SECONDS = 600.0
SHORTEST_PAUSE_SECONDS = 1.0
_LONGEST_PAUSE_SECONDS = 15.0
_LEAVING_SECONDS = 15.0


class Job:
    def __init__(self, folder: ServerFolder, order: Order, settings: ServerJob | None = None) -> None:
        self._folder = folder
        self._order = order
        self._settings = settings or ServerJob()
        self._name = f"nightloop-model-{folder.token}"
        self._ours = [f"--name={self._name}", f"--user={os.getuid()}"]
        self._stage: Stage = "queued"
        self._has_no_sbatch = False
        self._submitted_at = self._asked_at = time.monotonic()

    def start(self, key: str) -> str:
        """The key travels in the job's environment, which Slurm shows to no other user."""
        assert self._order.key_env
        try:
            reply = ask_slurm(["sbatch", *self._options()], self._script(), {self._order.key_env: key})
        except MachineError as error:
            self._has_no_sbatch = isinstance(error.__cause__, OSError)
            raise ServerError(f"was not taken by Slurm. {error}") from error
        return f"Slurm job {reply.strip().partition(';')[0]}"

    def stage(self) -> Stage:
        """Slurm is asked less and less often, because its controller serves the whole cluster."""
        now = time.monotonic()
        pause = min(max((now - self._submitted_at) / 10, SHORTEST_PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS)
        if self._stage != "ended" and now - self._asked_at >= pause:
            self._asked_at = now
            with suppress(MachineError):  # A busy controller says nothing about the job.
                states = set(self._jobs().values()) - {"COMPLETING"}
                self._stage = "running" if "RUNNING" in states else "queued" if states else "ended"
        return "running" if self._stage == "queued" and self._folder.address() else self._stage

    def end(self) -> None:
        if self._has_no_sbatch:
            return
        try:
            if numbers := list(self._jobs()):
                ask_slurm(["scancel", *self._ours, *numbers])
        except MachineError as error:
            raise ServerError(f"{error} To end it by hand: scancel --name {self._name}") from error
        deadline = time.monotonic() + _LEAVING_SECONDS
        with suppress(MachineError):
            while numbers and self._jobs() and time.monotonic() < deadline:
                time.sleep(SHORTEST_PAUSE_SECONDS / 2)

    def _jobs(self) -> dict[str, str]:
        """The state of each job with our name, by its number."""
        lines = ask_slurm(["squeue", *self._ours, "--noheader", "--format=%i %T"]).splitlines()
        return {words[0]: words[-1] for words in map(str.split, lines) if words}

    def _options(self) -> list[str]:
        log = str(self._folder.log).replace("%", "%%")
        where = [f"--chdir={self._folder.workspace_root}", f"--output={log}", "--open-mode=append"]
        return ["--parsable", f"--job-name={self._name}", "--export=ALL", "--no-requeue", *where]

    def _script(self) -> str:
        settings = self._settings
        wanted = {
            "time": settings.walltime,
            "partition": settings.partition,
            "account": settings.account,
            "cpus-per-task": settings.cores,
            "gres": settings.gpus and f"gpu:{settings.gpus}",
            "mem": settings.memory_mb and f"{settings.memory_mb}M",
        }
        directives = [f"--{option}={value}" for option, value in wanted.items() if value]
        lines = [
            "#!/usr/bin/env bash",
            *(f"#SBATCH {each}" for each in (*directives, *settings.directives)),
            *settings.prologue,
            f"exec {shlex.join(self._folder.keeper_command)}",
        ]
        return "\n".join(lines) + "\n"
