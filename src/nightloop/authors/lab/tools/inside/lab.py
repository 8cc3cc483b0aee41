"""What an author's scripts get from `import lab`: the development instances, and a way to run the draft."""

from __future__ import annotations

import inspect
import json
import runpy
from functools import cache
from pathlib import Path
from types import GeneratorType, SimpleNamespace
from typing import Any

_FOLDER = Path(__file__).parents[1]
_ORDER = json.loads((_FOLDER / "order.json").read_bytes())

TARGETS: list[str] = _ORDER["targets"]
SECONDS: float = _ORDER["cell_seconds"]


def instance(target: str = TARGETS[0]) -> Any:
    """Load a development instance, as `solve` gets it."""
    return _load(target)["values"]


def as_json(target: str = TARGETS[0]) -> str:
    """A development instance, as a program gets it on stdin."""
    return json.dumps(instance(target), default=lambda array: array.tolist())


def start(target: str = TARGETS[0]) -> Any:
    """The target's best solution so far in a record hunt, or else None."""
    return _load(target).get("start")


def _load(target: str) -> Any:
    if target not in TARGETS:
        raise KeyError(f"there is no development target {target!r}; there are: {', '.join(TARGETS)}")
    path = _FOLDER / "instances" / str(TARGETS.index(target))
    if not path.exists():
        raise KeyError(f"there was no room for {target!r} in the shell; `try` and `profile` can use it")
    with path.open("rb") as file:  # `nightloop.problem.packing` describes the format
        header = json.loads(file.readline())
        for steps, dtype, shape in header["arrays"]:
            array = __import__("numpy").empty(shape, dtype)
            file.readinto(array.reshape(-1).view("uint8"))
            parent = header["values"]
            for step in steps[:-1]:
                parent = parent[step]
            parent[steps[-1]] = array
    return header


@cache
def _program() -> SimpleNamespace | None:
    """Our driver, if the draft is a program. It is built again, since this command may have edited it."""
    folder = _FOLDER.with_name("solver")
    if not _ORDER["is_tree"] or "command" not in json.loads((folder / "plan.json").read_bytes()):
        return None
    driver = SimpleNamespace(**runpy.run_path(str(folder / "solver.py")))
    driver.build()
    return driver


def run(target: str = TARGETS[0], seconds: float = SECONDS, seed: int = 0) -> Any:
    """Warm up or build the draft, run it, and return its last solution. Nothing verifies that."""
    solver = _program() or __import__("solver")
    getattr(solver, "warm_up", lambda: None)()
    loaded = _load(target)
    takes_start = "start" in loaded and "start" in inspect.signature(solver.solve).parameters
    keywords = {"start": loaded["start"]} if takes_start else {}
    result = solver.solve(loaded["values"], seconds, seed, **keywords)
    if not isinstance(result, GeneratorType):
        return result
    last = None
    try:
        while True:
            last = next(result)
    except StopIteration as end:
        return last if end.value is None else end.value
