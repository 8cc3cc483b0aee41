"""loop new"""

from typing import Annotated

import typer

from nightloop.cli.options import JsonOption, QuietOption, WorkspaceOption
from nightloop.cli.output import Output


def new(
    name: Annotated[str, typer.Argument(metavar="NAME", help="What to call the problem.")],
    language: Annotated[
        str, typer.Option(metavar="python|cpp|rust", help="The language of its solver.")
    ] = "python",
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
    quiet: QuietOption = False,
) -> None:
    """Write a small working problem to edit into your own."""
    from nightloop.problem.scaffold import scaffold
    from nightloop.store.workspace import Workspace

    folder = scaffold(name, Workspace.locate(workspace).problems, language)
    solver = "solver.py" if language == "python" else "solver/"
    shown = (
        f"Wrote {folder}, a working problem to edit:\n"
        "  problem.toml  the direction, the time per cell and the targets\n"
        "  problem.py    the instances and the verifier\n"
        f"  {solver:13} the solver to improve on\n"
        "  brief.md      what a model is told\n"
        f"Next: loop check {name}, then loop run --problem {name}"
    )
    Output(json, quiet).finish(shown, {"ok": True, "problem": name, "folder": folder})
