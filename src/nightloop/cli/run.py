"""loop run"""

from typing import Annotated

import typer

from nightloop.cli.flags import Flags, with_flags
from nightloop.cli.options import JsonOption, QuietOption, WorkspaceOption
from nightloop.cli.output import Output
from nightloop.config.settings import RUN


@with_flags(*RUN.values())
def run(
    flags: Flags,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
    quiet: QuietOption = False,
    # Discovery Loop's cron lines hold these. Runs never publish, and the ledger records all routing.
    no_publish: Annotated[bool, typer.Option("--no-publish", hidden=True)] = False,
    routing_journal: Annotated[str | None, typer.Option(hidden=True)] = None,
) -> None:
    """Race candidates against the champion, and promote one if fresh pairs confirm it.

    Every flag can also be set in loop.toml, with underscores for dashes.
    """
    from nightloop import api
    from nightloop.report.terminal.progress import watch
    from nightloop.report.terminal.summary import preview_summary, run_summary
    from nightloop.store.workspace import Workspace

    output, home = Output(json, quiet), Workspace.locate(workspace)
    is_dry = home.config.overridden(flags).dry_run  # A dry run has no progress to show.
    with watch(output.stderr, quiet=quiet or is_dry) as watcher:
        launched = api.run_watched(home, flags, watcher)
    if isinstance(launched, api.Preview):
        return output.finish(preview_summary(launched), launched.model_dump(mode="json"), needs_a_person=True)
    result = launched.result
    shown, facts = run_summary(launched), result.model_dump(mode="json")
    return output.finish(shown, facts, result.exit_code, needs_a_person=bool(result.attention))
