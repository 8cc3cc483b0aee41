"""loop mcp"""

import sys
from contextlib import redirect_stdout

from nightloop.cli.flags import Flags, with_flags
from nightloop.cli.options import ProblemOption, WorkspaceOption
from nightloop.cli.output import Output
from nightloop.config.settings import RUN


@with_flags(RUN["time"], RUN["targets"], RUN["workers"], RUN["sandbox"], RUN["allow_unisolated"])
def mcp(problem: ProblemOption, *, flags: Flags, workspace: WorkspaceOption = None) -> None:
    """Serve the lab to your own coding client, on stdio. The next run races what it submits."""
    from nightloop.commands.mcp.server import serve
    from nightloop.commands.mcp.session import Session
    from nightloop.store.workspace import Workspace

    with redirect_stdout(sys.stderr):  # A problem's own code may print, and stdout is the client's.
        session = Session(Workspace.locate(workspace), problem, flags, Output(json=False, quiet=False).note)
    serve(session)
