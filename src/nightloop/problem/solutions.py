"""Solution files: in the field's own format where the problem has one, else JSON."""

from pathlib import Path

import orjson

from nightloop.config.tables import read_text, require_readable
from nightloop.errors import UsageError
from nightloop.problem.folder import Instance, Problem


def read_solution(problem: Problem, path: Path, instance: Instance) -> tuple[object, float | None]:
    """The solution, and the value that the file states for it."""
    require_readable(path)
    try:
        if problem.hooks.has("read_solution"):
            solution, stated = problem.hooks.call("read_solution", path, instance)
            return solution, None if stated is None else float(stated)
        return orjson.loads(read_text(path)), None
    except ValueError as error:
        raise UsageError(f"{path}: {error}") from error


def solution_text(problem: Problem, instance: Instance, solution: object, value: float, suffix: str) -> str:
    if not problem.hooks.has("write_solution"):
        return orjson.dumps(solution).decode() + "\n"
    options = {"suffix": suffix} if problem.hooks.takes("write_solution", "suffix") else {}
    return str(problem.hooks.call_surely("write_solution", instance, solution, value, **options))


def solution_suffix(problem: Problem) -> str:
    return problem.hooks.constant(
        "SOLUTION_SUFFIX", ".txt" if problem.hooks.has("write_solution") else ".json"
    )


def display_value(problem: Problem, instance: Instance, value: float) -> float:
    """Give a value the sign that the instance's own file uses, which may be the opposite of the problem's."""
    if problem.hooks.has("display_value"):
        return float(problem.hooks.call_surely("display_value", instance, value))
    return value
