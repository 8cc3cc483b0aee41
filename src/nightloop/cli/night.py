"""loop night"""

import os
import time
from typing import TYPE_CHECKING, Annotated

import typer

from nightloop.cli.options import JsonOption, QuietOption, WorkspaceOption
from nightloop.cli.output import Output
from nightloop.errors import UsageError

if TYPE_CHECKING:
    from nightloop.store.workspace import Workspace


def night(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check every slot and show the plan.")] = False,
    night_id: Annotated[
        str | None, typer.Option(metavar="ID", help="Resume this night, or start an extra one by this name.")
    ] = None,
    provider: Annotated[
        str | None, typer.Option(metavar="NAME", help="Use it in every research slot, for this night only.")
    ] = None,
    scheduled: Annotated[
        bool, typer.Option("--scheduled", help="If a different night is at work, wait for it to end.")
    ] = False,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
    quiet: QuietOption = False,
) -> None:
    """Run the slots in loop.toml under one deadline and one budget. Run it again to resume."""
    from nightloop.night.launch import choose_night
    from nightloop.store.workspace import Workspace

    home, output = Workspace.locate(workspace), Output(json, quiet)
    chosen = choose_night(home, night_id)
    if dry_run:
        _preview(home, chosen, provider, output)
    else:
        _run(home, chosen, provider, scheduled, output)


def _preview(home: "Workspace", night_id: str, provider: str | None, output: Output) -> None:
    from nightloop.night.env_file import night_variables
    from nightloop.night.plan import night_settings, plan_night, rehearsed
    from nightloop.night.record import NightRecord
    from nightloop.night.telling.notice import recipients
    from nightloop.night.telling.preview import preview

    os.environ.update(night_variables(home))
    record, now = NightRecord(home, night_id), time.time()
    plan = rehearsed(home, plan_night(record, now, provider))
    shown, notice = preview(record, plan, now), recipients(night_settings(home), os.environ)
    exit_code = UsageError.exit_code if plan.faults or notice.faults else 0
    result = {**shown.model_dump(mode="json"), "notice_faults": notice.faults}
    output.finish("\n".join([*shown.lines(), *notice.lines()]), result, exit_code, needs_a_person=True)


def _run(home: "Workspace", night_id: str, provider: str | None, scheduled: bool, output: Output) -> None:
    from nightloop.night.env_file import night_variables
    from nightloop.night.launch import launch_night
    from nightloop.night.plan import night_settings
    from nightloop.night.telling.notice import recipients, send_notice
    from nightloop.night.telling.notify import notify
    from nightloop.night.telling.wording import summary_lines
    from nightloop.report.terminal.progress import watch

    warnings = Output(output.json)
    try:
        os.environ.update(night_variables(home))
    except UsageError as error:
        warnings.note(f"{error} The night goes on without it.")
    with watch(output.stderr, quiet=output.quiet) as watcher:
        launched = launch_night(home, night_id, watcher, provider=provider, queue=scheduled)
    summary, command = launched.summary, night_settings(home).notify
    if launched.had_finished:
        output.note("This night has finished already. For an extra one: loop night --night-id NAME")
    elif command and (trouble := notify(command, summary, home.root)):
        warnings.note(trouble)
    if not launched.had_finished:
        for trouble in send_notice(home, summary, recipients(night_settings(home), os.environ)):
            warnings.note(trouble)
    shown, troubled = "\n".join(summary_lines(summary, home)), any(slot.attention for slot in summary.slots)
    output.finish(shown, summary.model_dump(mode="json"), summary.exit_code, needs_a_person=troubled)
