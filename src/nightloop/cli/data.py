"""loop data"""

from pathlib import Path
from typing import Annotated

import typer

from nightloop.cli.help import GroupedOptions
from nightloop.cli.options import JsonOption, QuietOption, WorkspaceOption
from nightloop.cli.output import Output
from nightloop.errors import UsageError
from nightloop.report.text import counted

app = typer.Typer(help="Install a problem's public instances.", rich_markup_mode=None)


@app.command(cls=GroupedOptions)
def fetch(
    problem: Annotated[str, typer.Argument(help="See `loop problems`.", show_default=False)],
    source: Annotated[
        Path | None, typer.Option("--from", metavar="DIR", help="Copy from this folder; download nothing.")
    ] = None,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
    quiet: QuietOption = False,
) -> None:
    """Install a problem's public instances, checked against pinned hashes."""
    from nightloop.problem.downloads import copy_instances, download_instances, public_instances
    from nightloop.store.workspace import Workspace

    output, home = Output(json, quiet), Workspace.locate(workspace)
    chosen, folder = home.problem(problem), home.data(problem)
    instances = list(public_instances(chosen).values())
    if not instances:
        raise UsageError(f"The problem {problem} has no public instances; it needs no download.")
    if source:
        copy_instances(instances, source.expanduser(), folder)
    else:
        wanted = [instance for instance in instances if not instance.is_in(folder)]
        for done, name in enumerate(download_instances(wanted, folder), start=1):
            output.note(f"{done}/{len(wanted)} {name}")
    missing = [instance.target for instance in instances if not instance.is_in(folder)]
    in_use = home.targets(chosen).in_use()
    shown = (
        f"{len(instances) - len(missing)} of {counted(len(instances), 'instance')} "
        f"are installed in {home.relative(folder)}.\n"
        f"Runs use {in_use.name}: "
        f"{len(in_use.development)} development and {len(in_use.concealed)} concealed targets."
    )
    result = {
        "ok": True,
        "installed": len(instances) - len(missing),
        "missing": missing,
        "target_set": in_use.name,
    }
    output.finish(shown, result)
