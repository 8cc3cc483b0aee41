"""A run's append-only event log."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from nightloop.store.chain import Chain
from nightloop.store.events import Event, Frozen


@dataclass(frozen=True)
class Entry:
    line: int
    at: float
    hash: str
    event: Event


class Ledger:
    def __init__(self, path: Path) -> None:
        self._chain = Chain(path)

    def read(self) -> Iterator[Entry]:
        """The entries not yet read, so a second call follows a live run."""
        for line in self._chain.read():
            try:
                event = _events().validate_python(line.values)
            except ValidationError as error:
                raise self._chain.damage(line.number, "it is not an event that this version knows") from error
            if isinstance(event, Frozen) != (line.number == 1):
                raise self._chain.damage(line.number, "a ledger begins with its one 'frozen' event")
            yield Entry(line.number, line.at, line.hash, event)

    def append(self, event: Event) -> Entry:
        line = self._chain.append(event.model_dump(mode="json"))
        return Entry(line.number, line.at, line.hash, event)


@cache
def _events() -> TypeAdapter[Event]:
    return TypeAdapter(Event)
