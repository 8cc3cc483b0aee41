"""loop solve"""

import os
from pathlib import Path
from typing import Annotated

import typer

from nightloop.cli.flags import Flags, with_flags
from nightloop.cli.instance_argument import DistancesOption, InstanceArgument
from nightloop.cli.options import JsonOption, ProblemOption, QuietOption, WorkspaceOption
from nightloop.cli.output import Output
from nightloop.config.settings import RUN
from nightloop.errors import UsageError
from nightloop.report.text import number


@with_flags(RUN["time"], RUN["sandbox"], RUN["allow_unisolated"])
def solve(
    instance: InstanceArgument,
    problem: ProblemOption,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the solution here, not to stdout.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1, metavar="N", help="The solver's seed.")] = 1,
    solver: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Use this solver, and not the champion.")
    ] = None,
    distances: DistancesOption = None,
    *,
    flags: Flags,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
    quiet: QuietOption = False,
) -> None:
    """Solve an instance with the champion, or before any promotion with the first challenger."""
    from nightloop import api
    from nightloop.files import write_atomically
    from nightloop.problem.solutions import solution_suffix, solution_text
    from nightloop.store.workspace import Workspace

    output, home = Output(json, quiet), Workspace.locate(workspace)
    if out:
        _check_destination(out, Path(instance))
    solved = api.solve_watched(home, problem, instance, seed, distances, flags, output.note, solver)
    result, suffix = solved.result, out.suffix if out else solution_suffix(solved.problem)
    text = solution_text(solved.problem, solved.instance, result.solution, solved.verifier_value, suffix)
    if not out:
        return output.finish(text.rstrip("\n"), result.model_dump(), needs_a_person=True)
    write_atomically(out, text.encode())
    shown = f"Value {number(result.value)}, verified and written to {out}."
    return output.finish(shown, result.model_dump(exclude={"solution"}) | {"out": out})


def _check_destination(out: Path, instance: Path) -> None:
    """This is checked before solving, so that no solution is lost because it cannot be written."""
    if out.exists() and not out.is_file():
        raise UsageError(f"--out {out} is not a regular file.")
    if not out.parent.is_dir() or not os.access(out.parent, os.W_OK):
        raise UsageError(f"--out {out}: {out.parent} is not a writable folder.")
    if out.exists() and instance.exists() and out.samefile(instance):
        raise UsageError(f"--out {out} would overwrite the instance.")
