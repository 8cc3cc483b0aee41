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
    "model_length": TRUNCATED,
    "refusal": REFUSED,
    "sensitive": REFUSED,
    "content_filter": REFUSED,
    "error": BROKEN_STREAM,
    "abort": BROKEN_STREAM,
    "network_error": BROKEN_STREAM,
    "insufficient_system_resource": BROKEN_STREAM,
}

_FLAGGED = re.compile(
    r"requires moderation|flagged_input|(input|prompt) was flagged|content_policy_violation"
    r"|content management policy|code\W+content_filter",
    re.IGNORECASE,
)
_NO_CREDIT = re.compile(
    r"insufficient.(quota|credits|balance)|credit.balance|billing_error|billing_hard_limit|credits_required"
    r"|spend_limit_(reached|exceeded)|organization_usage_limit_exceeded|key limit exceeded"
    r"|reached your (specified )?(workspace )?API usage limits",
    re.IGNORECASE,
)
_NO_MODEL = re.compile(
    r"model_not_found|invalid model|model\b.{0,120}(does not exist|not found|not supported when)"
    r"|not a valid model|not have access to (the )?model|no endpoints found|DeploymentNotFound",
    re.IGNORECASE,
)
_BAD_KEY = re.compile(r"(invalid|incorrect).(x-)?api.key|api key (not valid|expired)", re.IGNORECASE)
_WEB_PAGE = re.compile(r"<(!doctype|html)", re.IGNORECASE)
CONTEXT_EXCEEDED = re.compile(
    r"exceed_context_size|context_length_exceeded|exceeds the (available )?context|maximum context length"
    r"|prompt is too long",
    re.IGNORECASE,
)
# Moderation comes first, because its message quotes the prompt.
_PLAIN_CAUSES: tuple[tuple[re.Pattern[str], FailureKind], ...] = (
    (_FLAGGED, "refusal"),
    (_NO_CREDIT, "quota"),
    (CONTEXT_EXCEEDED, "bad_request"),
    (_BAD_KEY, "login"),
    (
        re.compile(r"Request too large for .{0,200}Limit"),
        "bad_request",
    ),  # It exceeds a whole minute's tokens.
)
_MESSAGE_KINDS: tuple[tuple[re.Pattern[str], FailureKind], ...] = (
    *_PLAIN_CAUSES,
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


def wrong_address(url: str, message: str) -> CallFailure:
    remedy = "check base_url, which ends in /v1 for most servers, though not for Anthropic's"
    return CallFailure("bad_request", f"no API answers at {url} ({remedy}). The server said: {message}")


def http_failure(status: int, message: str, retry_at: float | None = None, url: str = "") -> CallFailure:
    """Names an HTTP error. Services disagree on statuses, so the message can overrule one."""
    kind = _STATUS_KINDS.get(status, "bad_request" if 400 <= status < 500 else "server")
    said = next((cause for pattern, cause in _PLAIN_CAUSES if pattern.search(message)), None)
    about_model = re.search(r"\bmodel\b", message, re.IGNORECASE) or _NO_MODEL.search(message)
    if url and status in (403, 404, 405) and _WEB_PAGE.search(message):
        return wrong_address(url, message)
    if said and (kind != "server" or said == "bad_request"):
        kind = said
    elif status in (400, 403, 422) and _NO_MODEL.search(message):
        kind = "unknown_model"
    elif url and status in (404, 405) and not about_model:
        return wrong_address(url, message)
    elif url and 300 <= status < 400:
        message = f"{url} redirects, so check base_url. The server said: {message}"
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
