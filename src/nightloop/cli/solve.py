"""loop solve"""

import os
from pathlib import Path
from typing import Annotated

import typer

from nightloop.cli.instance_argument import DistancesOption, InstanceArgument, description, load_instance
from nightloop.cli.options import (
    JsonOption,
    ProblemOption,
    QuietOption,
    SandboxOption,
    TimeOption,
    UnisolatedOption,
    WorkspaceOption,
    given,
)
from nightloop.cli.output import Output
from nightloop.errors import UsageError
from nightloop.report.text import number


def solve(
    instance: InstanceArgument,
    problem: ProblemOption,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the solution here, not to stdout.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1, metavar="N", help="The solver's seed.")] = 1,
    distances: DistancesOption = None,
    time: TimeOption = None,
    sandbox: SandboxOption = None,
    allow_unisolated: UnisolatedOption = None,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
    quiet: QuietOption = False,
) -> None:
    """Solve an instance with the champion, or before any promotion with the first challenger."""
    from nightloop.commands.solve import solve as solve_instance
    from nightloop.files import write_atomically
    from nightloop.problem.solutions import display_value, solution_suffix, solution_text
    from nightloop.store.workspace import Workspace

    output, home = Output(json, quiet), Workspace.locate(workspace)
    flags = given(time=time, sandbox=sandbox, allow_unisolated=allow_unisolated, workers=1)
    settings, chosen = home.config.overridden(flags), home.problem(problem)
    targets = home.targets(chosen)
    loaded = load_instance(targets, instance, distances)
    if out:
        _check_destination(out, Path(instance))
    if about := description(targets, loaded):
        output.note(about)
    solved = solve_instance(home, chosen, loaded, settings, seed, output.note)
    text = solution_text(
        chosen, loaded, solved.solution, solved.value, out.suffix if out else solution_suffix(chosen)
    )
    if out:
        write_atomically(out, text.encode())
    value = display_value(chosen, loaded, solved.value)
    result = {"value": value, "solver_hash": solved.solver_hash, "seconds": solved.seconds, "instance": about}
    shown = f"Value {number(value)}, verified and written to {out}." if out else text.rstrip("\n")
    output.finish(
        shown, result | ({"out": out} if out else {"solution": solved.solution}), needs_a_person=not out
    )


def _check_destination(out: Path, instance: Path) -> None:
    """Before solving, so that no answer is lost for want of a place to put it."""
    if out.exists() and not out.is_file():
        raise UsageError(f"--out {out} is not a regular file.")
    if not out.parent.is_dir() or not os.access(out.parent, os.W_OK):
        raise UsageError(f"--out {out}: {out.parent} is not a writable folder.")
    if out.exists() and instance.exists() and out.samefile(instance):
        raise UsageError(f"--out {out} would overwrite the instance.")
