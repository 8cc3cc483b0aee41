"""Comparing a solver with the champion outside any run. Nothing is recorded."""

from collections.abc import Callable, Mapping
from contextlib import closing
from itertools import count
from math import isfinite
from pathlib import Path
from typing import Any

from nightloop.authors.lab.comparison import Comparison, compare, usual_count
from nightloop.authors.lab.comparison_text import percent
from nightloop.commands.solver_files import read_given_solver
from nightloop.engine.cells.benches import bench_for
from nightloop.engine.cells.instances import Instances
from nightloop.engine.cells.isolation import open_workers, require_isolation
from nightloop.engine.cells.keeper import Keeper
from nightloop.engine.setup.resolve import promoted_champion
from nightloop.engine.setup.upgrade import problem_for_new_run
from nightloop.problem.folder import Problem
from nightloop.problem.records import read_records
from nightloop.problem.solver import Solver
from nightloop.store.workspace import Workspace


def try_solver(
    workspace: Workspace,
    problem_name: str,
    path: Path,
    against: Path | None,
    *,
    pairs: int | None,
    seed: int,
    values: Mapping[str, Any],
    on_note: Callable[[str], None],
) -> Comparison:
    """`values` are the settings that overrule loop.toml."""
    settings, problem = workspace.config.overridden(values), workspace.problem(problem_name)
    targets = workspace.targets(problem)
    development, instances = targets.choose(settings.targets).development, Instances(targets)
    for target in development:
        instances.named(target)  # A wrong name is refused before any worker starts.
    solver = read_given_solver(problem, path)
    other = read_given_solver(problem, against) if against else _champion(workspace, problem)
    records = read_records(problem, workspace.data(problem.name))
    seconds, pairs = settings.time or problem.manifest.seconds, pairs or usual_count(development)
    numbers = count(1)

    def on_pair(target: str, gain: float) -> None:
        result = percent(gain) if isfinite(gain) else "only one side has a value"
        on_note(f"Pair {next(numbers)} of {pairs}, on {target}: {result}")

    with closing(open_workers(workspace, problem, settings, on_note)) as pool:
        if not pool.environment.isolated and not settings.allow_unisolated:
            require_isolation(problem, [(str(path), solver), (str(against or "the champion"), other)])
        on_note(f"Comparing in {pool.environment.sandbox}, with {seconds:g} s for each cell.")
        bench = bench_for(problem, instances, development, records, seconds, pool, Keeper(workspace, problem))
        return compare(bench, solver, other, seed=seed, pairs=pairs, on_pair=on_pair)


def _champion(workspace: Workspace, problem: Problem) -> Solver:
    promoted = promoted_champion(workspace, problem)
    return promoted.solver if promoted else problem_for_new_run(workspace, problem).starting_solver
