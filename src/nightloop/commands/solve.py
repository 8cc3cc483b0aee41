"""Solving one instance with the best solver to hand, outside any run."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

import orjson

from nightloop.config.run import RunSettings
from nightloop.engine.cells.instances import Loaded
from nightloop.engine.cells.isolation import open_workers, require_isolation
from nightloop.engine.cells.scoring import score
from nightloop.engine.setup.preflight import reigning_champion
from nightloop.errors import NightloopError
from nightloop.problem.folder import Instance, Problem
from nightloop.problem.solver import Solver
from nightloop.store.workspace import Workspace
from nightloop.workers.pool import Cell


@dataclass(frozen=True)
class Solved:
    solution: object
    value: float
    solver_name: str
    solver_hash: str
    seconds: float


def solve(
    workspace: Workspace,
    problem: Problem,
    instance: Instance,
    settings: RunSettings,
    seed: int,
    on_note: Callable[[str], None],
) -> Solved:
    name, solver = _best_solver(workspace, problem)
    seconds = settings.time or problem.manifest.seconds
    with closing(open_workers(workspace, problem, settings, on_note)) as pool:
        if not pool.environment.isolated and not settings.allow_unisolated:
            require_isolation(problem, [(name, solver)])
        on_note(f"Solving with {name} for {seconds:g} s in {pool.environment.sandbox}.")
        (outcome,) = pool.submit(
            [Cell(problem.runnable(solver), Loaded.of(instance).packed, seconds, seed)]
        ).result()
    scored = score(problem, instance, seed, outcome)
    if scored.value is None:
        cause = (
            f"{scored.failure.kind}: {scored.failure.detail}" if scored.failure else "Try a longer --time."
        )
        raise NightloopError(f"No solution was found by {name} in {seconds:g} s. {cause}")
    return Solved(orjson.loads(outcome.answers[-1].json), scored.value, name, solver.hash, seconds)


def _best_solver(workspace: Workspace, problem: Problem) -> tuple[str, Solver]:
    if champion := reigning_champion(workspace, problem):
        return "the champion", champion.solver
    for name, solver in problem.challengers.items():
        return f"the bundled {name}", solver
    return "the starting solver", problem.starting_solver
