"""loop dashboard"""

import errno
import socket
import sys
from functools import partial
from typing import Annotated

import typer

from nightloop.cli.options import JsonOption, QuietOption, WorkspaceOption
from nightloop.cli.output import Output
from nightloop.errors import UsageError

USUAL_PORT = 8765


def dashboard(
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")
    ] = USUAL_PORT,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
    quiet: QuietOption = False,
) -> None:
    """Serve the reports live on this machine, with buttons to pause and approve. Ctrl-C ends it."""
    from nightloop.night.record import last_night
    from nightloop.night.telling.activity import existing_workspace
    from nightloop.publish.approval import approve
    from nightloop.report.dashboard.app import Actions
    from nightloop.report.dashboard.guard import LOOPBACK
    from nightloop.report.dashboard.pages import Pages
    from nightloop.report.dashboard.server import serve
    from nightloop.store.control import Control

    home = existing_workspace(workspace)
    pages, control = Pages(home, last_night), Control(home)
    actions = Actions(pause=control.pause, resume=control.resume, approve=partial(approve, home))
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be opened ({error.strerror})"
        raise UsageError(
            f"Port {port} {cause}. Choose another with --port N, or any with --port 0."
        ) from error
    with listener:
        url = f"http://{LOOPBACK}:{listener.getsockname()[1]}/"
        Output(json, quiet).finish(f"The dashboard is at {url}", {"url": url}, needs_a_person=True)
        sys.stdout.flush()
        serve(pages, actions, listener)
