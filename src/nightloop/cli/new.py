"""loop new"""

from pathlib import Path
from typing import Annotated

import typer

from nightloop.cli.options import JsonOption, QuietOption, WorkspaceOption
from nightloop.cli.output import Output
from nightloop.errors import UsageError


def new(
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="What to call the problem.")] = None,
    language: Annotated[
        str, typer.Option(metavar="python|cpp|rust", help="The language of its solver.")
    ] = "python",
    repository: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Improve this git repository. NAME defaults to its folder's name."),
    ] = None,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
    quiet: QuietOption = False,
) -> None:
    """Write a small working problem to edit into your own."""
    from nightloop.problem.repository.scaffold import scaffold_repository
    from nightloop.problem.scaffold import scaffold
    from nightloop.store.workspace import Workspace

    if repository:
        if language != "python":
            raise UsageError("A repository has its own language, so leave out --language.")
        start = scaffold_repository(name, repository, Workspace.locate(workspace).problems)
        Output(json, quiet).finish(start.summary, {"ok": True, "problem": start.name, "folder": start.folder})
        return
    if name is None:
        raise UsageError("Say what to call the problem: loop new NAME, or loop new --repository PATH.")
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
