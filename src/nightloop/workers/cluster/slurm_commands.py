"""Slurm's own commands, and a note of each run's jobs that outlives `kill -9`."""

import os
import re
import secrets
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from nightloop.errors import MachineError
from nightloop.workers.remains import is_dead, owner

COMMAND_SECONDS = 30

_PASSED_ON = re.compile(
    r"PATH|LD_LIBRARY_PATH|HOME|USER|LOGNAME|LANG|NIGHTLOOP_CACHE|XDG_CACHE_HOME"
    r"|SLURM_CONF|SLURM_CONF_SERVER|SBATCH_(ACCOUNT|PARTITION|QOS|RESERVATION)"
)
_NOTE = re.compile(r"slurm-(?P<token>[0-9a-f]{16})-(?P<owner>.+)")


def slurm_variables() -> dict[str, str]:
    """sbatch copies its environment into the job, and ours may hold keys."""
    return {name: value for name, value in os.environ.items() if _PASSED_ON.fullmatch(name)}


class JobName:
    """A random name for one run's jobs. Unlike their ids, it can be noted before they exist."""

    def __init__(self, notes: Path, token: str | None = None, mark: str | None = None) -> None:
        token = token or secrets.token_hex(8)
        self.text = f"nightloop-{token}"
        self._note = notes / f"slurm-{token}-{mark or owner()}"

    def remember(self) -> None:
        self._note.parent.mkdir(parents=True, exist_ok=True)
        self._note.touch()

    def count_jobs(self) -> int:
        """Count the jobs that are waiting or running."""
        return len(self._ask("squeue", "--noheader", "--format=%i").split())

    def cancel_jobs(self, on_note: Callable[[str], None]) -> bool:
        try:
            self._ask("scancel")
        except MachineError as error:
            on_note(f"{error} The next start tries again; or run: scancel --name {self.text}")
            return False
        return True

    def forget(self) -> None:
        self._note.unlink(missing_ok=True)

    def _ask(self, program: str, *options: str) -> str:
        return ask_slurm([program, f"--name={self.text}", f"--user={os.getuid()}", *options])


def ask_slurm(command: Sequence[str], script: str = "", variables: Mapping[str, str] | None = None) -> str:
    """Run one of Slurm's commands, and return what it printed."""
    try:
        reply = subprocess.run(
            command,
            input=script,
            env={**slurm_variables(), **(variables or {})},
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=COMMAND_SECONDS,
            start_new_session=True,  # a second Ctrl-C should not stop a scancel
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise MachineError(f"{command[0]} failed: {error}.") from error
    if reply.returncode:
        raise MachineError(f"{command[0]} failed: {reply.stderr.strip()}.")
    return reply.stdout


def cancel_abandoned_jobs(notes: Path, on_note: Callable[[str], None]) -> None:
    for path in notes.glob("slurm-*"):
        if (note := _NOTE.fullmatch(path.name)) and is_dead(note["owner"]):
            name = JobName(notes, note["token"], note["owner"])
            if name.cancel_jobs(on_note):
                name.forget()
                on_note(f"Cancelled any Slurm jobs left by a run that was killed ({name.text}).")
