"""loop stop"""

from nightloop.cli.options import JsonOption, QuietOption, WorkspaceOption
from nightloop.cli.output import Output


def stop(workspace: WorkspaceOption = None, json: JsonOption = False, quiet: QuietOption = False) -> None:
    """End what is at work now, for good. Each run still writes its evidence."""
    from nightloop.models.serving.servers import end_left_servers
    from nightloop.night.telling.activity import existing_workspace, survey_after
    from nightloop.store.control import Control

    home = existing_workspace(workspace)
    try:
        # First, or a quick run would be gone before it is seen.
        reached = survey_after(home, "Whatever is at work is stopping.").at_work
    finally:
        Control(home).stop()
    output = Output(json, quiet)
    end_left_servers(home, output.note)
    shown = (
        f"Stopping {', '.join(reached)}. The evidence is still written, and later nights run as usual."
        if reached
        else f"Nothing is running in {home.root}."
    )
    output.finish(shown, {"ok": True, "reached": reached})
