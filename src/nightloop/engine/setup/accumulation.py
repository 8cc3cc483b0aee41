"""Making sure that what has accumulated in a repository still works, and is still the champion."""

from collections.abc import Callable
from dataclasses import replace

from nightloop.problem.folder import Problem
from nightloop.problem.packing import pack
from nightloop.problem.repository.problem import RepositoryProblem
from nightloop.problem.solver import Solver
from nightloop.search.quoting import one_line
from nightloop.store.best.champions import Champion, Champions
from nightloop.store.measurements import mismatch
from nightloop.store.workspace import Workspace
from nightloop.workers.pool import Cell, Pool
from nightloop.workers.scoring import Score, score

_SEED = 1


def with_working_changes(
    problem: RepositoryProblem, pool: Pool, seconds: float, on_note: Callable[[str], None]
) -> RepositoryProblem:
    """Leave out each change that fails on the present base, though git can merge it.

    Without this, a champion that no longer builds would lose to any candidate.
    """
    applied = problem.accumulated.applied
    if not applied or _is_as_confirmed(problem):
        return problem
    on_note("The base or the problem has changed, so the confirmed changes are tried on it first.")
    seconds = max(seconds, problem.manifest.seconds)
    ran = {
        name: _run(problem, problem.base_solver, name, pool, seconds) for name in problem.contract.benchmarks
    }
    # Where the base itself fails, no change is to blame.
    expected = {name: scored for name, scored in ran.items() if not scored.failure}

    def fault(solver: Solver) -> str | None:
        for name, bases in expected.items():
            scored = _run(problem, solver, name, pool, seconds)
            if scored.failure:
                last_line = scored.failure.detail.strip().rpartition("\n")[2]
                return f"it now fails on {name} ({one_line(last_line, 200)})"
            if differs := mismatch(bases.to_match, scored.to_match, with_values=False):
                return f"on {name} {differs}"
        return None

    while problem.accumulated.applied and fault(problem.starting_solver):
        faults = ((change.name, fault(solver)) for change, solver in problem.accumulated.applied)
        name, reason = next(((name, reason) for name, reason in faults if reason), ("", None))
        if reason is None:  # It failed once and then passed, so the machine was to blame.
            break
        set_aside = {**problem.confirmed.set_aside, name: reason}
        problem = problem.building_on(replace(problem.confirmed, set_aside=set_aside))
    return problem


def may_replace(problem: Problem, current: Champion) -> bool:
    """Whether a promotion may follow a champion that it was not measured against.

    In a repository it may, unless it would drop what another run has accumulated, or undo a rollback.
    """
    if not isinstance(problem, RepositoryProblem):
        return False
    return not problem.source.accumulate or current.folder.name == problem.confirmed.champion


def overtaken_by(workspace: Workspace, problem: Problem) -> Champion | None:
    """The champion of an accumulating repository, if that has changed since the problem was read."""
    if not (isinstance(problem, RepositoryProblem) and problem.source.accumulate):
        return None
    current = Champions(workspace, problem.name).current()
    return current if current and not may_replace(problem, current) else None


def _is_as_confirmed(problem: RepositoryProblem) -> bool:
    last, solver = problem.accumulated.applied[-1]
    return solver.hash == last.after.hash and last.rules_hash == problem.rules_hash


def _run(problem: RepositoryProblem, solver: Solver, benchmark: str, pool: Pool, seconds: float) -> Score:
    instance = problem.hooks.call("load", benchmark)
    (outcome,) = pool.submit([Cell(problem.runnable(solver), pack(instance), seconds, _SEED)]).result()
    return score(problem, instance, _SEED, outcome)
