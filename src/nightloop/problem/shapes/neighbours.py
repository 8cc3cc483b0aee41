"""Telling whether a solver.py needs the files beside it. The source is parsed, and never run."""

import ast

from nightloop.problem.solver import ENTRY, Solver


def uses_neighbours(solver: Solver) -> bool:
    """Whether its solver.py imports one of its other files, or has the name of one as a string."""
    others = solver.files.keys() - {ENTRY}
    if not others:
        return False
    try:
        nodes = list(ast.walk(ast.parse(solver.files.get(ENTRY, b""))))
    except (SyntaxError, ValueError, RecursionError, MemoryError):  # Its author will be told of this.
        return False
    modules = {path.partition("/")[0].removesuffix(".py") for path in others if path.endswith(".py")}
    imported = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    imported += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    strings = {node.value for node in nodes if isinstance(node, ast.Constant)}
    names = {*others, *(path.rpartition("/")[2] for path in others)}
    return any(name.partition(".")[0] in modules for name in imported) or bool(strings & names)
