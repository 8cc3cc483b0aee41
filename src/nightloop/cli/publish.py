"""loop publish"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from nightloop.cli.options import JsonOption, ProblemOption, QuietOption, WorkspaceOption
from nightloop.cli.output import Output
from nightloop.report.text import short


def publish(
    problem: ProblemOption,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the bundle here, not under bundles/.")
    ] = None,
    push: Annotated[
        str | None, typer.Option(metavar="REMOTE", help="Commit the bundle to this git URL, path or remote.")
    ] = None,
    without_records: Annotated[
        bool, typer.Option("--without-records", help="Claim no record, and so fetch none.")
    ] = False,
    remote: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="For a repository: the remote that gets the branch.", show_default="origin"
        ),
    ] = None,
    no_bundle: Annotated[
        bool, typer.Option("--no-bundle", help="For a repository: only open or revise the pull request.")
    ] = False,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
    quiet: QuietOption = False,
) -> None:
    """Write an approved result as a bundle that a stranger can verify, or send its pull request."""
    from nightloop.night.env_file import night_variables
    from nightloop.publish import publish as publishing
    from nightloop.publish.commands import without_password
    from nightloop.store.workspace import Workspace

    options = publishing.PublishOptions(out, push, remote, without_records, no_bundle)
    home = Workspace.locate(workspace)
    done = publishing.publish(home, problem, options, night_variables(home, missing_ok=True))
    lines = list(done.claims)
    if done.bundle:
        lines.append(f"Bundle: {done.bundle}")
    if push:
        lines.append(f"Pushed to {without_password(push)} in commit {short(done.commit)}.")
    if done.pull_request is not None:
        lines.append(f"Pull request: {done.pull_request}")
    Output(json, quiet).finish("\n".join(lines), {"ok": True, "problem": problem, **asdict(done)})
