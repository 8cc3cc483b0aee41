"""loop pause"""

from nightloop.cli.options import JsonOption, QuietOption, WorkspaceOption
from nightloop.cli.output import Output


def pause(workspace: WorkspaceOption = None, json: JsonOption = False, quiet: QuietOption = False) -> None:
    """Free the machine until `loop resume`. A night waits; a run ends, and can be resumed."""
    from nightloop.night.telling.activity import existing_workspace, survey_after
    from nightloop.store.control import Control

    home = existing_workspace(workspace)
    Control(home).pause()
    reached = survey_after(home, "The workspace is paused.").at_work
    lines = [f"Pausing {', '.join(reached)}."] if reached else []
    lines.append(f"No run or night works in {home.root} until `loop resume`.")
    Output(json, quiet).finish("\n".join(lines), {"ok": True, "paused": True, "reached": reached})
