"""loop verify"""

from typing import TYPE_CHECKING, Annotated

import typer

from nightloop.cli.options import JsonOption, QuietOption, WorkspaceOption
from nightloop.cli.output import Output
from nightloop.report.text import counted, plain, short

if TYPE_CHECKING:
    from nightloop.engine.results.verify import Verification

MAX_LISTED = 5


def verify(
    problem: Annotated[str | None, typer.Option(metavar="NAME", help="Only this problem.")] = None,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
    quiet: QuietOption = False,
) -> None:
    """Recheck every hash, solution and decision behind each champion, and look for damage."""
    from nightloop import api

    result = api.verify(problem, workspace=workspace)
    lines = [line for each in result.problems for line in _lines(each)]
    of_problems = {fault for each in result.problems for fault in each.faults}
    lines += [f"FAILED: {fault}" for fault in result.faults if fault not in of_problems]
    shown = "\n".join(map(plain, lines)) or "There is nothing in best/ to verify yet."
    Output(json, quiet).finish(shown, result.model_dump(mode="json"), int(not result.ok))


def _outcome(found: "Verification") -> str:
    if not found.solutions:
        return "NO VALUE RECHECKED" if found.not_rechecked else "nothing to recheck"
    return "ONLY PARTLY RECHECKED" if found.not_rechecked else "ok"


def _lines(found: "Verification") -> list[str]:
    if found.faults:
        return [f"{found.problem}: FAILED", *(f"  {fault}" for fault in found.faults)]
    champion = f"champion {short(found.champion_hash)}" if found.champion_hash else "nothing promoted yet"
    checked = f"{counted(found.champions, 'promotion')} and {counted(found.solutions, 'solution')} rechecked"
    lines = [f"{found.problem}: {_outcome(found)}, {champion}; {checked}."]
    if skipped := found.not_rechecked:
        lines.append(
            f"  {counted(len(skipped), 'solution')} not rechecked, "
            "as the instance is not installed or the problem has changed:"
        )
        lines += [f"    {path}" for path in skipped[:MAX_LISTED]]
        if len(skipped) > MAX_LISTED:
            lines.append("    ... (--json lists them all)")
    return lines
