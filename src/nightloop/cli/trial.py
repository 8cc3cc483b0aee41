"""loop try"""

from pathlib import Path
from typing import Annotated

import typer

from nightloop.cli.flags import Flags, with_flags
from nightloop.cli.options import JsonOption, ProblemOption, QuietOption, WorkspaceOption
from nightloop.cli.output import Output
from nightloop.config.settings import RUN


@with_flags(RUN["targets"], RUN["time"], RUN["workers"], RUN["sandbox"], RUN["allow_unisolated"])
def try_(
    file: Annotated[
        Path, typer.Argument(help="A solver, its folder, or a patch for a repository.", show_default=False)
    ],
    problem: ProblemOption,
    against: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Compare with this solver.", show_default="the champion"),
    ] = None,
    pairs: Annotated[
        int | None,
        typer.Option(
            min=1, max=10_000, metavar="N", help="How many pairs to run.", show_default="at least 8"
        ),
    ] = None,
    seed: Annotated[
        int, typer.Option(min=0, max=2**31 - 1, metavar="N", help="The pairs' seeds are drawn from it.")
    ] = 1,
    *,
    flags: Flags,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
    quiet: QuietOption = False,
) -> None:
    """Compare a solver with the champion on development targets, and record nothing."""
    from nightloop.authors.lab.comparison_text import describe
    from nightloop.commands.trial import try_solver
    from nightloop.store.workspace import Workspace

    output, home = Output(json, quiet), Workspace.locate(workspace)
    result = try_solver(
        home, problem, file, against, pairs=pairs, seed=seed, values=flags, on_note=output.note
    )
    shown = describe(result, str(file), str(against or "the champion"))
    output.finish(shown, result.model_dump(), int(result.finding == "failed"), needs_a_person=True)
