"""The servers of one command. A night or a study opens them once, and all of its runs share them."""

import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import wait
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from nightloop.config.providers import ProviderSettings
from nightloop.errors import describe_os_error
from nightloop.models.serving.place import ServerError
from nightloop.store.workspace import Workspace

if TYPE_CHECKING:
    from nightloop.models.serving.server import Server

_LOOK_UP_SECONDS = 0.1
_open: ContextVar["Servers"] = ContextVar("servers")


class Servers:
    """Threads may share this. A server starts when it is first asked for, and again if it has died."""

    def __init__(self, workspace: Workspace, on_note: Callable[[str], None]) -> None:
        self.workspace = workspace
        self._on_note = on_note
        self._by_provider: dict[str, Server] = {}
        self._lock = threading.Lock()
        self._closed = False

    def reach(
        self, providers: Mapping[str, ProviderSettings], give_up: Callable[[], object]
    ) -> dict[str, ProviderSettings] | None:
        """Wait for these providers' servers, and return their settings with an address and a key.

        Return None once `give_up` is true, and leave the servers to go on starting. Raise ServerError if
        one fails.
        """
        if give_up():
            return None
        servers = {name: self._server(name, provider) for name, provider in providers.items()}
        while True:
            done, waiting = wait([each.base_url for each in servers.values()], _LOOK_UP_SECONDS)
            for base_url in done:
                base_url.result()
            if not waiting:
                return {
                    name: providers[name].served_at(server.base_url.result(), server.key)
                    for name, server in servers.items()
                }
            if give_up():
                return None

    def close(self) -> None:
        with self._lock, ExitStack() as stack:
            self._closed = True
            for server in self._by_provider.values():
                stack.callback(server.stop)

    def _server(self, name: str, provider: ProviderSettings) -> "Server":
        from nightloop.models.serving.server import Server

        assert provider.serve
        with self._lock:
            if self._closed:
                raise ServerError(f"The server of {name} has been stopped.")
            server = self._by_provider.get(name)
            if server and server.has_died:
                self._on_note(server.report("has ended, so it is started again."))
                server.stop()
            elif server and not server.has_failed:
                return server
            try:
                self._by_provider[name] = Server(self.workspace, name, provider.serve, self._on_note)
            except OSError as error:
                cause = describe_os_error(error)
                raise ServerError(f"The server of {name} could not start. {cause}") from error
            return self._by_provider[name]


@contextmanager
def serving(workspace: Workspace, on_note: Callable[[str], None]) -> Iterator[None]:
    """Models can be served within this block. It starts nothing, and the outermost one stops everything."""
    outer = _open.get(None)
    if outer and outer.workspace == workspace:
        yield
        return
    end_left_servers(workspace, on_note)
    servers = Servers(workspace, on_note)
    token = _open.set(servers)
    try:
        yield
    finally:
        _open.reset(token)
        servers.close()


def open_servers() -> Servers:
    """The servers of the `serving` block that this thread is in."""
    return _open.get()


def end_left_servers(workspace: Workspace, on_note: Callable[[str], None]) -> None:
    if (workspace.signals / "servers").exists():
        from nightloop.models.serving.leftovers import end_leftovers

        end_leftovers(workspace, on_note)
