"""What the engine asks of a model, whatever carries the call."""

import json
from dataclasses import asdict, dataclass, field
from threading import Event
from typing import Literal, Protocol

from pydantic import JsonValue

from nightloop.store.events.lab import ToolCall

# Room for what a service or a client puts around each part of a turn, and before the list of tools.
_WRAPPING_BYTES = 32
_TOOL_PREAMBLE_BYTES = 1024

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
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, JsonValue]
    """A JSON schema."""


@dataclass(frozen=True)
class Turn:
    """An earlier reply in a conversation, and what the model was told after it."""

    text: str
    calls: tuple[ToolCall, ...] = ()
    results: tuple[str, ...] = ()
    """There is one for each call."""
    remark: str = ""
    """Our own words, which follow the results."""
    thinking: JsonValue = None
    """The `Reply.thinking` of this turn. It is given back only to the provider and model that made it."""

    @property
    def size(self) -> int:
        calls = (f"{call.id} {call.name} {call.arguments}" for call in self.calls)
        parts = [self.text, *calls, *self.results, self.remark, json.dumps(self.thinking)]
        return sum(len(part.encode()) + _WRAPPING_BYTES for part in parts)


@dataclass(frozen=True)
class Request:
    """One request to a model. In the lab it holds the whole conversation, so that any turn can be resumed."""

    purpose: str
    system: str
    prompt: str
    timeout_seconds: float
    role: str = ""
    tools: tuple[ToolSpec, ...] = ()
    turns: tuple[Turn, ...] = ()
    """The turns since the prompt. Between requests they only grow, except when old ones are shortened."""
    conversation: str = ""
    """It is the same for all requests of one conversation in the lab, and empty for a single question."""
    turn: int = 1
    """Which reply of the conversation this asks for. Shortening may have dropped some of `turns`."""
    most_tokens: int | None = None
    """A bound on its input tokens, where the provider's count for the last turn gives one."""

    @property
    def size(self) -> int:
        """A bound on its input tokens. No token is shorter than a byte."""
        size = len(self.system.encode()) + len(self.prompt.encode()) + sum(turn.size for turn in self.turns)
        if self.tools:
            size += _TOOL_PREAMBLE_BYTES + len(json.dumps([asdict(tool) for tool in self.tools]))
        return min(size, self.most_tokens or size)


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
    calls: tuple[ToolCall, ...] = ()
    """The tools that the model wants to use. A request without tools gets none."""
    thinking: JsonValue = None
    """The thinking blocks that this model's maker wants sent back, unchanged, with later turns."""


class Transport(Protocol):
    def check(self) -> str | None:
        """Why no call can work (no client, key or login) and the remedy, or None. Costs nothing."""

    def call(self, request: Request, cancel: Event) -> Reply:
        """Make one request, with no retry. Never raises; returns within a second or two of `cancel`."""

    def end(self, conversation: str) -> None:
        """Let go of whatever was kept between the requests of this conversation."""
