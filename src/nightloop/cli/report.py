"""loop report"""

from typing import TYPE_CHECKING, Annotated

import typer

from nightloop.cli.options import JsonOption, QuietOption, WorkspaceOption
from nightloop.cli.output import Output
from nightloop.errors import UsageError

if TYPE_CHECKING:
    from nightloop.store.workspace import Workspace

_OF_A_RUN = {"run_id", "problem", "status", "detail", "promotion", "spent_usd", "cells", "seconds"}


def report(
    problem: Annotated[str | None, typer.Option(metavar="NAME", help="Only this problem.")] = None,
    providers: Annotated[
        bool, typer.Option("--providers", help="Compare rotated providers by confirmed gain per dollar.")
    ] = False,
    paper: Annotated[bool, typer.Option("--paper", help="Write one run up as a paper.")] = False,
    pdf: Annotated[bool, typer.Option("--pdf", help="Also set that paper as a PDF.")] = False,
    run_id: Annotated[
        str | None, typer.Option(metavar="ID", help="The run for --paper.", show_default="the latest")
    ] = None,
    whole: Annotated[bool, typer.Option("--all", help="Leave nothing out to keep to ten lines.")] = False,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
    quiet: QuietOption = False,
) -> None:
    """Say in ten lines what changed, what it cost, what failed and what needs a decision."""
    from nightloop.night.telling.activity import existing_workspace

    if providers and (paper or problem):
        raise UsageError("--providers covers every night, and goes with neither --paper nor --problem.")
    if run_id and not paper:
        raise UsageError(f"--run-id goes with --paper. To see that run: loop show {run_id}")
    if pdf and not paper:
        raise UsageError("--pdf goes with --paper.")
    home, output = existing_workspace(workspace), Output(json, quiet)
    if providers:
        _compare_providers(home, output)
    elif paper:
        _write_paper(home, run_id, problem, pdf, output)
    else:
        _morning(home, problem, whole, output)


def _morning(home: "Workspace", problem: str | None, whole: bool, output: Output) -> None:
    from nightloop.night.record import last_night
    from nightloop.report.morning import morning

    news = morning(home, last_night(home), home.problem(problem).name if problem else None)
    result = {
        "summary": news.title,
        "changed": news.changed,
        "spent_usd": news.spent_usd,
        "failed": news.failed,
        "decisions": news.decisions,
        "total_progress": {name: each.model_dump(mode="json") for name, each in news.total_progress.items()},
        "providers": {name: each.model_dump(mode="json") for name, each in news.providers.items()},
        "leaders": {
            name: {"hash": run.leader.solver, "gain": run.leader.gain}
            for name, run in news.leaders.items()
            if run.leader
        },
        "runs": [run.model_dump(mode="json", include=_OF_A_RUN) for run in news.runs],
    }
    output.finish(
        "\n".join(news.lines(whole=whole)), result, needs_a_person=bool(news.failed or news.decisions)
    )


def _compare_providers(home: "Workspace", output: Output) -> None:
    from nightloop.night.telling.comparison import compare_providers

    comparison = compare_providers(home)
    output.finish("\n".join(comparison.lines()), comparison.model_dump(mode="json"))


def _write_paper(
    home: "Workspace", run_id: str | None, problem: str | None, pdf: bool, output: Output
) -> None:
    from nightloop.report.finding import find_run
    from nightloop.study.paper import write_paper
    from nightloop.study.paper.typeset import require_typesetter, typeset

    if pdf:
        require_typesetter()
    folder = find_run(home, run_id, problem)
    path = write_paper(home, folder, output.note)
    files = {"paper": str(path), **({"pdf": str(typeset(path))} if pdf else {})}
    output.finish(
        f"Wrote {' and '.join(files.values())}", {"run_id": folder.run_id, "problem": folder.problem, **files}
    )
