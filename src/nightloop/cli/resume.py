"""loop resume"""

from nightloop.cli.options import JsonOption, QuietOption, WorkspaceOption
from nightloop.cli.output import Output


def resume(workspace: WorkspaceOption = None, json: JsonOption = False, quiet: QuietOption = False) -> None:
    """Lift the pause. A waiting night goes on by itself; for the rest it prints the commands."""
    from nightloop.night.telling.activity import existing_workspace, survey_after
    from nightloop.store.control import Control

    home = existing_workspace(workspace)
    control = Control(home)
    was_paused = control.paused
    control.resume()
    found = survey_after(home, "The workspace is not paused now.")
    lines = ["The pause is lifted." if was_paused else "The workspace was not paused."]
    lines += [f"{night.id} goes on by itself." for night in found.nights]
    lines += [each.line() for each in found.resumable]
    result = {"ok": True, "was_paused": was_paused, **found.model_dump(include={"paused", "resumable"})}
    Output(json, quiet).finish("\n".join(lines), result, needs_a_person=bool(found.resumable))
