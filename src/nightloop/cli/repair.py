"""loop repair"""

from typing import Annotated

import typer

from nightloop.cli.options import JsonOption, QuietOption, WorkspaceOption
from nightloop.cli.output import Output
from nightloop.report.text import plain


def repair(
    problem: Annotated[str | None, typer.Option(metavar="NAME", help="Only this problem.")] = None,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
    quiet: QuietOption = False,
) -> None:
    """Rebuild a damaged journal, and restore damaged evidence from its run."""
    from nightloop.commands.integrity.repair import repair_workspace
    from nightloop.store.workspace import Workspace

    result = repair_workspace(Workspace.locate(workspace), problem)
    lines = list(result.repairs)
    if result.faults:
        lines += ["This could not be repaired:", *(f"  {fault}" for fault in result.faults)]
    shown = "\n".join(map(plain, lines)) or "Nothing needs repair."
    Output(json, quiet).finish(shown, result.model_dump(mode="json"), int(not result.ok))
