"""What the engine asks of anything that makes candidates."""

from dataclasses import dataclass
from typing import Protocol

from nightloop.search.development import Development
from nightloop.search.proposal import Proposal
from nightloop.store.events import Origin


@dataclass(frozen=True)
class Offer:
    """A finished candidate, and where it came from."""

    proposal: Proposal
    origin: Origin
    parents: tuple[str, ...] = ()
    family: str | None = None
    island: int = 0
    iteration: int = 0


@dataclass(frozen=True)
class Assignment:
    """A prompt whose answer will be a candidate. The engine has it answered, and pays for that."""

    prompt: str
    parents: tuple[str, ...]
    island: int
    iteration: int


class Author(Protocol):
    def propose(self, known: Development) -> Offer | Assignment | None:
        """Return the next candidate or the prompt for it, or None if there is nothing left to propose.

        The same knowledge must give the same answer, so that a resumed run goes on as it would have.
        """
