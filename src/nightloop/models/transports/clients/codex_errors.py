"""Codex reports a failed turn only as an English sentence. This reads it."""

import re
from contextlib import suppress
from datetime import datetime, timedelta

from nightloop.models.transports.contract import CallFailure, FailureKind
from nightloop.models.transports.failures import STOP_FAILURES, TRUNCATED, stream_failure
from nightloop.models.transports.partial_reply import PartialReply

_STATUS = re.compile(r"(?:unexpected status|last status:) (\d{3})")
_INCOMPLETE = re.compile(r"Incomplete response returned, reason: (\w+)")
_RESET = re.compile(r"again at (?:(\w{3} \d+)\w\w, (\d{4}) )?(\d{1,2}):(\d\d) ([AP])M", re.IGNORECASE)

# The sentences are those of codex-rs/protocol/src/error.rs. With these, no model has run.
_TURNED_AWAY: dict[str, FailureKind] = {
    r"^Quota exceeded|out of credits|hit your spend cap|with your ChatGPT plan, upgrade to": "quota",
    r"model is at capacity": "server",
    r"^Connection failed": "unreachable",
    r"(sign|log) in again|access token could not be refreshed|^Missing environment variable": "login",
    r"ran out of room in the model.s context|^Image poisoning|^duplicate tool": "bad_request",
    r"^unsupported operation": "bad_request",
    r"^no thread with id|^agent thread limit|^sandbox error|^codex-linux-sandbox was required": "bad_request",
}
# With these it may have, so the cost is unknown.
_CUT_OFF: dict[str, FailureKind] = {
    r"^request timed out|^timeout waiting for child": "timeout",
    r"^Fatal error": "bad_request",
    r"token budget exhausted": "truncated",
    r"flagged for (possible|potential)": "refusal",
}


def note_codex_error(partial: PartialReply, message: str, now: datetime) -> None:
    """Records the failure, and whether it is known to have cost nothing. `now` is local time."""
    if incomplete := _INCOMPLETE.search(message):
        partial.failure = STOP_FAILURES.get(incomplete[1], TRUNCATED)
    elif status := _STATUS.search(message):
        partial.http_error(int(status[1]), message)
    elif "usage limit" in message:
        resets_at = _reset_time(message, now)
        partial.turned_away(CallFailure("rate_limit" if resets_at else "quota", message, resets_at))
    elif message.startswith("{"):  # The body of a 400, with nothing around it.
        partial.http_error(400, message)
    elif kind := _named(message, _TURNED_AWAY):
        partial.turned_away(CallFailure(kind, message))
    elif kind := _named(message, _CUT_OFF):
        partial.failure = CallFailure(kind, message)
    else:
        partial.failure = stream_failure(message)


def _named(message: str, kinds: dict[str, FailureKind]) -> FailureKind | None:
    return next((kind for pattern, kind in kinds.items() if re.search(pattern, message)), None)


def _reset_time(message: str, now: datetime) -> float | None:
    """Codex gives local time to the minute, with a date unless it is today."""
    if match := _RESET.search(message):
        date, year, hour, minute, half = match.groups()
        with suppress(ValueError):
            day = datetime.strptime(f"{date} {year}", "%b %d %Y") if date else now
            reset = day.replace(hour=int(hour) % 12 + (12 if half in "Pp" else 0), minute=int(minute))
            return (reset.replace(second=0, microsecond=0) + timedelta(minutes=1)).timestamp()
    return None
