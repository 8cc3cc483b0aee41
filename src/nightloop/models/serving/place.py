"""What is asked of a place where a server can run."""

from typing import Literal, Protocol

from nightloop.errors import NightloopError

Stage = Literal["queued", "running", "ended"]


class ServerError(NightloopError):
    """A model's server could not be started or stopped."""


class Place(Protocol):
    def start(self, key: str) -> str:
        """Start the keeper, or queue it. Return the id by which a person would find it."""

    def stage(self) -> Stage:
        """This is cheap enough to be asked several times a second."""

    def end(self) -> None:
        """End whatever there is of the server, even if another process started it, or raise ServerError."""
