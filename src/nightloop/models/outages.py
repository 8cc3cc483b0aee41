"""How long a question waits for a provider that is failing, and what the failed calls are charged."""

import math
from dataclasses import replace

from nightloop.models.routing import Route
from nightloop.models.transports.contract import Reply

PATIENCE_SECONDS = 120.0
"""How long an outage is waited out when there is no deadline."""
AT_ONCE_SECONDS = 10.0
LOST_SHARE = 0.25
"""The share of the budget that may be spent on trying again in one outage."""


def reason_to_give_up(
    route: Route, now: float, *, seconds_left: float, longest_wait: float, budget: float
) -> str | None:
    """Says why a question should wait no longer. With no deadline, `seconds_left` is infinite."""
    if route.wait_until is None:
        return route.reason
    if route.lost_usd > LOST_SHARE * budget:
        return f"{route.reason}, and repeating the failed calls has cost ${route.lost_usd:.2f}"
    if route.wait_until - now > seconds_left:
        return f"{route.reason}, and there is no time left to try again"
    if math.isinf(seconds_left) and route.failing_seconds >= PATIENCE_SECONDS:
        advice = "with no deadline it is not waited for longer (--wall-minutes sets one)"
        return f"{route.reason} over {route.failing_seconds:.0f} s, and {advice}"
    if max(route.wait_until - now, route.failing_seconds) > longest_wait:
        return route.reason
    return None


def with_outage_cost(reply: Reply, seconds: float) -> Reply:
    """A service that failed at once, and sent nothing, is taken to have turned the request away."""
    failed = reply.failure is not None and reply.failure.kind in ("server", "unreachable")
    sent_nothing = not (reply.text or reply.thinking or reply.calls)
    if failed and sent_nothing and reply.cost_usd is None and seconds < AT_ONCE_SECONDS:
        return replace(reply, cost_usd=0.0)
    return reply
