"""A server on this machine: a process group, led by its keeper."""

import os
import re
import signal
import subprocess
import time
from collections.abc import Collection
from contextlib import suppress

import psutil

from nightloop.models.serving.folder import Order, ServerFolder
from nightloop.models.serving.keeper import GRACE_SECONDS, MARK, marked_processes, send
from nightloop.models.serving.place import ServerError, Stage

# A server may need Hugging Face's token to fetch its model, but it has no use for other keys.
_SECRET_VARIABLE = re.compile(r"(?!HF_|HUGGING_FACE_).*_(API_KEY|TOKEN)")


class Here:
    def __init__(self, folder: ServerFolder, order: Order, withheld: Collection[str | None] = ()) -> None:
        """The server inherits our environment, except for keys and the variables in `withheld`."""
        self._folder = folder
        self._order = order
        self._withheld = withheld
        self._keeper: subprocess.Popen[bytes] | None = None

    def start(self, key: str) -> str:
        variables = {
            name: value
            for name, value in os.environ.items()
            if name not in self._withheld and not _SECRET_VARIABLE.fullmatch(name)
        }
        variables[MARK] = self._folder.token
        if self._order.key_env:
            variables[self._order.key_env] = key
        with self._folder.log.open("ab") as log:
            self._keeper = subprocess.Popen(
                self._folder.keeper_command,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                cwd=self._folder.workspace_root,
                env=variables,
                start_new_session=True,
            )
        self._order.group = self._keeper.pid
        self._folder.write(self._order)
        return f"process group {self._keeper.pid}"

    def stage(self) -> Stage:
        return "running" if self._keeper and self._keeper.poll() is None else "ended"

    def end(self) -> None:
        group, marked = self._order.group, marked_processes(self._folder.token)
        # The id may have gone to a stranger since it was written down, and a stranger lacks our mark.
        if group and marked.intersection(_members(group)):
            _end_group(group)
        _end_strays(self._folder.token, marked)
        if self._keeper:
            self._keeper.communicate()


def _end_strays(token: str, marked: set[psutil.Process]) -> None:
    """End what has left the group. Its keeper has done so already, unless that was killed."""
    deadline = time.monotonic() + 2 * GRACE_SECONDS
    while marked:
        if time.monotonic() > deadline:
            raise ServerError(
                f"The process {min(each.pid for each in marked)} did not end when it was killed."
            )
        send(marked, signal.SIGKILL)
        time.sleep(0.05)
        marked = marked_processes(token)


def _end_group(group: int) -> None:
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, number)
        deadline = time.monotonic() + 2 * GRACE_SECONDS
        while time.monotonic() < deadline:
            if not _members(group):
                return
            time.sleep(0.05)
    raise ServerError(f"The process group {group} did not end when it was killed.")


def _members(group: int) -> list[psutil.Process]:
    found = []
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if os.getpgid(pid) == group and (process := psutil.Process(pid)).status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found
