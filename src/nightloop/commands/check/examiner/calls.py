"""Calling a problem's hooks so that a refusal, a crash and a hang can be told apart."""

import faulthandler
import importlib
import signal
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, NoReturn

from nightloop.commands.check.examiner.messages import PROGRESS

GRACE_SECONDS = 3


@dataclass(frozen=True)
class Result:
    ending: Literal["returned", "refused", "crashed", "hung"]
    value: Any = None
    cause: str = ""
    seconds: float = 0

    @property
    def returned(self) -> bool:
        return self.ending == "returned"


class _Overdue(BaseException):
    """This is not an Exception, so that the problem's own handlers let it through."""


class Subject:
    """A problem.py under examination."""

    def __init__(self, folder: Path, seconds: float) -> None:
        self.seconds = seconds
        self._folder = folder
        package = ModuleType("checked_problem")
        package.__path__ = [str(folder)]
        sys.modules[package.__name__] = package
        sys.dont_write_bytecode = True
        self.imported = self._guarded(
            "importing problem.py",
            lambda: importlib.import_module("checked_problem.problem"),
            max(seconds, 60),
        )

    def has(self, hook: str) -> bool:
        return callable(getattr(self.imported.value, hook, None))

    def call(self, hook: str, subject: str, *arguments: object, seconds: float | None = None) -> Result:
        function = getattr(self.imported.value, hook)
        return self._guarded(f"{hook}() on {subject}", lambda: function(*arguments), seconds or self.seconds)

    def _guarded(self, what: str, work: Callable[[], object], seconds: float) -> Result:
        print(f"\n{PROGRESS}{what}", file=sys.stderr, flush=True)
        signal.signal(signal.SIGALRM, _interrupt)
        # No signal handler runs inside a long call into C. This ends the process instead.
        faulthandler.dump_traceback_later(seconds + GRACE_SECONDS, exit=True, file=2)
        started = time.monotonic()
        try:
            signal.setitimer(signal.ITIMER_REAL, seconds)
            return Result("returned", work(), seconds=time.monotonic() - started)
        except _Overdue:
            return Result("hung", cause=f"no return within {seconds:g} s")
        except ValueError as error:
            return Result("refused", cause=self._explain(error))
        except (Exception, SystemExit) as error:  # noqa: BLE001 - whatever it raises is the finding
            return Result("crashed", cause=self._explain(error))
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            faulthandler.cancel_dump_traceback_later()

    def _explain(self, error: BaseException) -> str:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if Path(frame.filename).is_relative_to(self._folder)]
        place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
        return f"{type(error).__name__}: {str(error)[:200]}{place}"


def _interrupt(*_: object) -> NoReturn:
    raise _Overdue
