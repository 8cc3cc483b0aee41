"""Calling a problem's hooks so that a refusal, a crash and a hang can be told apart."""

import faulthandler
import signal
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal, NoReturn

from nightloop.commands.check.examiner.messages import PROGRESS
from nightloop.problem.hooks.calling import explain, import_problem, without_numpy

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
        self.imported = self._guarded(
            "importing problem.py", lambda: import_problem(folder), max(seconds, 60)
        )

    def has(self, hook: str) -> bool:
        return callable(getattr(self.imported.value, hook, None))

    def call(
        self,
        hook: str,
        subject: str,
        *arguments: object,
        seconds: float | None = None,
        options: dict[str, str] | None = None,
    ) -> Result:
        function = partial(getattr(self.imported.value, hook), *arguments, **options or {})
        return self._guarded(f"{hook}() on {subject}", function, seconds or self.seconds)

    def _guarded(self, what: str, work: Callable[[], object], seconds: float) -> Result:
        print(f"\n{PROGRESS}{what}", file=sys.stderr, flush=True)
        signal.signal(signal.SIGALRM, _interrupt)
        # No signal handler runs inside a long call into C. This ends the process instead.
        faulthandler.dump_traceback_later(seconds + GRACE_SECONDS, exit=True, file=2)
        started = time.monotonic()
        try:
            signal.setitimer(signal.ITIMER_REAL, seconds)
            return Result("returned", without_numpy(work()), seconds=time.monotonic() - started)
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
        return explain(error, self._folder, limit=200)


def _interrupt(*_: object) -> NoReturn:
    raise _Overdue
