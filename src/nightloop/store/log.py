"""A small hash-chained log of typed events, with blobs beside it. A study keeps one, and so does a paper."""

from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from nightloop.store.blobs import Blobs
from nightloop.store.chain import Chain, Line
from nightloop.store.formats import Fact

E = TypeVar("E", bound=Fact)


class Log:
    """Whoever records holds the lock of the log's folder."""

    def __init__(self, folder: Path, known_events: TypeAdapter[Any]) -> None:
        self.blobs = Blobs(folder / "blobs")
        self.chain = Chain(folder / "log.jsonl")
        self.events = [self._parsed(line, known_events) for line in self.chain.read()]

    def record(self, event: E) -> E:
        self.chain.append(event.model_dump(mode="json"))
        self.events.append(event)
        return event

    def all(self, kind: type[E]) -> list[E]:
        return [event for event in self.events if isinstance(event, kind)]

    def last(self, kind: type[E]) -> E | None:
        return next(reversed(self.all(kind)), None)

    def lines(self, kind: type[Fact]) -> tuple[int, ...]:
        return tuple(line for line, event in enumerate(self.events, start=1) if isinstance(event, kind))

    def _parsed(self, line: Line, known_events: TypeAdapter[Any]) -> Fact:
        try:
            event: Fact = known_events.validate_python(line.values)
        except ValidationError as error:
            raise self.chain.damage(line.number, "it is not an event that this version knows") from error
        return event
