"""loop doctor"""

from dataclasses import asdict

from nightloop.cli.options import JsonOption, QuietOption, WorkspaceOption
from nightloop.cli.output import Output
from nightloop.report.text import plain

_STYLES = {"ok": "green", "note": "yellow", "failed": "bold red"}


def doctor(workspace: WorkspaceOption = None, json: JsonOption = False, quiet: QuietOption = False) -> None:
    """Check the workspace, sandboxes, problems and providers. Each failure comes with its remedy."""
    from rich.table import Table
    from rich.text import Text

    from nightloop.commands.doctor import diagnose_workspace
    from nightloop.store.workspace import Workspace

    findings = list(diagnose_workspace(Workspace.locate(workspace)))
    table = Table(box=None, show_header=False, pad_edge=False)
    for finding in findings:
        table.add_row(
            Text(finding.state, _STYLES[finding.state]), Text(finding.name), Text(plain(finding.detail))
        )
    healthy = all(finding.state != "failed" for finding in findings)
    Output(json, quiet).finish(
        table, {"ok": healthy, "checks": list(map(asdict, findings))}, int(not healthy)
    )
