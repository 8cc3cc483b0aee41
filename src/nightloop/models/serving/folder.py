"""What is written down about a server, so that it can be found after `kill -9`. Its key never is."""

import json
import os
import secrets
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock, Timeout
from pydantic import BaseModel
from rich.text import Text

from nightloop.files import write_atomically
from nightloop.models.serving import keeper
from nightloop.store.workspace import Workspace

_TAIL_LINES = 15
_TAIL_BYTES = 1500


class Order(BaseModel):
    """What the keeper is to run, and for whom."""

    provider: str
    folder: Path
    owner_host: str
    command: list[str]
    key_env: str | None
    cores: list[int] = []
    interface: str | None = None
    lease_seconds: float | None = None
    """Only a Slurm job has this. It ends once its order has not been touched for so long."""
    group: int | None = None
    """The id of its process group, once it runs on this machine."""


class ServerFolder:
    """`.nightloop/servers/TOKEN/`. Its owner holds its lock, which the system frees when the owner dies."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.token = path.name
        self.log = path / "log"
        self.workspace_root = path.parents[2]
        self._lock = FileLock(path / "lock", thread_local=False)

    @classmethod
    def new(cls, workspace: Workspace) -> "ServerFolder":
        folder = cls(workspace.signals / "servers" / secrets.token_hex(8))
        folder.path.mkdir(mode=0o700, parents=True)
        folder._lock.acquire()
        folder.log.touch(mode=0o600)
        return folder

    @classmethod
    def all(cls, workspace: Workspace) -> list["ServerFolder"]:
        return [cls(order.parent) for order in sorted(workspace.signals.glob(f"servers/*/{keeper.ORDER}"))]

    @property
    def keeper_command(self) -> list[str]:
        return [sys.executable, "-E", "-P", keeper.__file__, str(self.path)]

    def take_over(self) -> bool:
        """Become its owner, unless it has one."""
        try:
            self._lock.acquire(timeout=0)
        except Timeout:
            return False
        return True

    def release(self) -> None:
        self._lock.release()

    def read(self) -> Order:
        return Order.model_validate_json((self.path / keeper.ORDER).read_bytes())

    def write(self, order: Order) -> None:
        write_atomically(self.path / keeper.ORDER, order.model_dump_json().encode())

    def renew_lease(self) -> None:
        with suppress(OSError):
            os.utime(self.path / keeper.ORDER)

    def address(self) -> tuple[str, int] | None:
        """The server's host and port, once it has been started."""
        try:
            host, port = json.loads((self.path / keeper.ADDRESS).read_bytes())
        except FileNotFoundError:
            return None
        return host, port

    def end_of_log(self) -> str:
        try:
            with self.log.open("rb") as file:
                file.seek(max(0, self.log.stat().st_size - _TAIL_BYTES))
                text = Text.from_ansi(file.read().decode(errors="replace").replace("\r\n", "\n")).plain
        except FileNotFoundError:
            return ""
        return "\n".join([line for line in text.splitlines() if line.strip()][-_TAIL_LINES:])

    def kept_log(self, provider: str) -> Path:
        return self.path.with_name(f"{quote(provider, safe='')}.log")

    def remove(self, provider: str) -> None:
        """The log stays, in place of that of the provider's last server."""
        with suppress(OSError):
            self.log.replace(self.kept_log(provider))
        (self.path / keeper.ORDER).unlink(missing_ok=True)
        self.release()
        shutil.rmtree(self.path, ignore_errors=True)
