"""loop check"""

from dataclasses import asdict
from typing import Annotated

import typer

from nightloop.cli.flags import Flags, with_flags
from nightloop.cli.options import JsonOption, QuietOption, WorkspaceOption
from nightloop.cli.output import Output
from nightloop.config.settings import RUN
from nightloop.errors import UsageError


@with_flags(RUN["time"], RUN["sandbox"])
def check(
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="See `loop problems`.")] = None,
    problem: Annotated[str | None, typer.Option(hidden=True)] = None,
    *,
    flags: Flags,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
    quiet: QuietOption = False,
) -> None:
    """Run a problem's starting solver, and attack its verifier with altered solutions."""
    from nightloop.commands.check import check_problem
    from nightloop.commands.check.findings import status
    from nightloop.store.workspace import Workspace

    name = name or problem
    if not name:
        raise UsageError("Name the problem to check: loop check NAME")
    output, home = Output(json, quiet), Workspace.locate(workspace)
    settings = home.config.overridden(flags | {"workers": 1})
    report = check_problem(home, home.problem(name), settings, output.note)
    findings = [asdict(finding) | {"status": status(finding).lower()} for finding in report.findings]
    result = {"ok": report.ok, "problem": name, "findings": findings}
    output.finish("\n".join(report.lines()), result, int(not report.ok))
