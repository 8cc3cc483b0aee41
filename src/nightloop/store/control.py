"""Pause and stop, asked for from another process."""

import uuid

from nightloop.files import write_atomically
from nightloop.store.workspace import Workspace


class Control:
    """A pause lasts until it is lifted. A stop affects only the processes that were already running."""

    def __init__(self, workspace: Workspace) -> None:
        self._pause = workspace.signals / "paused"
        self._stop = workspace.signals / "stop"
        self._earlier_stop = self._last_stop()

    @property
    def paused(self) -> bool:
        return self._pause.exists()

    @property
    def stopped(self) -> bool:
        return self._last_stop() not in (self._earlier_stop, b"")

    def pause(self) -> None:
        write_atomically(self._pause, b"")

    def resume(self) -> None:
        self._pause.unlink(missing_ok=True)

    def stop(self) -> None:
        write_atomically(self._stop, uuid.uuid4().hex.encode())

    def _last_stop(self) -> bytes:
        try:
            return self._stop.read_bytes()
        except FileNotFoundError:
            return b""
