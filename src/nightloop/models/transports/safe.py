"""The promises that every transport keeps, kept in one place."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from threading import Event

import orjson
from pydantic import JsonValue

from nightloop.config.providers import ProviderSettings
from nightloop.config.secrets import configured_secrets, redact
from nightloop.models.context import fit
from nightloop.models.transports.contract import CallFailure, Reply, Request, Transport, Turn
from nightloop.store.events.lab import ToolCall

_LONGEST_DETAIL = 2000


@dataclass(frozen=True)
class GuardedTransport:
    """Wraps a transport so that it never raises an error and never lets a key into what it returns.

    It also applies the shorter of the request's and the provider's timeouts, and reports a blank reply as
    a failure. A reply that failed has no calls, because they may be incomplete.
    """

    inner: Transport
    settings: ProviderSettings

    def check(self) -> str | None:
        obstacle = self.inner.check()
        return obstacle and _clean(obstacle, configured_secrets([self.settings]))

    def end(self, conversation: str) -> None:
        self.inner.end(conversation)

    def call(self, request: Request, cancel: Event) -> Reply:
        if cancel.is_set():
            return Reply(failure=CallFailure("cancelled", "cancelled before it was sent"), cost_usd=0.0)
        request = replace(
            request,
            system=_encodable(request.system),
            prompt=_encodable(request.prompt),
            turns=tuple(map(_encodable_turn, request.turns)),
            timeout_seconds=min(request.timeout_seconds, self.settings.timeout_seconds),
        )
        try:
            reply = self._fitted_call(request, cancel)
        except Exception as error:  # noqa: BLE001 - a service can send anything, and must not end the night
            reply = Reply(failure=CallFailure("server", f"unreadable reply: {type(error).__name__}: {error}"))
        if reply.failure or not request.tools:
            reply = replace(reply, calls=(), thinking=None)
        if reply.failure is None and not reply.text.strip() and not reply.calls:
            reply = replace(reply, failure=CallFailure("empty", "the reply has no text"))
        return _redacted(reply, configured_secrets([self.settings]))

    def _fitted_call(self, request: Request, cancel: Event) -> Reply:
        """The API kinds fit a request themselves, because they learn the size while they call."""
        if self.settings.kind not in ("command", "claude-cli", "codex-cli"):
            return self.inner.call(request, cancel)
        fitted = fit(self.settings, request)
        if isinstance(fitted, CallFailure):
            return Reply(failure=fitted, cost_usd=0.0)
        reply = self.inner.call(fitted.request, cancel)
        return replace(reply, parameters=reply.parameters | fitted.remarks)


def _redacted(reply: Reply, secrets: Sequence[str]) -> Reply:
    failure = reply.failure
    return replace(
        reply,
        text=_clean(reply.text, secrets),
        # The text is shortened only after keys are removed, because otherwise half a key could survive.
        failure=failure and replace(failure, detail=_shortened(_clean(failure.detail, secrets))),
        model=_clean(str(reply.model), secrets) if reply.model else None,
        parameters={key: _clean_json(value, secrets) for key, value in reply.parameters.items()},
        calls=tuple(_clean_call(call, secrets) for call in reply.calls),
        # Thinking is signed, so it can only be kept whole or not at all.
        thinking=reply.thinking if _clean_json(reply.thinking, secrets) == reply.thinking else None,
    )


def _clean_call(call: ToolCall, secrets: Sequence[str]) -> ToolCall:
    call = _changed_call(call, lambda text: _clean(text, secrets))
    try:
        arguments = orjson.loads(call.arguments)
    except orjson.JSONDecodeError:
        return call
    cleaned = _clean_json(arguments, secrets)  # JSON's escapes can hide a key from a search of the text.
    return call if cleaned == arguments else call.model_copy(update={"arguments": json.dumps(cleaned)})


def _encodable_turn(turn: Turn) -> Turn:
    return replace(
        turn,
        text=_encodable(turn.text),
        calls=tuple(_changed_call(call, _encodable) for call in turn.calls),
        results=tuple(map(_encodable, turn.results)),
        remark=_encodable(turn.remark),
    )


def _changed_call(call: ToolCall, change: Callable[[str], str]) -> ToolCall:
    return ToolCall(id=change(call.id), name=change(call.name), arguments=change(call.arguments))


def _clean_json(value: JsonValue, secrets: Sequence[str]) -> JsonValue:
    if isinstance(value, dict):
        return {key: _clean_json(item, secrets) for key, item in value.items()}
    if isinstance(value, list):
        return [_clean_json(item, secrets) for item in value]
    return _clean(value, secrets) if isinstance(value, str) else value


def _clean(text: str, secrets: Sequence[str]) -> str:
    return _encodable(redact(text, secrets))


def _encodable(text: str) -> str:
    """JSON can carry half of a surrogate pair, which UTF-8 cannot."""
    return text.encode("utf-8", "replace").decode("utf-8")


def _shortened(detail: str) -> str:
    half = _LONGEST_DETAIL // 2
    return detail if len(detail) <= _LONGEST_DETAIL else f"{detail[:half]} ... {detail[-half:]}"
