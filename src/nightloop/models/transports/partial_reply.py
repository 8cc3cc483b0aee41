"""Collects a reply while it arrives, and works out its cost when it ends."""

import re
from dataclasses import dataclass, field

from pydantic import JsonValue

from nightloop.config.providers import ProviderSettings
from nightloop.models.prices import Usage, cost
from nightloop.models.transports.contract import CallFailure, Reply
from nightloop.models.transports.failures import CONTEXT_EXCEEDED, THINKING_ONLY, http_failure, is_unbilled
from nightloop.store.events.lab import ToolCall

_INVALID = ("bad_request", "unknown_model")  # Some services answer 404 for an item that they do not know.


@dataclass
class PartialReply:
    pieces: list[str] = field(default_factory=list)
    size: int = 0
    thought: bool = False
    calls: list[ToolCall] = field(default_factory=list)
    thinking: JsonValue = None
    model: str | None = None
    usage: Usage | None = None
    """This holds final counts only, because those of a broken stream would understate the bill."""
    reported_usd: float | None = None
    failure: CallFailure | None = None
    unbilled: bool = False
    """The call is known to have cost nothing."""
    parameters: dict[str, JsonValue] | None = None
    """What was last sent, where that can differ from the settings."""
    url: str = ""
    web_page: str = ""
    """The start of a page that came in place of a reply."""
    said_done: bool = False
    """The stream ended with the closing line of the Chat Completions API."""
    stream_error: str = ""
    """An error in the stream, in a form that the SDK passes over."""
    overflowed: bool = False

    def add(self, text: str) -> None:
        self.pieces.append(text)
        self.size += len(text)

    def turned_away(self, failure: CallFailure) -> None:
        self.failure, self.unbilled = failure, True

    def http_error(self, status: int, message: str, retry_at: float | None = None) -> None:
        self.failure = http_failure(status, message, retry_at, self.url)
        self.unbilled = is_unbilled(status) or bool(CONTEXT_EXCEEDED.search(message))

    def was_refused_for(self, reason: re.Pattern[str]) -> bool:
        """Tells whether the request was turned away as invalid, with a message that gives this reason."""
        if not self.unbilled or self.failure is None or self.failure.kind not in _INVALID:
            return False
        return bool(reason.search(self.failure.detail))

    def start_again(self) -> None:
        """Forgets that a request was turned away, because another one is about to be sent."""
        self.failure, self.unbilled, self.said_done, self.stream_error = None, False, False, ""

    def reply(self, settings: ProviderSettings, parameters: dict[str, JsonValue]) -> Reply:
        text = "".join(self.pieces)
        usage = self.usage or Usage(0, 0)
        answered = text.strip() or self.calls
        return Reply(
            text=text,
            failure=self.failure or (THINKING_ONLY if self.thought and not answered else None),
            model=self.model,
            cost_usd=self._cost(settings),
            input_tokens=usage.input,
            output_tokens=usage.output,
            parameters=self.parameters or parameters,
            calls=tuple(self.calls),
            thinking=self.thinking,
        )

    def _cost(self, settings: ProviderSettings) -> float | None:
        if self.unbilled:
            return 0.0
        if self.reported_usd is not None and settings.price is None:
            return self.reported_usd
        # Some servers fill in zeros when they do not count. No real prompt has no tokens.
        counted = self.usage is not None and self.usage.input > 0 and self.usage.output >= 0
        return cost(settings, self.usage if counted else None)
