"""A run's append-only event log."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter

from nightloop.store.chain import Chain
from nightloop.store.events import Event, Frozen


@dataclass(frozen=True)
class Entry:
    line: int
    at: float
    elapsed: float
    """Seconds at work, on the monotonic clock, without the time between an interruption and its resume."""
    hash: str
    event: Event


class Ledger:
    def __init__(self, path: Path) -> None:
        self._chain = Chain(path)
        self._elapsed = 0.0
        self._began: float | None = None

    def read(self) -> Iterator[Entry]:
        """Yield the entries that have not been read yet. Calling it again follows a live run."""
        for line in self._chain.read():
            try:
                event, self._elapsed = _events().validate_python(line.values), float(line.values["elapsed"])
            except (ValueError, KeyError, TypeError) as error:
                raise self._chain.damage(line.number, "it is not an event that this version knows") from error
            if isinstance(event, Frozen) != (line.number == 1):
                raise self._chain.damage(line.number, "a ledger begins with its one 'frozen' event")
            yield Entry(line.number, line.at, self._elapsed, line.hash, event)

    def append(self, event: Event) -> Entry:
        self._began = self._began or time.monotonic() - self._elapsed
        elapsed = round(time.monotonic() - self._began, 4)
        line = self._chain.append({"elapsed": elapsed, **event.model_dump(mode="json")})
        return Entry(line.number, line.at, elapsed, line.hash, event)


@cache
def _events() -> TypeAdapter[Event]:
    return TypeAdapter(Event)
