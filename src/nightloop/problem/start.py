"""Giving a solver the best solution so far, as the argument `start`."""

import ast
from functools import lru_cache

from nightloop.problem.packing import PackedInstance
from nightloop.problem.solver import ENTRY, Solver


def takes_start(solver: Solver) -> bool:
    """Whether its `def solve` names a parameter `start`. The source is parsed, and never run."""
    return _names_start(solver.files.get(ENTRY, b""))


def with_start(instance: PackedInstance, solution: bytes | None) -> PackedInstance:
    """Add a solution, as one line of JSON, to what a worker receives. The harness passes it on."""
    return PackedInstance(b'{"start":' + (solution or b"null") + b"," + instance.data[1:])


@lru_cache(maxsize=64)
def _names_start(source: bytes) -> bool:
    try:
        module = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):  # its cell will report this
        return False
    solves = [node for node in module.body if isinstance(node, ast.FunctionDef) and node.name == "solve"]
    parameters = [*solves[-1].args.args, *solves[-1].args.kwonlyargs] if solves else []
    return any(parameter.arg == "start" for parameter in parameters)
