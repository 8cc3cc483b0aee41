"""Names for the ways a call can fail, shared by the transports."""

import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

from nightloop.models.transports.contract import CallFailure, FailureKind

POLL_SECONDS = 0.05
MAX_REPLY_BYTES = 4 * 2**20

CANCELLED = CallFailure("cancelled", "the call was cancelled")
TRUNCATED = CallFailure("truncated", "the reply was cut off; raise max_output_tokens or lower effort")
THINKING_ONLY = CallFailure("thinking_only", "the model thought but wrote no answer")
REFUSED = CallFailure("refusal", "the model or its content filter declined to answer")
BROKEN_STREAM = CallFailure("server", "the stream ended before the reply did")

# The reasons for stopping, in each API's words, that make a reply unusable.
STOP_FAILURES: Mapping[str, CallFailure] = {
    "max_tokens": TRUNCATED,
    "max_output_tokens": TRUNCATED,
    "model_context_window_exceeded": TRUNCATED,
    "length": TRUNCATED,
    "refusal": REFUSED,
    "content_filter": REFUSED,
    "error": BROKEN_STREAM,
    "abort": BROKEN_STREAM,
}

_NO_CREDIT = re.compile(r"insufficient_quota|credit balance|billing_error", re.IGNORECASE)
_NO_MODEL = re.compile(
    r"model_not_found|invalid model|model\b.{0,120}(does not exist|not found|not supported when)",
    re.IGNORECASE,
)
_MESSAGE_KINDS: tuple[tuple[re.Pattern[str], FailureKind], ...] = (
    (_NO_CREDIT, "quota"),
    (_NO_MODEL, "unknown_model"),
    (re.compile(r"rate.limit", re.IGNORECASE), "rate_limit"),
    (re.compile(r"invalid_request|context.(length|window)", re.IGNORECASE), "bad_request"),
)
_STATUS_KINDS: Mapping[int, FailureKind] = {
    401: "login",
    402: "quota",
    403: "login",
    404: "unknown_model",
    408: "timeout",
    409: "server",
    429: "rate_limit",
}


def timed_out(seconds: float) -> CallFailure:
    return CallFailure("timeout", f"no complete reply within {seconds:g} s")


def too_long(max_bytes: int) -> CallFailure:
    return CallFailure("truncated", f"the reply was stopped at {max_bytes:,} bytes")


def http_failure(status: int, message: str, retry_at: float | None = None) -> CallFailure:
    """Names an HTTP error. Services disagree on statuses, so the message can overrule one."""
    kind = _STATUS_KINDS.get(status, "bad_request" if 400 <= status < 500 else "server")
    if kind != "server" and _NO_CREDIT.search(message):
        kind = "quota"
    elif status in (400, 403) and _NO_MODEL.search(message):
        kind = "unknown_model"
    return CallFailure(kind, message, retry_at if kind == "rate_limit" else None)


def is_unbilled(status: int) -> bool:
    """Tells whether the request was turned away. After any other error the model may have run."""
    return (400 <= status < 500 and status not in (408, 499)) or status in (503, 529)


def retry_time(retry_after: str | None) -> float | None:
    """Turns a Retry-After header, which holds seconds or a date, into seconds since the epoch."""
    if retry_after and re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", retry_after):
        return time.time() + float(retry_after)
    try:
        return parsedate_to_datetime(retry_after or "").timestamp()
    except ValueError:
        return None


def stream_failure(message: str) -> CallFailure:
    """Names an error that came with no status, such as one in the middle of a stream."""
    for pattern, kind in _MESSAGE_KINDS:
        if pattern.search(message):
            return CallFailure(kind, message)
    return CallFailure("server", message)
