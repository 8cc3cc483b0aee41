"""loop schedule"""

from typing import Annotated

import typer

from nightloop.cli.options import JsonOption, QuietOption, WorkspaceOption
from nightloop.cli.output import Output
from nightloop.errors import UsageError

_LINGER = "For it to run while you are logged out: loginctl enable-linger"


def schedule(
    install: Annotated[bool, typer.Option("--install", help="Add or update this workspace's entry.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Remove this workspace's entry.")] = False,
    systemd: Annotated[bool, typer.Option("--systemd", help="Use a systemd timer in place of cron.")] = False,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
    quiet: QuietOption = False,
) -> None:
    """Print the crontab line or systemd timer that starts the night at its `start` in loop.toml."""
    from nightloop.night.schedule import cron
    from nightloop.night.schedule import systemd as timer
    from nightloop.night.schedule.cautions import cautions
    from nightloop.night.schedule.job import job_for, job_name
    from nightloop.store.workspace import Workspace

    if install and remove:
        raise UsageError("Give either --install or --remove, not both.")
    home, output = Workspace.locate(workspace), Output(json, quiet)
    scheduler, kind = (timer, "systemd") if systemd else (cron, "cron")
    if remove:
        removed = scheduler.remove(job_name(home))
        shown = f"{'Removed the' if removed else 'There is no'} {kind} entry for {home.root}."
        return output.finish(shown, {"ok": True, "scheduler": kind, "removed": removed})
    job, warnings = job_for(home), list(cautions(home))
    entry = shown = scheduler.text(job)
    for warning in warnings:
        Output(json).note(warning)
    if install:
        scheduler.install(job)
        news = f"{kind} starts the night every day at {job.start:%H:%M}. Its log is {job.log}."
        shown = f"{news}\n{_LINGER}" if systemd else news
    result = {"scheduler": kind, "entry": entry, "installed": install, "log": job.log, "cautions": warnings}
    return output.finish(shown, {"ok": True, **result}, needs_a_person=not install)
