"""loop study"""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from nightloop.cli.flags import Flags, with_flags
from nightloop.cli.options import JsonOption, QuietOption, WorkspaceOption
from nightloop.cli.output import Output
from nightloop.config.settings import STUDY_FLAGS
from nightloop.report.text import plain


@with_flags(*STUDY_FLAGS)
def study(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="Holds PROBLEM_STATEMENT.md, and any papers in references/.")
    ],
    flags: Flags,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
    quiet: QuietOption = False,
) -> None:
    """Take a written question through registered hypotheses to a paper.

    Repeat the command to resume. Its flags are remembered.
    """
    _study(workspace, folder, flags, Output(json, quiet))


def _study(location: Path | None, folder: Path, flags: dict[str, object], output: Output) -> None:
    from nightloop.report.terminal.progress import Lines, watch
    from nightloop.store.workspace import Workspace
    from nightloop.study.conduct import conduct

    # Progress is shown as plain lines, because a live table would draw over a question.
    on_a_terminal = sys.stderr.isatty() and not output.quiet
    watching = (
        nullcontext(Lines(output.stderr)) if on_a_terminal else watch(output.stderr, quiet=output.quiet)
    )
    ask_user = _ask if sys.stdin and sys.stdin.isatty() and sys.stderr.isatty() else None
    with watching as watcher:
        result = conduct(Workspace.locate(location), folder.expanduser().resolve(), flags, watcher, ask_user)
    output.finish("\n".join(result.lines()), result.model_dump(mode="json"), result.exit_code)


def _ask(question: str) -> str:
    print(f"{plain(question)}\nYour answer (Enter to pass): ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline()
