"""Unified diffs between solvers."""

import difflib

from nightloop.problem.solver import Solver


def diff(before: Solver, after: Solver) -> str:
    return "".join(
        _file_diff(path, before.files.get(path), after.files.get(path))
        for path in changed_paths(before, after)
    )


def changed_paths(before: Solver, after: Solver) -> list[str]:
    paths = sorted({*before.files, *after.files})
    return [path for path in paths if before.files.get(path) != after.files.get(path)]


def _file_diff(path: str, old: bytes | None, new: bytes | None) -> str:
    source = "/dev/null" if old is None else f"a/{path}"
    destination = "/dev/null" if new is None else f"b/{path}"
    hunks = list(difflib.unified_diff(_lines(old), _lines(new)))[2:]
    return f"--- {source}\n+++ {destination}\n" + "".join(map(_terminated, hunks))


def _lines(data: bytes | None) -> list[str]:
    """Split where Python does, so that a lone carriage return cannot hide code behind a comment."""
    return [line.decode(errors="backslashreplace") for line in (data or b"").splitlines(keepends=True)]


def _terminated(line: str) -> str:
    if line.endswith("\n"):
        return line
    return line + ("\n" if line.endswith("\r") else "\n\\ No newline at end of file\n")
