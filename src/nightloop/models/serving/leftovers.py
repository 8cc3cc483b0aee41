"""Ending a server for good, and finding those whose owner was killed."""

import socket
from collections.abc import Callable
from contextlib import suppress

from pydantic import ValidationError

from nightloop.models.serving.folder import ServerFolder
from nightloop.models.serving.here import Here
from nightloop.models.serving.job import Job
from nightloop.models.serving.place import Place, ServerError
from nightloop.store.workspace import Workspace


def end_server(place: Place, folder: ServerFolder, provider: str, on_note: Callable[[str], None]) -> bool:
    """If the server cannot be ended, its folder stays, so that the next start finds it."""
    try:
        place.end()
    except ServerError as error:
        folder.release()
        on_note(f"The server of {provider} may still be running, so the next run tries again. {error}")
        return False
    folder.remove(provider)
    return True


def end_leftovers(workspace: Workspace, on_note: Callable[[str], None]) -> None:
    for folder in ServerFolder.all(workspace):
        # Another process may be clearing the same folder, and no run should fail for that.
        with suppress(OSError, ValidationError):
            _end_if_abandoned(folder, on_note)


def _end_if_abandoned(folder: ServerFolder, on_note: Callable[[str], None]) -> None:
    order = folder.read()
    is_job = order.lease_seconds is not None
    # In a copy of a workspace, the folder describes a server that the original may still be using.
    is_copy = order.folder.exists() and not order.folder.samefile(folder.path)
    is_in_reach = is_job or order.owner_host == socket.gethostname()
    if is_in_reach and not is_copy and folder.take_over():
        place = Job(folder, order) if is_job else Here(folder, order)
        if end_server(place, folder, order.provider, on_note):
            on_note(f"A server of {order.provider} was left by an earlier command. It is gone now.")
