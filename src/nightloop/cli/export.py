"""loop export"""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from nightloop.cli.options import JsonOption, ProblemOption, QuietOption, WorkspaceOption
from nightloop.cli.output import Output


def export(
    problem: ProblemOption,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder for the package.")],
    name: Annotated[str, typer.Option("--name", metavar="PACKAGE", help="The name to import it by.")],
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
    quiet: QuietOption = False,
) -> None:
    """Write the champion as a package that pip installs without nightloop."""
    from nightloop.commands.export.exporting import export_champion
    from nightloop.store.workspace import Workspace

    result = export_champion(Workspace.locate(workspace), problem, out, name)
    install = shlex.join(["pip", "install", "-c", str(result.out / "constraints.txt"), str(result.out)])
    lines = [
        f"Exported the champion {result.champion_hash[:12]} of {problem} as {name} {result.version}.",
        *result.notes,
        f"Install it with: {install}",
        f"Then call {name}.solve(instance, seconds, seed).",
    ]
    Output(json, quiet).finish("\n".join(lines), result.model_dump(mode="json"))
