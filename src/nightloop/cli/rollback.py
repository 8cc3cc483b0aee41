"""loop rollback"""

from typing import Annotated

import typer

from nightloop.cli.options import JsonOption, ProblemOption, QuietOption, WorkspaceOption
from nightloop.cli.output import Output
from nightloop.report.text import one_line, short


def rollback(
    problem: ProblemOption,
    to: Annotated[
        str | None,
        typer.Option(
            metavar="CHAMPION", help="Its number or the start of its hash.", show_default="the one before"
        ),
    ] = None,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
    quiet: QuietOption = False,
) -> None:
    """Restore an earlier champion. The present one is kept, and the change is recorded."""
    from nightloop.engine.results.verify import stored_problems
    from nightloop.store.best.champions import Champions
    from nightloop.store.workspace import Workspace

    home = Workspace.locate(workspace)
    name = problem if problem in stored_problems(home) else home.problem(problem).name
    champion = Champions(home, name).roll_back(to)
    about = one_line(f"{champion.provenance.provider}: {champion.provenance.idea}")
    result = {
        "ok": True,
        "problem": name,
        "champion_hash": champion.solver.hash,
        "name": champion.folder.name,
    }
    Output(json, quiet).finish(
        f"The champion of {name} is now {short(champion.solver.hash)} ({about}).", result
    )
