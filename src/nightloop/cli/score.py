"""loop score"""

from decimal import Decimal
from pathlib import Path
from typing import Annotated

import typer

from nightloop.cli.instance_argument import DistancesOption, InstanceArgument
from nightloop.cli.options import JsonOption, ProblemOption, QuietOption, WorkspaceOption
from nightloop.cli.output import Output
from nightloop.report.text import number


def score(
    instance: InstanceArgument,
    solution: Annotated[Path, typer.Argument(help="Anyone's solution file.", show_default=False)],
    problem: ProblemOption,
    distances: DistancesOption = None,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
    quiet: QuietOption = False,
) -> None:
    """Check a solution file and compute its value. Exits 1 if it is infeasible."""
    from nightloop.commands.instances import description, load_instance
    from nightloop.problem.solutions import display_value, read_solution
    from nightloop.store.workspace import Workspace

    output, home = Output(json, quiet), Workspace.locate(workspace)
    chosen = home.problem(problem)
    targets = home.targets(chosen)
    loaded = load_instance(targets, instance, distances)
    answer, stated = read_solution(chosen, solution, loaded)
    about = description(targets, loaded)
    result = {"feasible": False, "value": None, "reason": None, "stated": stated, "instance": about}
    lines = [about] if about else []
    try:
        value = display_value(chosen, loaded, chosen.evaluate(loaded, answer))
    except ValueError as error:
        return output.finish("\n".join([*lines, f"Infeasible: {error}"]), result | {"reason": str(error)}, 1)
    differs = stated is not None and not _agrees(stated, value)
    lines.append(f"Feasible, with value {number(value)}.")
    if differs:
        lines.append(f"The file states {number(stated)}, which is not its true value.")
    result |= {"feasible": True, "value": value, "stated_differs": differs}
    return output.finish("\n".join(lines), result, needs_a_person=differs)


def _agrees(stated: float, value: float) -> bool:
    """To the digits that were stated."""
    exponent = Decimal(repr(stated)).normalize().as_tuple().exponent
    last_digit = 10.0 ** min(exponent, 0) if isinstance(exponent, int) else 0.0
    return abs(stated - value) <= max(last_digit / 2, abs(value) * 1e-9)
