"""Any program as a provider: the prompt on stdin, the reply on stdout."""

import os
import shutil
from dataclasses import dataclass
from threading import Event

from nightloop.config.providers import ProviderSettings
from nightloop.models.prices import cost
from nightloop.models.transports.child import run_child
from nightloop.models.transports.contract import CallFailure, FailureKind, Reply, Request
from nightloop.models.transports.text_form import transcript
from nightloop.models.transports.tool_lines import with_written_calls

# From sysexits.h: EX_UNAVAILABLE, EX_DATAERR, EX_TEMPFAIL and EX_NOPERM.
_EXIT_KINDS: dict[int, FailureKind] = {69: "unreachable", 65: "truncated", 75: "rate_limit", 77: "login"}


@dataclass(frozen=True)
class Command:
    settings: ProviderSettings

    def end(self, conversation: str) -> None:
        """Nothing is kept between requests."""

    def check(self) -> str | None:
        if shutil.which(self._program) is None:
            return f"{self.settings.command[0]!r} cannot be run; correct 'command' in loop.toml"
        return None

    def call(self, request: Request, cancel: Event) -> Reply:
        environment = {
            **os.environ,
            "LOOP_PURPOSE": request.purpose,
            "LOOP_MODEL": self.settings.model or "",
            "LOOP_ROLE": request.role,
            "LOOP_TURN": str(request.turn),
        }
        text = transcript(request)
        try:
            finished = run_child(
                [self._program, *self.settings.command[1:]],
                stdin=f"{request.system}\n\n{text}" if request.system else text,
                environment=environment,
                timeout_seconds=request.timeout_seconds,
                cancel=cancel,
            )
        except OSError as error:
            detail = f"cannot start {self.settings.command[0]!r}: {error.strerror}"
            return Reply(failure=CallFailure("unreachable", detail), cost_usd=0.0)
        failure = finished.stopped
        if failure is None and finished.exit_code != 0:
            kind = _EXIT_KINDS.get(finished.exit_code, "server")
            failure = CallFailure(kind, f"the command ended with {finished.describe()}")
        reply = Reply(
            text=finished.stdout,
            failure=failure,
            model=self.settings.model,
            cost_usd=cost(self.settings, None),
            parameters={"purpose": request.purpose},
        )
        return with_written_calls(reply, request)

    @property
    def _program(self) -> str:
        return os.path.expanduser(self.settings.command[0])  # noqa: PTH111 - Path would drop a leading "./"
