"""loop revise"""

from typing import Annotated

import typer

from nightloop.cli.flags import Flags, with_flags
from nightloop.cli.options import JsonOption, QuietOption, WorkspaceOption
from nightloop.cli.output import Output
from nightloop.config.settings import REVISE_FLAGS


@with_flags(*REVISE_FLAGS)
def revise(
    flags: Flags,
    pull_request: Annotated[
        str | None,
        typer.Option(metavar="WHICH", help="Its number, address or branch.", show_default="the latest"),
    ] = None,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
    quiet: QuietOption = False,
) -> None:
    """Answer collaborators' comments on a pull request with a new commit, confirmed against the base.

    It sends nothing to the pull request: `loop approve` and `loop publish` do that.
    """
    from nightloop import api
    from nightloop.publish.review.revise import plan
    from nightloop.report.terminal.progress import watch
    from nightloop.report.terminal.summary import preview_summary, run_summary
    from nightloop.store.workspace import Workspace

    output, home = Output(json, quiet), Workspace.locate(workspace)
    planned = plan(home, flags, pull_request, output.note)
    about = {"pull_request": planned.pull_request, "comments": planned.comments, "left_out": planned.left_out}
    if planned.request is None:
        nothing = {"ok": True, "status": "nothing_to_revise", "detail": planned.why_not, "promoted": False}
        return output.finish(planned.why_not, nothing | about)
    with watch(output.stderr, quiet=quiet or planned.request.asked(home).dry_run) as watcher:
        launched = api.run_requested(home, planned.request, watcher)
    if isinstance(launched, api.Preview):
        facts = launched.model_dump(mode="json") | about
        return output.finish(preview_summary(launched), facts, needs_a_person=True)
    result = launched.result
    facts, needs_a_person = result.model_dump(mode="json") | about, result.promoted or bool(result.attention)
    return output.finish(run_summary(launched), facts, result.exit_code, needs_a_person=needs_a_person)
