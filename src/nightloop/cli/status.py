"""loop status"""

from nightloop.cli.options import JsonOption, QuietOption, WorkspaceOption
from nightloop.cli.output import Output


def status(workspace: WorkspaceOption = None, json: JsonOption = False, quiet: QuietOption = False) -> None:
    """Show what is at work, its time and money, and what can be resumed."""
    from nightloop.night.telling.activity import existing_workspace, survey

    found = survey(existing_workspace(workspace))
    Output(json, quiet).finish(
        "\n".join(found.lines()),
        found.model_dump(mode="json"),
        needs_a_person=bool(found.paused or found.resumable or found.faults or found.attention),
    )
