"""loop approve"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from nightloop.cli.options import JsonOption, QuietOption, WorkspaceOption
from nightloop.cli.output import Output
from nightloop.errors import NightloopError, UsageError
from nightloop.report.text import plain


def approve(
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="The same as --study DIR.")] = None,
    problem: Annotated[
        str | None, typer.Option(metavar="NAME", help="Approve publishing this problem's result.")
    ] = None,
    study: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Approve running the problem that this study drafted.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Approve without being asked.")] = False,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
    quiet: QuietOption = False,
) -> None:
    """See what would be published, and approve exactly that. Any later change voids the approval."""
    from nightloop.store.workspace import Workspace

    home, named = Workspace.locate(workspace), study or folder
    if sum(choice is not None for choice in (problem, study, folder)) != 1:
        raise UsageError("Say what to approve: either --problem NAME or --study DIR.")
    if problem is not None:
        from nightloop.publish import approval
        from nightloop.report.publication.proposal import proposal

        publication = proposal(home, problem)
        if yes and quiet and publication.doubts:
            print("\n".join(publication.warnings()), file=sys.stderr)
        _get_consent(publication.lines(), yes=yes, quiet=quiet)
        approval.approve(home, problem, publication.digest)
        digest, following = publication.digest, f"loop publish --problem {problem}"
    else:
        from nightloop.study.steps import approval as study_approval

        assert named is not None
        if not named.expanduser().is_dir():
            raise UsageError(f"{named} is not a study's folder. For a problem, say --problem NAME.")
        pending = study_approval.pending(home, named.expanduser().resolve())
        _get_consent(pending.lines(), yes=yes, quiet=quiet)
        study_approval.approve(home, named.expanduser().resolve(), pending.digest)
        digest, following = pending.digest, f"loop study {named}"
    result = {"ok": True, "approved": True, "problem": problem, "study": named, "digest": digest}
    Output(json, quiet).finish(f"Approved. Next: {following}", result)


def _get_consent(lines: list[str], *, yes: bool, quiet: bool) -> None:
    """Ask on stderr, so that the question is seen even if stdout is redirected."""
    if not (yes and quiet):
        print(plain("\n".join(lines)), file=sys.stderr)
    if yes:
        return
    if not sys.stdin.isatty():
        raise UsageError("Nothing was approved: there is no terminal to ask on. To approve this, add --yes.")
    print("Approve? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise NightloopError("Nothing was approved.")
