"""The `[night]` table of loop.toml."""

import re
import shlex
from datetime import time
from pathlib import Path
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, SecretStr, model_validator

from nightloop.config.run import Names, RunSettings
from nightloop.config.tables import Table

_NOT_FOR_A_SLOT = {
    "run_id": "the night names its runs",
    "dry_run": "use `loop night --dry-run`",
    "wall_minutes": "use 'minutes'",
    "deadline_epoch": "use 'deadline' in [night]",
    "evidence_root": "set it at the top of loop.toml, for all runs",
}


def _clock_time(value: object) -> time:
    found = re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(:00)?", str(value))
    if not found:
        raise ValueError('write a local time on the 24-hour clock, such as "22:30"')
    return time(int(found[1]), int(found[2]))


def _words(value: object) -> object:
    return shlex.split(value) if isinstance(value, str) else value


ClockTime = Annotated[time, BeforeValidator(_clock_time)]


class SlotSettings(RunSettings):
    """A `[[night.slots]]` table: any setting of a run, on top of those at the top of loop.toml."""

    problem: str
    minutes: float = Field(60, gt=0)
    rotate: Names = ()
    """Providers that take turns, one each night."""

    @model_validator(mode="after")
    def _fits_a_night(self) -> Self:
        for key, remedy in _NOT_FOR_A_SLOT.items():
            if key in self.model_fields_set:
                raise ValueError(f"a slot cannot set {key!r}: {remedy}")
        return self

    @model_validator(mode="after")
    def _can_rotate(self) -> Self:
        if self.rotate and self.eval_only:
            raise ValueError("an eval-only slot calls no provider, so it cannot take 'rotate'")
        if self.rotate and self.provider:
            raise ValueError(f"give either 'rotate' or provider = {self.provider!r}, not both")
        if len(self.rotate) == 1 or len(set(self.rotate)) < len(self.rotate):
            raise ValueError(f"'rotate' needs two or more different providers, not {list(self.rotate)}")
        return self


class NightSettings(Table):
    start: ClockTime = time(22)
    deadline: ClockTime | None = None
    minutes: float | None = Field(None, gt=0)
    """The most minutes of work, counted over all slots and all restarts."""
    budget: float = Field(30, ge=0)
    notify: Annotated[tuple[str, ...], BeforeValidator(_words)] = ()
    notify_urls: tuple[SecretStr, ...] = ()
    """Where apprise sends a notice. They hold passwords, so they are never shown or stored."""
    notify_urls_env: str | None = None
    """The name of an environment variable that holds more of them."""
    env_file: Path | None = None
    slots: tuple[SlotSettings, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _has_usable_urls(cls, table: object) -> object:
        """These are checked with the whole table, because an error about one key would quote its value."""
        if not isinstance(table, dict):
            return table
        urls, variable = table.get("notify_urls", ()), table.get("notify_urls_env")
        urls = [urls] if isinstance(urls, str) else urls
        if not isinstance(urls, list | tuple) or not all(isinstance(url, str | SecretStr) for url in urls):
            raise ValueError("'notify_urls' takes an apprise URL, or a list of them")
        if variable is not None and not re.fullmatch(r"[A-Za-z_]\w*", str(variable)):
            raise ValueError("'notify_urls_env' takes the name of an environment variable, not its value")
        command = table.get("notify") or ""
        program = command[0] if isinstance(command, list | tuple) else command
        if re.match(r"\s*\w+://", str(program)):
            raise ValueError("'notify' takes a command; put an apprise URL in 'notify_urls'")
        return {**table, "notify_urls": urls}
