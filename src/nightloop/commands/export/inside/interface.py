"""A solver that nightloop exported. PROVENANCE says where it came from, and what was measured."""

import json
import math
import numbers
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .running import PLAN, NoSolution, SolverFailed, SolverProcess

__all__ = ["PROVENANCE", "NoSolution", "SolverFailed", "solve", "warm_up"]

PROVENANCE: dict[str, Any] = json.loads(Path(__file__).with_name("provenance.json").read_bytes())

_ready: list[SolverProcess] = []
os.register_at_fork(after_in_child=_ready.clear)  # They belong to the parent.


def solve(
    instance: Mapping[str, Any], seconds: float = PLAN["seconds"], seed: int = 1, *, start: Any = None
) -> Any:
    """Run the solver for at most `seconds`, and return its last solution, which is its best.

    Raises NoSolution if it found none in time, and SolverFailed if it failed before it found one.
    `start` is a solution to begin from, for the champion of a record hunt.
    """
    if not isinstance(instance, Mapping):
        raise TypeError(f"instance must be a dict, not {type(instance).__name__}; README.md lists its keys")
    if not isinstance(seconds, numbers.Real) or not 0 < float(seconds) < math.inf:
        raise ValueError(f"seconds must be a number above 0, not {seconds!r}")
    if not isinstance(seed, numbers.Integral) or not 0 <= int(seed) < 2**31:
        raise ValueError(f"seed must be a whole number from 0 to 2**31 - 1, not {seed!r}")
    if start is not None and not PLAN["takes_start"]:
        raise ValueError("this solver takes no start")
    arguments = (_as_measured(instance), float(seconds), int(seed))
    keywords = {"start": start} if PLAN["takes_start"] else {}
    try:
        process = _ready.pop()
    except IndexError:
        process = SolverProcess()
    return process.solve(arguments, keywords)


def warm_up() -> None:
    """Import and compile the solver now, so that one later call of `solve` starts at once."""
    _ready.append(SolverProcess())


def _as_measured(value: Any) -> Any:
    """The solver has only ever seen sorted keys, lists, Python's own numbers and NumPy arrays."""
    if isinstance(value, Mapping):
        return {key: _as_measured(value[key]) for key in sorted(value)}
    if isinstance(value, list | tuple):
        return [_as_measured(item) for item in value]
    if type(value).__module__ == "numpy":
        return value.copy(order="C") if type(value).__name__ == "ndarray" else value.item()
    return value
