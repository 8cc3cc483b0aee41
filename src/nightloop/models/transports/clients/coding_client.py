"""What the two coding clients share: finding the binary, an empty folder and a bare environment."""

import json
import os
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import ClassVar, TypeVar

from pydantic import BaseModel, JsonValue

from nightloop.config.providers import ProviderSettings
from nightloop.errors import NightloopError
from nightloop.models.transports.child import Finished, Respond, run_child
from nightloop.models.transports.contract import CallFailure, Reply, Request
from nightloop.models.transports.keys import key_obstacle
from nightloop.models.transports.partial_reply import PartialReply

SETUP_SECONDS = 30.0
_MAX_OUTPUT_BYTES = 64 * 2**20  # Progress events can far outweigh the reply.

# Without a system text, a client sends its own long one about tools.
_PLAIN_SYSTEM = "Answer in text. You have no tools."
_LAB_SYSTEM = "Answer in text, and use the tools where they help."

# These variables are enough to find a login, a keyring, a proxy and certificates. No key is among them.
ALLOWED_VARIABLES = (
    *("PATH", "HOME", "USER", "LOGNAME", "TMPDIR", "TZ", "LANG", "LC_ALL"),
    *("XDG_CONFIG_HOME", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"),
    *(
        "HTTP_PROXY",
        "HTTPS_PROXY",
        "ALL_PROXY",
        "NO_PROXY",
        "http_proxy",
        "https_proxy",
        "all_proxy",
        "no_proxy",
    ),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"),
)

_BAD_THINKING = re.compile(r"thinking|encrypted.content|reasoning|\brs_", re.IGNORECASE)

EventT = TypeVar("EventT", bound=BaseModel)


class CannotFollow(NightloopError):
    """A call would not go where the user's own client sends it, or not with the same login."""


@dataclass
class ClientTransport(ABC):
    program: ClassVar[str]
    login_check: ClassVar[tuple[str, ...]]
    login_command: ClassVar[str]

    settings: ProviderSettings

    @abstractmethod
    def parameters(self) -> dict[str, JsonValue]:
        """Returns what the client is asked for, apart from the prompt."""

    @abstractmethod
    def environment(self, scratch: Path) -> dict[str, str]:
        """Returns the client's own variables, which are added to the few that are passed on from ours."""

    @abstractmethod
    def needs_login(self, in_lab: bool) -> bool:
        """Tells whether calls rest on the client's own login. Raises CannotFollow if none may be made."""

    @abstractmethod
    def converse(self, request: Request, scratch: Path, cancel: Event) -> PartialReply:
        """Makes the call. The system text is in `scratch / "system.md"`."""

    def end(self, conversation: str) -> None:  # noqa: B027
        """Nothing is kept between requests: each starts a new client, which is told the conversation."""

    def check(self) -> str | None:
        if obstacle := self._missing() or key_obstacle(self.settings):
            return obstacle
        try:
            if not self.needs_login(in_lab=self.settings.turns != 1):
                return None
            with _scratch() as scratch:
                status = self.run(self.login_check, scratch, Event())
        except CannotFollow as error:
            return str(error)
        except OSError as error:
            return self._cannot_start(error)
        if status.stopped:
            return f"`{self.program} {' '.join(self.login_check)}` did not answer; try it by hand"
        return f"{self.program} is not logged in; run `{self.login_command}`" if status.exit_code else None

    def call(self, request: Request, cancel: Event) -> Reply:
        """Gets one reply. If the service turns away the earlier thinking, it is asked again without it."""
        partial = self._send(request, cancel)
        if any(turn.thinking for turn in request.turns) and partial.was_refused_for(_BAD_THINKING):
            turns = tuple(replace(turn, thinking=None) for turn in request.turns)
            partial = self._send(replace(request, turns=turns), cancel)
        return partial.reply(self.settings, self.parameters())

    def _send(self, request: Request, cancel: Event) -> PartialReply:
        partial = PartialReply()
        if obstacle := self._missing():
            partial.turned_away(CallFailure("unreachable", obstacle))
        elif obstacle := key_obstacle(self.settings):
            partial.turned_away(CallFailure("login", obstacle))
        else:
            try:
                self.needs_login(in_lab=bool(request.tools or request.turns))
                with _scratch() as scratch:
                    default = _LAB_SYSTEM if request.tools else _PLAIN_SYSTEM
                    system = request.system if request.system.strip() else default
                    (scratch / "system.md").write_bytes(system.encode("utf-8"))
                    partial = self.converse(request, scratch, cancel)
            except CannotFollow as error:
                partial.turned_away(CallFailure("login", str(error)))
            except OSError as error:
                partial.turned_away(CallFailure("unreachable", self._cannot_start(error)))
        return partial

    def run(
        self,
        arguments: Sequence[str],
        scratch: Path,
        cancel: Event,
        stdin: str = "",
        timeout_seconds: float = SETUP_SECONDS,
        respond: Respond | None = None,
        variables: Mapping[str, str] | None = None,
    ) -> Finished:
        return run_child(
            [str(self._binary()), *self.settings.command[1:], *arguments],
            stdin=stdin,
            folder=scratch / "empty",
            environment={**inherited(ALLOWED_VARIABLES), **self.environment(scratch), **(variables or {})},
            timeout_seconds=timeout_seconds,
            cancel=cancel,
            max_bytes=_MAX_OUTPUT_BYTES,
            respond=respond,
        )

    def _binary(self) -> Path | None:
        found = shutil.which(os.path.expanduser(self._name))  # noqa: PTH111 - Path would drop a leading "./"
        return Path(found).absolute() if found else None

    @property
    def _name(self) -> str:
        return self.settings.command[0] if self.settings.command else self.program

    def _missing(self) -> str | None:
        if self._binary() is None:
            return (
                f"{self._name!r} was not found; put it on PATH, or give its path as 'command' in loop.toml. "
                "With two API keys and no coding client, use --provider paired-api"
            )
        return None

    def _cannot_start(self, error: OSError) -> str:
        return f"cannot start {self._name!r}: {error.strerror}"


def inherited(names: Sequence[str]) -> Mapping[str, str]:
    return {name: os.environ[name] for name in names if name in os.environ}


def read_events(stdout: str, model: type[EventT]) -> Iterator[EventT]:
    """Yields the JSON lines of the expected shape. A client prints others too, and may be killed mid-line."""
    for line in stdout.split("\n"):  # splitlines() would also split at U+2028, which JSON strings may hold.
        with suppress(ValueError):
            yield model.model_validate(json.loads(line))


@contextmanager
def _scratch() -> Iterator[Path]:
    with TemporaryDirectory(prefix="nightloop-call-", ignore_cleanup_errors=True) as folder:
        (Path(folder) / "empty").mkdir()
        yield Path(folder)
