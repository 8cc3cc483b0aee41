"""Importing and calling a problem's trusted code."""

import importlib
import os
import sys
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager
from pathlib import Path
from types import ModuleType
from typing import Any

from nightloop.errors import ProblemError, UsageError
from nightloop.problem.hooks import wire
from nightloop.problem.hooks.calling import explain, missing_hooks
from nightloop.problem.hooks.process import HookProcess, Lost
from nightloop.problem.hooks.server import Code
from nightloop.problem.watch import Watch

IMPORT_SECONDS = 300
"""What importing may take on top of a hook's own limit. A cold network disk can be very slow."""


def import_from_folder(folder: Path, module: str = "problem") -> ModuleType:
    """Import `folder/module.py` into this process, inside a package of its own, for tests and benchmarks."""
    package = ModuleType(f"nightloop_problem_{uuid.uuid4().hex}")
    package.__path__ = [str(folder)]
    sys.modules[package.__name__] = package
    # Cached bytecode would litter the folder, and could outlive a quick edit of the same length.
    setting, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        return importlib.import_module(f"{package.__name__}.{module}")
    finally:
        sys.dont_write_bytecode = setting


class Refusal(ValueError):
    """A ValueError that a hook raised. The explanation adds its type and line."""

    def __init__(self, message: str, explanation: str = "") -> None:
        super().__init__(message)
        self.explanation = explanation


class _Crash(Exception):
    """A hook raised something other than a ValueError."""


class Hooks:
    """The functions of a problem.py. A ValueError is a refusal; a crash or a hang is a ProblemError.

    They run in a process of their own, one call at a time. After a hang or the death of that process, the
    next call starts a new one.
    """

    def __init__(
        self,
        folder: Path,
        seconds: float,
        watch: Watch | None = None,
        package_folder: Callable[[bool], Path | None] = lambda install: None,
    ) -> None:
        """`package_folder` tells where the requirements are, and installs them first if it is asked to."""
        self._package_folder = package_folder
        self._packages = package_folder(False)
        self._folder = folder
        self._seconds = seconds
        self._watch = watch
        self._lock = threading.Lock()
        self._names: list[str] = []
        with self._lock:
            self._process = self._start()
        if missing := missing_hooks(self.has):
            raise UsageError(f"{folder / 'problem.py'} does not define {' or '.join(missing)}.")

    def has(self, name: str) -> bool:
        return name in self._names

    def takes(self, name: str, keyword: str) -> bool:
        return bool(self._ask(name, "takes", name, keyword))

    def constant(self, name: str, default: str) -> str:
        return str(self._ask(name, "constant", name, default))

    def call(self, name: str, *arguments: object, **options: object) -> Any:
        return self._ask(name, "call", name, arguments, options)

    def call_surely(self, name: str, *arguments: object, **options: object) -> Any:
        """Call a hook that has no bad input to refuse, so that a ValueError also counts as a crash."""
        try:
            return self.call(name, *arguments, **options)
        except ValueError as error:
            cause = error.explanation if isinstance(error, Refusal) else explain(error, self._folder)
            raise ProblemError(f"{name}() of the problem {self._folder.name} crashed with {cause}") from error

    def picture(self, instance: object, solution: object) -> bytes:
        """What the `draw` hook draws, as a PNG file. Matplotlib gets a minute to start."""
        return bytes(self._ask("draw", "picture", instance, solution, extra_seconds=60))

    def _start(self) -> HookProcess:
        process, folder = HookProcess(self._lock), Path(os.path.abspath(self._folder))  # noqa: PTH100
        paths = [str(self._packages), *sys.path] if self._packages else sys.path
        surroundings = (folder, dict(os.environ), str(Path.cwd()), paths)
        try:
            self._names = self._exchange(process, "start", surroundings, self._seconds + IMPORT_SECONDS)
        except (Lost, Refusal, _Crash) as error:
            process.end()
            if self._installs_for(error):
                return self._start()
            cause = f"it {error}." if isinstance(error, Lost) else str(error)
            cause = error.explanation if isinstance(error, Refusal) else cause
            raise UsageError(f"{self._folder / 'problem.py'} cannot be imported: {cause}") from error
        return process

    def _ask(self, hook: str, method: str, *arguments: object, extra_seconds: float = 0) -> Any:
        with self._lock:
            while True:
                if not self._process.end.alive:
                    self._process = self._start()
                try:
                    return self._exchange(self._process, method, arguments, self._seconds + extra_seconds)
                except Lost as error:
                    raise self._fault(hook, f"{error}.") from error
                except _Crash as error:
                    if not self._installs_for(error):
                        raise self._fault(hook, f"crashed with {error}") from error
                    self._process.end()

    def _installs_for(self, error: Exception) -> bool:
        """Most hooks import no requirement, so reading a problem installs nothing until an import fails."""
        if self._packages or not str(error).startswith(("ModuleNotFoundError", "ImportError")):
            return False
        self._packages = self._package_folder(True)
        return self._packages is not None

    def _exchange(
        self, process: HookProcess, method: str, arguments: tuple[object, ...], seconds: float
    ) -> Any:
        if self._watch:
            self._watch.before_call()
        reply = process.ask(method, arguments, seconds)
        if self._watch:
            try:
                self._watch.after_call(reply.touched)
            except ProblemError:
                process.end()  # It may have cached what it read from the edited file.
                raise
        if reply.ending == "refused":
            raise Refusal(reply.message, reply.explanation)
        if reply.ending == "crashed":
            raise _Crash(reply.explanation)
        return wire.load_result(reply.result, process.dropped)

    def between_calls(self) -> AbstractContextManager[bool]:
        """No hook runs while this is held."""
        return self._lock

    def _fault(self, hook: str, what: str) -> ProblemError:
        return ProblemError(f"The problem {self._folder.name} is at fault, not a solver: its {hook}() {what}")


class OwnHooks(Hooks):
    """Hooks that are nightloop's own code, as a repository's are. They need no process."""

    def __init__(self, folder: Path, seconds: float, functions: object) -> None:
        self._folder = folder
        self._seconds = seconds
        self._lock = threading.Lock()
        self._names = list(vars(functions))
        self._code = Code()
        self._code.module = functions

    def call(self, name: str, *arguments: object, **options: object) -> Any:
        hook = getattr(self._code.module, name)
        result = in_background(lambda: hook(*arguments, **options))
        if not wait([result], self._seconds).done:
            raise self._fault(name, f"did not return within {self._seconds:g} s.")
        error = result.exception()
        if error is not None and not isinstance(error, ValueError):
            raise self._fault(name, f"crashed with {explain(error, self._folder)}") from error
        return result.result()

    def _ask(self, hook: str, method: str, *arguments: object, extra_seconds: float = 0) -> Any:
        return getattr(self._code, method)(*arguments)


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
