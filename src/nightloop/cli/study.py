"""loop study"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from nightloop.cli.options import (
    JsonOption,
    ModelChainOption,
    ModelOption,
    QuietOption,
    SandboxOption,
    TimeOption,
    UnisolatedOption,
    WorkersOption,
    WorkspaceOption,
    given,
    option,
)
from nightloop.cli.output import Output
from nightloop.report.text import plain

_NOT_SETTINGS = ("folder", "workspace", "json", "quiet")


def study(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="Holds PROBLEM_STATEMENT.md, and any text in references/.")
    ],
    problem: Annotated[
        str | None, option("What", "Study this existing problem.", metavar="NAME", default="the statement's")
    ] = None,
    directions: Annotated[
        int | None, option("What", "How many directions to ask for.", metavar="N", default=3)
    ] = None,
    checkpoint: Annotated[
        bool | None, option("What", "Pause to let you keep, drop or add directions.", "--checkpoint")
    ] = None,
    provider: Annotated[str | None, option("Who", "A provider's name, or paired.", metavar="NAME")] = None,
    model: ModelOption = None,
    model_chain: ModelChainOption = None,
    budget: Annotated[
        float | None, option("Limits", "For the whole study. It can be raised.", metavar="USD", default=30)
    ] = None,
    iters: Annotated[
        int | None, option("Limits", "Iterations for each hypothesis.", metavar="N", default=5)
    ] = None,
    wall_minutes: Annotated[
        float | None, option("Limits", "Minutes of work for each hypothesis.", metavar="M")
    ] = None,
    alpha: Annotated[
        float | None, option("Gate", "The chance of any wrong confirmation.", metavar="P", default=0.01)
    ] = None,
    min_effect: Annotated[
        float | None, option("Gate", "The lowest threshold of a hypothesis.", metavar="GAIN", default="1e-4")
    ] = None,
    time: TimeOption = None,
    workers: WorkersOption = None,
    sandbox: SandboxOption = None,
    allow_unisolated: UnisolatedOption = None,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
    quiet: QuietOption = False,
) -> None:
    """Take a written question through registered hypotheses to a paper.

    Repeat the command to resume. Its flags are remembered.
    """
    flags = {name: value for name, value in locals().items() if name not in _NOT_SETTINGS}
    _study(workspace, folder, given(**flags), Output(json, quiet))


def _study(location: Path | None, folder: Path, flags: dict[str, object], output: Output) -> None:
    from nightloop.report.terminal.progress import Lines, Silent
    from nightloop.store.workspace import Workspace
    from nightloop.study.conduct import conduct

    # Plain lines, since a live table would draw over a question and knows only one run.
    watcher = Silent() if output.quiet else Lines(output.stderr)
    ask_user = _ask if sys.stdin and sys.stdin.isatty() and sys.stderr.isatty() else None
    result = conduct(Workspace.locate(location), folder.expanduser().resolve(), flags, watcher, ask_user)
    output.finish("\n".join(result.lines()), result.model_dump(mode="json"), result.exit_code)


def _ask(question: str) -> str:
    print(f"{plain(question)}\nYour answer (Enter to pass): ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline()
