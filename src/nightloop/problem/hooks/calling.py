"""How a problem's code is imported and understood. Runs and `loop check` share it, so that they agree."""

import importlib
import numbers
import os
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any


def import_problem(folder: Path) -> ModuleType:
    """Import problem.py. A process can hold only one problem."""
    os.environ["NIGHTLOOP_PROBLEM_FOLDER"] = str(folder)
    # Cached bytecode would litter the folder, and could outlive a quick edit of the same length.
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    sys.dont_write_bytecode = True
    sys.path.append(str(folder))  # It comes last, so that a file named random.py hides nothing.
    return importlib.import_module("nightloop.problem.hooks.user.problem")


def missing_hooks(has: Callable[[str], bool]) -> list[str]:
    """The hooks that every problem needs, and this one lacks."""
    missing = [] if has("load") or has("read_instance") else ["load()"]
    return missing if has("evaluate") else [*missing, "evaluate()"]


def explain(error: BaseException, folder: Path, limit: int | None = None) -> str:
    """Name the error, and the last line of the problem's own code that it passed."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(frame.filename).is_relative_to(folder)]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {str(error)[:limit]}{place}"


def without_numpy(value: Any) -> object:
    """Turn a NumPy scalar, or an array with no dimensions, into Python's own type. Leave all else alone."""
    numpy = sys.modules.get("numpy")
    if numpy is None:
        return value
    if type(value) is numpy.ndarray and value.ndim == 0:
        value = value[()]
    if isinstance(value, numpy.floating):
        return float(value)  # A long double's item() is still a long double.
    return value.item() if isinstance(value, numpy.bool_ | numpy.integer | numpy.str_) else value


def is_number(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)
