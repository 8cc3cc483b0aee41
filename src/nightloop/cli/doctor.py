"""loop doctor"""

import os
import time
from dataclasses import asdict
from typing import TYPE_CHECKING

from nightloop.cli.options import JsonOption, QuietOption, WorkspaceOption
from nightloop.cli.output import Output
from nightloop.errors import NightloopError
from nightloop.report.text import plain

if TYPE_CHECKING:
    from nightloop.commands.doctor import Finding
    from nightloop.store.workspace import Workspace

_STYLES = {"ok": "green", "note": "yellow", "failed": "bold red"}


def doctor(workspace: WorkspaceOption = None, json: JsonOption = False, quiet: QuietOption = False) -> None:
    """Check the workspace, sandboxes, problems and providers. Each failure comes with its remedy."""
    from rich.table import Table
    from rich.text import Text

    from nightloop.commands.doctor import diagnose_workspace
    from nightloop.store.workspace import Workspace

    home = Workspace.locate(workspace)
    night = _night_findings(home)  # This comes first, so that providers are checked with the night's keys.
    findings = [*diagnose_workspace(home), *night]
    table = Table(box=None, show_header=False, pad_edge=False)
    for finding in findings:
        table.add_row(
            Text(finding.state, _STYLES[finding.state]), Text(finding.name), Text(plain(finding.detail))
        )
    healthy = all(finding.state != "failed" for finding in findings)
    Output(json, quiet).finish(
        table, {"ok": healthy, "checks": list(map(asdict, findings))}, int(not healthy)
    )


def _night_findings(home: "Workspace") -> list["Finding"]:
    from nightloop.commands.doctor import Finding
    from nightloop.night.env_file import night_variables
    from nightloop.night.plan import plan_night, rehearsed
    from nightloop.night.record import NightRecord

    try:
        if not (home.config.night and home.config.night.slots):
            return []
        os.environ.update(night_variables(home))
        plan = rehearsed(home, plan_night(NightRecord(home, "night-to-come"), time.time()))
    except NightloopError as error:
        return [Finding("night", "failed", str(error))]
    notices = dict.fromkeys(notice for each in plan.slots for notice in each.notices)
    faults = [Finding("night", "failed", fault) for fault in plan.faults]
    notes = [Finding("night", "note", notice) for notice in notices]
    return [*(faults or [Finding("night", "ok", "every slot passes its dry run")]), *notes]
