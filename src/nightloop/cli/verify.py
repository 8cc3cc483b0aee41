"""loop verify"""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from nightloop.cli.options import JsonOption, QuietOption, WorkspaceOption
from nightloop.cli.output import Output
from nightloop.errors import UsageError
from nightloop.report.text import counted, short

if TYPE_CHECKING:
    from nightloop.engine.results.verify import Verification

MAX_LISTED = 5


def verify(
    problem: Annotated[str | None, typer.Option(metavar="NAME", help="Only this problem.")] = None,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
    quiet: QuietOption = False,
) -> None:
    """Recheck every hash, solution and decision behind each champion."""
    from nightloop.engine.results.verify import stored_problems, verify_problem
    from nightloop.store.workspace import Workspace

    home = Workspace.locate(workspace)
    if not home.root.is_dir():
        raise UsageError(f"The workspace {home.root} does not exist.")
    names = stored_problems(home)
    if problem is not None:
        names = [problem if problem in names else home.problem(problem).name]
    found = [verify_problem(home, name) for name in names]
    faults = [fault for each in found for fault in each.faults]
    shown = (
        "\n".join(line for each in found for line in _lines(each))
        or "There is nothing in best/ to verify yet."
    )
    result = {"ok": not faults, "faults": faults, "problems": list(map(asdict, found))}
    Output(json, quiet).finish(shown, result, int(bool(faults)))


def _lines(found: "Verification") -> list[str]:
    if found.faults:
        return [f"{found.problem}: FAILED", *(f"  {fault}" for fault in found.faults)]
    champion = f"champion {short(found.champion_hash)}" if found.champion_hash else "nothing promoted yet"
    checked = f"{counted(found.champions, 'promotion')} and {counted(found.solutions, 'solution')} rechecked"
    lines = [f"{found.problem}: ok, {champion}; {checked}."]
    if skipped := found.not_rechecked:
        lines.append(
            f"  {counted(len(skipped), 'solution')} not rechecked, "
            "as the instance is not installed or the problem has changed:"
        )
        lines += [f"    {path}" for path in skipped[:MAX_LISTED]]
        lines += ["    ... (--json lists them all)"] * (len(skipped) > MAX_LISTED)
    return lines
