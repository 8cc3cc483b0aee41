"""Codex reports a failed turn only as an English sentence. This reads it."""

import re
from contextlib import suppress
from datetime import datetime, timedelta

from nightloop.models.transports.contract import CallFailure
from nightloop.models.transports.failures import STOP_FAILURES, TRUNCATED, stream_failure
from nightloop.models.transports.partial_reply import PartialReply

_STATUS = re.compile(r"(?:unexpected status|last status:) (\d{3})")
_INCOMPLETE = re.compile(r"Incomplete response returned, reason: (\w+)")
_RESET = re.compile(r"again at (?:(\w{3} \d+)\w\w, (\d{4}) )?(\d{1,2}):(\d\d) ([AP])M", re.IGNORECASE)


def note_codex_error(partial: PartialReply, message: str, now: datetime) -> None:
    """Records the failure, and whether it is known to have cost nothing. `now` is local time."""
    if incomplete := _INCOMPLETE.search(message):
        partial.failure = STOP_FAILURES.get(incomplete[1], TRUNCATED)
    elif status := _STATUS.search(message):
        partial.http_error(int(status[1]), message)
    elif "usage limit" in message:
        resets_at = _reset_time(message, now)
        partial.turned_away(CallFailure("rate_limit" if resets_at else "quota", message, resets_at))
    elif message.startswith("Quota exceeded"):
        partial.turned_away(CallFailure("quota", message))
    elif message.startswith("Connection failed"):
        partial.turned_away(CallFailure("unreachable", message))
    elif re.search(r"(sign|log) in again", message):
        partial.turned_away(CallFailure("login", message))
    elif message.startswith("{"):  # The body of a 400, with nothing around it.
        partial.http_error(400, message)
    else:
        partial.failure = stream_failure(message)


def _reset_time(message: str, now: datetime) -> float | None:
    """Codex gives local time to the minute, with a date unless it is today."""
    if match := _RESET.search(message):
        date, year, hour, minute, half = match.groups()
        with suppress(ValueError):
            day = datetime.strptime(f"{date} {year}", "%b %d %Y") if date else now
            reset = day.replace(hour=int(hour) % 12 + (12 if half in "Pp" else 0), minute=int(minute))
            return (reset.replace(second=0, microsecond=0) + timedelta(minutes=1)).timestamp()
    return None
