"""Solving one instance with the best solver to hand, outside any run."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson
from pydantic import BaseModel

from nightloop.commands.instances import description
from nightloop.commands.solver_files import read_given_solver
from nightloop.config.run import RunSettings
from nightloop.engine.cells.instances import Loaded
from nightloop.engine.cells.isolation import open_workers, require_isolation
from nightloop.engine.cells.keeper import Keeper
from nightloop.engine.setup.resolve import promoted_champion
from nightloop.errors import DamagedError, NightloopError
from nightloop.problem.folder import Instance, Problem
from nightloop.problem.solutions import display_value
from nightloop.problem.solver import Solver
from nightloop.problem.targets import Targets
from nightloop.search.quoting import one_line
from nightloop.store.best.solutions import BestSolution
from nightloop.store.measurements import gain_between
from nightloop.store.workspace import Workspace
from nightloop.workers.pool import Cell
from nightloop.workers.scoring import score


class SolveResult(BaseModel):
    """What `loop solve --json` prints."""

    value: float
    """The verified value of the solution, as the instance's own file counts it."""
    solver_hash: str
    seconds: float
    """The time that the solver was given."""
    instance: str | None
    """A description of the instance, if the problem gives one."""
    solution: Any


@dataclass(frozen=True)
class Solved:
    """A result, with what is needed to write its solution to a file."""

    result: SolveResult
    problem: Problem
    instance: Instance
    verifier_value: float


def solve_instance(
    workspace: Workspace,
    targets: Targets,
    instance: Instance,
    settings: RunSettings,
    seed: int,
    on_note: Callable[[str], None],
    solver_path: Path | None = None,
    target: str | None = None,
) -> Solved:
    """`target` is the name of the instance, if it has one. A record hunt starts from its best solution."""
    problem, about = targets.problem, description(targets, instance)
    if about:
        on_note(about)
    if solver_path:
        name, solver = solver_path.name, read_given_solver(problem, solver_path)
    else:
        name, solver = _best_solver(workspace, problem)
    seconds = settings.time or problem.manifest.seconds
    keeper, loaded = Keeper(workspace, problem), Loaded.of(instance)
    task = keeper.task(solver, target, loaded)
    start = task.start
    if problem.hunts_records and target and not solver_path:  # The champion need not take a start.
        start = start or keeper.best(target, loaded)
    with closing(open_workers(workspace, problem, settings, on_note)) as pool:
        if not pool.environment.isolated and not settings.allow_unisolated:
            require_isolation(problem, [(name, solver)])
        on_note(f"Solving with {name} for {seconds:g} s in {pool.environment.sandbox}.")
        (outcome,) = pool.submit([Cell(problem.runnable(solver), task.packed, seconds, seed)]).result()
    scored = score(problem, instance, seed, outcome)
    answer, value = scored.best or (None, None)
    if start and gain_between(problem.manifest.metric, start.value, value) <= 0:
        cause = f" It failed ({scored.failure.kind}): {scored.failure.detail}" if scored.failure else ""
        on_note(f"Nothing better was found by {name}, so this is the stored best solution.{cause}")
        # The stored value is not believed either.
        solution, value = start.solution, _value_of_stored(problem, instance, start)
    elif answer and value is not None:
        solution = orjson.loads(answer.json)
    else:
        cause = (
            f"{scored.failure.kind}: {scored.failure.detail}" if scored.failure else "Try a longer --time."
        )
        # A Python solver's failure holds its traceback, but a program explains itself only on stderr.
        if problem.shape == "program" and (said := outcome.log.splitlines()[-3:]):
            cause += f" It printed: {one_line(' | '.join(said), 600)}"
        raise NightloopError(f"No solution was found by {name} in {seconds:g} s. {cause}")
    result = SolveResult(
        value=display_value(problem, instance, value),
        solver_hash=solver.hash,
        seconds=seconds,
        instance=about,
        solution=solution,
    )
    return Solved(result, problem, instance, value)


def _value_of_stored(problem: Problem, instance: Instance, best: BestSolution) -> float:
    try:
        return problem.evaluate(instance, best.solution)
    except ValueError as error:
        raise DamagedError(f"The stored solution of {best.target} is not feasible: {error}") from error


def _best_solver(workspace: Workspace, problem: Problem) -> tuple[str, Solver]:
    if champion := promoted_champion(workspace, problem):
        return "the champion", champion.solver
    for name, solver in problem.challengers.items():
        return f"the bundled {name}", solver
    return "the starting solver", problem.starting_solver
