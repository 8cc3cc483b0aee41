"""loop show"""

import re
from typing import TYPE_CHECKING, Annotated

import typer

from nightloop.cli.options import JsonOption, QuietOption, WorkspaceOption
from nightloop.cli.output import Output
from nightloop.report.text import plain

if TYPE_CHECKING:
    from nightloop.store.workspace import RunFolder, Workspace


def show(
    run: Annotated[
        str | None, typer.Argument(help="A run's id, a part of it, or its folder.", show_default="the latest")
    ] = None,
    candidate: Annotated[
        str | None, typer.Argument(help="A name such as c2 or lab3, or a solver's hash.")
    ] = None,
    problem: Annotated[str | None, typer.Option(metavar="NAME", help="Only runs of this problem.")] = None,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
    quiet: QuietOption = False,
) -> None:
    """Open a run, or one of its candidates: idea, gains, review, lab notebook, diff and logs."""
    from nightloop.night.telling.activity import existing_workspace
    from nightloop.report.finding import find_run

    home, output = existing_workspace(workspace), Output(json, quiet)
    if run and not candidate and re.fullmatch(r"(c|lab)\d+", run) and not (home.runs() / run).exists():
        run, candidate = None, run
    folder = find_run(home, run, problem)
    if candidate and re.fullmatch(r"lab\d+", candidate):
        _show_lab(folder, candidate, output)
    elif candidate:
        _show_candidate(home, folder, candidate, output)
    else:
        _show_run(home, folder, output)


def _show_run(home: "Workspace", folder: "RunFolder", output: Output) -> None:
    from rich.console import Group

    from nightloop.engine.results.result import result_of
    from nightloop.report.finding import recorded_state
    from nightloop.report.html.writing import leave_page
    from nightloop.report.terminal.show import shown_run
    from nightloop.store.locks import holder

    running = holder(folder.lock) is not None
    state = recorded_state(folder)
    result = result_of(home, folder, state)
    shown, values = shown_run(home, folder, state, result, running=running), result.model_dump(mode="json")
    if running:
        return output.finish(shown, values | {"status": "running", "resumable": False, "report_path": None})
    trouble = leave_page(home, folder, state, with_picture=True)  # a killed run has left none
    page = None if trouble else home.relative(folder.report) or str(folder.report)
    return output.finish(Group(shown, plain(trouble or f"Report: {page}")), values | {"report_path": page})


def _show_lab(folder: "RunFolder", wanted: str, output: Output) -> None:
    from nightloop.report.finding import find_lab, recorded_state
    from nightloop.report.notebook import notebook_of
    from nightloop.report.terminal.notebook import shown_notebook

    state = recorded_state(folder)
    notebook = notebook_of(folder.blobs, state, find_lab(state, wanted))
    output.finish(shown_notebook(notebook, whole=True), notebook.model_dump(mode="json"))


def _show_candidate(home: "Workspace", folder: "RunFolder", wanted: str, output: Output) -> None:
    from nightloop.engine.results.result import result_of
    from nightloop.report.finding import find_candidate, recorded_state
    from nightloop.report.terminal.show import detail_of, shown_candidate

    state = recorded_state(folder)
    detail = detail_of(folder, state, result_of(home, folder, state), find_candidate(state, wanted))
    output.finish(shown_candidate(detail), detail.model_dump(mode="json"))
