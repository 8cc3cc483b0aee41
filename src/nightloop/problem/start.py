"""What a solver does with its arguments, and giving it the best solution so far as `start`."""

import ast
from functools import lru_cache

from nightloop.problem.packing import PackedInstance
from nightloop.problem.solver import ENTRY, Solver


def takes_start(solver: Solver) -> bool:
    """Whether its `def solve` names a parameter `start`. The source is parsed, and never run.

    A program in another language takes it if its source names LOOP_START.
    """
    if solve := _solve_of(solver):
        return any(each.arg == "start" for each in (*solve.args.args, *solve.args.kwonlyargs))
    return any(b"LOOP_START" in data for data in solver.files.values())


def ignores_seed(solver: Solver) -> bool:
    """Whether its `def solve` plainly never reads its third parameter."""
    solve = _solve_of(solver)
    parameters = [*solve.args.posonlyargs, *solve.args.args] if solve else []
    if solve is None or len(parameters) < 3:
        return False
    return not any(isinstance(node, ast.Name) and node.id == parameters[2].arg for node in ast.walk(solve))


def with_start(instance: PackedInstance, solution: bytes | None) -> PackedInstance:
    """Add a solution, as one line of JSON, to what a worker receives. The harness passes it on."""
    return PackedInstance(b'{"start":' + (solution or b"null") + b"," + instance.data[1:])


def _solve_of(solver: Solver) -> ast.FunctionDef | None:
    """The `def solve` of solver.py, or the only one among its neighbours if it imports that."""
    if ENTRY not in solver.files:
        return None
    if own := _solve_in(solver.files[ENTRY]):
        return own
    found = [
        solve for path, data in solver.files.items() if path.endswith(".py") and (solve := _solve_in(data))
    ]
    return found[0] if len(found) == 1 else None


@lru_cache(maxsize=64)
def _solve_in(source: bytes) -> ast.FunctionDef | None:
    try:
        module = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):  # its cell will report this
        return None
    solves = [node for node in module.body if isinstance(node, ast.FunctionDef) and node.name == "solve"]
    return solves[-1] if solves else None
