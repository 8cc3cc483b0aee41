"""What the engine asks of a model, whatever carries the call."""

from dataclasses import dataclass, field
from threading import Event
from typing import Literal, Protocol

from pydantic import JsonValue

FailureKind = Literal[
    "login",
    "quota",
    "unknown_model",
    "rate_limit",
    "server",
    "unreachable",
    "bad_request",
    "timeout",
    "cancelled",
    "truncated",
    "empty",
    "thinking_only",
    "refusal",
]


@dataclass(frozen=True)
class Request:
    purpose: str
    system: str
    prompt: str
    timeout_seconds: float

    @property
    def size(self) -> int:
        """How many bytes of text it sends."""
        return len(self.system.encode()) + len(self.prompt.encode())


@dataclass(frozen=True)
class CallFailure:
    kind: FailureKind
    detail: str
    retry_at: float | None = None
    """When the service says a limit resets, in epoch seconds."""


@dataclass(frozen=True)
class Reply:
    """How a call ended. No field holds a key's value."""

    text: str = ""
    failure: CallFailure | None = None
    model: str | None = None
    """The model that answered, as the service names it."""
    cost_usd: float | None = None
    """None when unknown: the caller then charges the whole reservation."""
    input_tokens: int = 0
    output_tokens: int = 0
    parameters: dict[str, JsonValue] = field(default_factory=dict)
    """What was really sent, apart from the prompt."""


class Transport(Protocol):
    def check(self) -> str | None:
        """Why no call can work (no client, key or login) and the remedy, or None. Costs nothing."""

    def call(self, request: Request, cancel: Event) -> Reply:
        """Make one request, with no retry. Never raises; returns within a second or two of `cancel`."""
