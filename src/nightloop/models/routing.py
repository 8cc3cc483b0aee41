"""Decides which provider takes the next call. The same models, history and time give the same route."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Literal, cast

from nightloop.models.choice import ModelChoice
from nightloop.models.transports.contract import FailureKind
from nightloop.store.events import CallEnded

BACK_OFF_SECONDS = (2.0, 8.0)
"""The waits after a first and a second outage in a row. After a third, the provider rests."""
REST_SECONDS = 600.0
RETRY_SECONDS = (20.0, 30.0, 60.0)
"""The waits of a resting provider that nobody can stand in for. The last one repeats."""
MAX_BAD_REQUESTS_IN_A_ROW = 3
MAX_LIMITS_IN_A_ROW = 10
EXPLORE_EVERY = 4
_CHEAPEST_CALL_USD = 0.001  # Keeps the gain per dollar of a free model finite.

_OUTAGES = frozenset(
    {"login", "quota", "unknown_model", "rate_limit", "server", "unreachable", "bad_request", "timeout"}
)
# These are stored as `unreachable`, but only a person can put them right.
_BROKEN_SETUP = re.compile(
    r"^cannot start |was not found; put it on PATH|CERTIFICATE_VERIFY_FAILED|WRONG_VERSION_NUMBER"
)


@dataclass(frozen=True)
class Attempt:
    """A finished call. A history lists them oldest first."""

    provider: str
    failure: FailureKind | None
    retry_at: float | None
    ended_at: float
    cost_usd: float
    gain: float = 0.0
    detail: str = ""

    @classmethod
    def of(cls, provider: str, ended: CallEnded, ended_at: float, gain: float = 0.0) -> "Attempt":
        failure = cast(FailureKind | None, ended.failure)
        gain = 0.0 if failure else gain
        return cls(provider, failure, ended.retry_at, ended_at, ended.cost_usd, gain, ended.detail)


@dataclass(frozen=True)
class Route:
    """Call `provider` now, or ask again at `wait_until`. With neither, nobody can take the call."""

    provider: str | None
    wait_until: float | None
    reason: str
    failing_seconds: float = 0.0
    """How long the awaited provider has been failing. It is zero until that provider rests."""
    lost_usd: float = 0.0
    """What its failed calls have cost in that time, not counting the first."""


@dataclass(frozen=True)
class _Unavailable:
    """Why a provider should not be called, and until when. With no time, it is not asked again."""

    state: Literal["backing_off", "limited", "resting", "down"]
    reason: str
    until: float | None = None
    if_alone: Route | None = None
    """A resting provider is tried again sooner if nobody can stand in for it."""


def is_outage(kind: str | None) -> bool:
    """Tells whether the service failed, as opposed to giving a reply that could not be used."""
    return kind in _OUTAGES


def route(
    choice: ModelChoice,
    preferred: str,
    history: Sequence[Attempt],
    now: float,
    rejected_by: Collection[str] = (),
) -> Route:
    """Routes an author's next call to the preferred provider, or to one that can stand in for it.

    `rejected_by` names the providers that have called this very request invalid. They do not get it again.
    """
    family = choice.providers[preferred].family
    names = sorted(dict.fromkeys([*_chain(choice), preferred]), key=lambda name: name != preferred)
    same_family = [name for name in names if choice.providers[name].family == family]
    if len(choice.authors) > 1:
        names = same_family
    if choice.policy == "auto":
        names = _by_gain_per_dollar(names, history)
    elif choice.policy != "ordered":
        names = same_family + [name for name in names if name not in same_family]
    return _first_available(choice, names, history, now, rejected_by)


def only(
    choice: ModelChoice,
    provider: str,
    history: Sequence[Attempt],
    now: float,
    rejected_by: Collection[str] = (),
) -> Route:
    """Routes a call to this provider or to nobody."""
    return _first_available(choice, [provider], history, now, rejected_by)


def reviewer(
    choice: ModelChoice,
    author_family: str,
    history: Sequence[Attempt],
    now: float,
    rejected_by: Collection[str] = (),
) -> Route:
    """Routes a review to another family than the author's. The author's own reviews only if it is alone."""
    others = [name for name in _chain(choice) if choice.providers[name].family != author_family]
    return _first_available(choice, others or _chain(choice), history, now, rejected_by)


def forgive(history: Sequence[Attempt]) -> list[Attempt]:
    """Forgets the outages that gave no time to retry. A person may have fixed them before resuming a run."""
    return [
        replace(attempt, failure="cancelled")
        if is_outage(attempt.failure) and not attempt.retry_at
        else attempt
        for attempt in history
    ]


def _chain(choice: ModelChoice) -> Sequence[str]:
    return choice.chain or sorted(choice.providers)


def _first_available(
    choice: ModelChoice,
    names: Sequence[str],
    history: Sequence[Attempt],
    now: float,
    rejected_by: Collection[str],
) -> Route:
    reasons: list[str] = []
    waits: list[tuple[str, Route]] = []
    only_served = False
    for name in names:
        # Whoever serves a model has chosen to pay no service for that work, and to send it to none.
        if only_served and not choice.providers[name].serve:
            continue
        only_served = bool(choice.providers[name].serve)
        unavailable = _unavailability(choice, name, history)
        if name in rejected_by:
            unavailable = _Unavailable("down", "rejected the request (bad_request)")
        if unavailable is None or (unavailable.until is not None and unavailable.until <= now):
            return Route(
                name, None, "; ".join([*reasons, f"{name} stands in"]) if reasons else "first choice"
            )
        reasons.append(f"{name} {unavailable.reason}")
        if unavailable.state != "down":
            waits.append((name, unavailable.if_alone or Route(None, unavailable.until, "")))
        if unavailable.state == "backing_off":
            break
    reason = "; ".join(reasons) or "no model is configured"
    if not waits:
        return Route(None, None, reason)
    name, soonest = min(waits, key=lambda each: each[1].wait_until or 0.0)
    if (soonest.wait_until or 0.0) <= now:
        return Route(name, None, f"{reason}; {name} is tried again")
    return replace(soonest, reason=reason)


def _unavailability(choice: ModelChoice, name: str, history: Sequence[Attempt]) -> _Unavailable | None:
    family = choice.providers[name].family
    same_family = {other for other, entry in choice.providers.items() if entry.family == family}
    if any(attempt.failure == "login" and attempt.provider in same_family for attempt in history):
        return _Unavailable("down", f"is out: the {family} family's login failed")
    own = [attempt for attempt in history if attempt.provider == name and attempt.failure != "cancelled"]
    for attempt in own:
        if attempt.failure in ("quota", "unknown_model") and attempt.retry_at is None:
            return _Unavailable("down", f"is out ({attempt.failure})")
    streak = list(takewhile(lambda attempt: is_outage(attempt.failure), reversed(own)))
    if not streak:
        return None
    if streak[0].failure == "unreachable" and _BROKEN_SETUP.search(streak[0].detail):
        return _Unavailable("down", "is out (unreachable)")
    if rejections := len(list(takewhile(lambda attempt: attempt.failure == "bad_request", streak))):
        # The fault may lie in one prompt, so other questions are still sent.
        is_out = rejections >= MAX_BAD_REQUESTS_IN_A_ROW
        return _Unavailable("down", "is out (bad_request)") if is_out else None
    return _after_outages(streak)


def _after_outages(streak: Sequence[Attempt]) -> _Unavailable:
    """Decides how long a provider waits after these outages in a row, which are given newest first."""
    last = streak[0]
    if last.retry_at is not None and len(streak) < MAX_LIMITS_IN_A_ROW:
        until = max(last.retry_at, last.ended_at + 1)
        return _Unavailable("limited", f"waits for its limit to reset ({last.failure})", until)
    count = sum(attempt.retry_at is None for attempt in streak)
    if last.retry_at is None and count <= len(BACK_OFF_SECONDS):
        until = last.ended_at + BACK_OFF_SECONDS[count - 1]
        return _Unavailable("backing_off", f"is backing off ({last.failure})", until)
    reason = f"failed {len(streak)} times in a row ({last.failure})"
    wait = RETRY_SECONDS[min(len(streak) - len(BACK_OFF_SECONDS), len(RETRY_SECONDS)) - 1]
    if_alone = Route(
        None,
        max(last.retry_at or 0.0, last.ended_at + wait),
        reason,
        failing_seconds=last.ended_at - streak[-1].ended_at,
        lost_usd=sum(attempt.cost_usd for attempt in streak[:-1]),
    )
    return _Unavailable("resting", reason, max(last.retry_at or 0.0, last.ended_at + REST_SECONDS), if_alone)


def _by_gain_per_dollar(names: Sequence[str], history: Sequence[Attempt]) -> list[str]:
    """Orders the providers by gain per dollar, with the best first.

    The least tried comes first instead until every provider has answered, and after that every few calls.
    """
    made = {name: [attempt for attempt in history if attempt.provider == name] for name in names}
    answers = {
        name: sum(attempt.failure != "cancelled" and not is_outage(attempt.failure) for attempt in attempts)
        for name, attempts in made.items()
    }

    def gain_per_dollar(name: str) -> float:
        spent = max(sum(attempt.cost_usd for attempt in made[name]), _CHEAPEST_CALL_USD * answers[name])
        return sum(max(attempt.gain, 0.0) for attempt in made[name]) / spent if spent else 0.0

    if sum(answers.values()) % EXPLORE_EVERY == 0:
        return sorted(names, key=answers.__getitem__)
    return sorted(names, key=lambda name: (answers[name] > 0, -gain_per_dollar(name), answers[name]))
