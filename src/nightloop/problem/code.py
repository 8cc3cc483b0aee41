"""Importing and calling a problem's trusted code."""

import importlib
import inspect
import sys
import threading
import traceback
import uuid
from collections.abc import Callable
from concurrent.futures import Future, wait
from pathlib import Path
from types import ModuleType
from typing import Any

from nightloop.errors import ProblemError, UsageError


def import_from_folder(folder: Path, module: str = "problem") -> ModuleType:
    """Import `folder/module.py` inside a package of its own, so that two problems never share a name."""
    package = ModuleType(f"nightloop_problem_{uuid.uuid4().hex}")
    package.__path__ = [str(folder)]
    sys.modules[package.__name__] = package
    # Cached bytecode would litter the folder, and could outlive a quick edit of the same length.
    setting, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        return importlib.import_module(f"{package.__name__}.{module}")
    finally:
        sys.dont_write_bytecode = setting


class Hooks:
    """The functions of a problem.py. A ValueError is a refusal; a crash or a hang is a ProblemError."""

    def __init__(self, folder: Path, seconds: float, module: object = None) -> None:
        self._folder = folder
        self._seconds = seconds
        try:
            self._module = module or import_from_folder(folder)
        except Exception as error:  # the user's code can raise anything
            raise UsageError(f"{folder / 'problem.py'} cannot be imported: {self._explain(error)}") from error
        for name in ("load", "evaluate"):
            if not self.has(name):
                raise UsageError(f"{folder / 'problem.py'} does not define {name}().")

    def has(self, name: str) -> bool:
        return callable(getattr(self._module, name, None))

    def takes(self, name: str, keyword: str) -> bool:
        parameters = inspect.signature(getattr(self._module, name)).parameters
        return keyword in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values())

    def constant(self, name: str, default: str) -> str:
        return str(getattr(self._module, name, default))

    def call(self, name: str, *arguments: object, **options: object) -> Any:
        hook = getattr(self._module, name)
        result = in_background(lambda: hook(*arguments, **options))
        culprit = f"The problem {self._folder.name} is at fault, not a solver: its {name}()"
        if not wait([result], self._seconds).done:
            raise ProblemError(f"{culprit} did not return within {self._seconds:g} s.")
        error = result.exception()
        if error is not None and not isinstance(error, ValueError):
            raise ProblemError(f"{culprit} crashed with {self._explain(error)}") from error
        return result.result()

    def call_surely(self, name: str, *arguments: object, **options: object) -> Any:
        """Call a hook that has no bad input to refuse, so that a ValueError also counts as a crash."""
        try:
            return self.call(name, *arguments, **options)
        except ValueError as error:
            raise ProblemError(
                f"{name}() of the problem {self._folder.name} crashed with {self._explain(error)}"
            ) from error

    def _explain(self, error: BaseException) -> str:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if Path(frame.filename).is_relative_to(self._folder)]
        place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
        return f"{type(error).__name__}: {error}{place}"


def in_background(work: Callable[[], Any]) -> Future[Any]:
    """Run on a daemon thread: unlike an executor's, it cannot keep the process alive when it hangs."""
    result: Future[Any] = Future()

    def finish() -> None:
        try:
            result.set_result(work())
        except BaseException as error:  # noqa: BLE001 - handed to whoever waits for the result
            result.set_exception(error)

    threading.Thread(target=finish, daemon=True).start()
    return result
