from collections import Counter
from typing import get_args

import pytest

from nightloop.models.choice import ModelChoice, choose_models
from nightloop.models.routing import (
    MAX_LIMITS_IN_A_ROW,
    REST_SECONDS,
    RETRY_SECONDS,
    Attempt,
    forgive,
    is_outage,
    reviewer,
    route,
)
from nightloop.models.transports.contract import FailureKind

CHAIN = ["fable", "astra", "opus", "sol"]
SCHEDULED = choose_models({}, model_chain=CHAIN)
PAIRED = choose_models({}, provider="paired", model_chain=CHAIN)
ALONE = choose_models({}, provider="fable")
NOW = 1000.0
RESULTS = ["truncated", "empty", "thinking_only", "refusal", "cancelled"]


def ended(provider, failure=None, retry_at=None, at=NOW):
    return Attempt(provider, failure, retry_at, at, cost_usd=0.0)


def decide(choice, history, now=NOW, preferred="fable"):
    decision = route(choice, preferred, history, now)
    return decision.provider, decision.wait_until


def test_every_failure_is_an_outage_or_a_result():
    assert [kind for kind in get_args(FailureKind) if not is_outage(kind)] == sorted(
        RESULTS, key=get_args(FailureKind).index
    )


@pytest.mark.parametrize("failure", [None, *RESULTS])
def test_a_result_is_no_reason_to_switch(failure):
    assert decide(SCHEDULED, [ended("fable", failure)] * 9) == ("fable", None)


@pytest.mark.parametrize(
    ("policy", "failure", "next_provider"),
    [
        ("scheduled", "quota", "opus"),
        ("scheduled", "unknown_model", "opus"),
        ("scheduled", "login", "astra"),
        ("ordered", "quota", "astra"),
        ("anthropic-only", "quota", "opus"),
        ("anthropic-only", "login", None),
        ("fable-only", "quota", None),
        ("paired", "quota", "opus"),
        ("paired", "login", None),
    ],
)
def test_breakers_that_last_the_run(policy, failure, next_provider):
    choice = choose_models({}, routing=policy, model_chain=CHAIN)
    decision = route(choice, "fable", [ended("fable", failure)], NOW + 86_400)
    assert (decision.provider, decision.wait_until) == (next_provider, None)
    assert failure in decision.reason


def test_one_seats_failure_leaves_the_other_alone():
    assert decide(PAIRED, [ended("fable", "login")], preferred="astra") == ("astra", None)


@pytest.mark.parametrize("failure", ["rate_limit", "quota"])
def test_a_limit_is_waited_out_unless_a_fallback_is_open(failure):
    history = [ended("fable", failure, retry_at=5000)]
    assert decide(ALONE, history) == (None, 5000)
    assert decide(PAIRED, history) == ("opus", None)
    assert decide(PAIRED, [*history, ended("opus", failure, retry_at=4000)]) == (None, 4000)
    assert decide(PAIRED, history, now=5000) == ("fable", None)


def test_a_limit_that_never_lifts_is_not_hammered():
    limit = ended("fable", "rate_limit", retry_at=NOW - 5)
    assert decide(ALONE, [limit]) == (None, NOW + 1)
    assert decide(ALONE, [limit] * MAX_LIMITS_IN_A_ROW) == (None, NOW + RETRY_SECONDS[-1])


@pytest.mark.parametrize("failure", ["server", "timeout", "unreachable", "rate_limit"])
def test_a_short_back_off_then_the_fallback(failure):
    outage = ended("fable", failure)
    assert decide(SCHEDULED, [outage]) == (None, NOW + 2)
    assert decide(SCHEDULED, [outage], now=NOW + 2) == ("fable", None)
    assert decide(SCHEDULED, [outage] * 2) == (None, NOW + 8)
    assert decide(SCHEDULED, [outage] * 3) == ("opus", None)
    assert decide(SCHEDULED, [outage] * 3, now=NOW + REST_SECONDS) == ("fable", None)
    assert decide(SCHEDULED, [outage, outage, ended("fable"), outage]) == (None, NOW + 2)
    assert [decide(ALONE, [outage] * count)[1] - NOW for count in (3, 4, 5, 50)] == [20, 30, 60, 60]
    assert decide(ALONE, [outage] * 50, now=NOW + 60) == ("fable", None)
    assert failure in route(ALONE, "fable", [outage] * 3, NOW).reason


def test_an_invalid_request_is_not_sent_again_and_three_end_the_provider():
    rejected = ended("fable", "bad_request")
    assert route(SCHEDULED, "fable", [rejected], NOW, {"fable"}).provider == "opus"
    assert decide(ALONE, [rejected]) == ("fable", None)
    assert decide(ALONE, [rejected] * 3, now=NOW + 86_400) == (None, None)


def test_forgiving_resets_breakers_but_not_a_stated_limit():
    history = [ended("fable", "login"), ended("astra", "rate_limit", retry_at=5000)]
    assert decide(PAIRED, forgive(history)) == ("fable", None)
    assert decide(PAIRED, forgive(history), preferred="astra") == ("sol", None)


def test_auto_favours_gain_per_dollar_and_keeps_exploring():
    choice = choose_models({}, routing="auto", model_chain=["fable", "opus", "sol"])
    cost_and_gain = {"fable": (10, 0.02), "opus": (1, -0.5), "sol": (1, 0.01)}
    history = []
    for _ in range(48):
        name = route(choice, "fable", history, NOW).provider
        history.append(Attempt(name, None, None, NOW, *cost_and_gain[name]))

    assert {attempt.provider for attempt in history[:3]} == set(cost_and_gain)
    assert Counter(attempt.provider for attempt in history[24:]) == {"sol": 18, "fable": 3, "opus": 3}


def test_auto_still_favours_the_best_when_a_provider_is_out():
    choice = choose_models({}, routing="auto", model_chain=["fable", "astra", "sol"])
    history = [ended("fable", "login")]
    for _ in range(20):
        name = route(choice, "fable", history, NOW).provider
        history.append(Attempt(name, None, None, NOW, cost_usd=0, gain=0.01 if name == "sol" else 0))
    counts = Counter(attempt.provider for attempt in history[1:])
    assert counts["sol"] > 2 * counts["astra"] > 2


def test_the_reviewer_is_of_another_family_whenever_the_lineup_has_one():
    assert reviewer(PAIRED, "anthropic", [], NOW).provider == "astra"
    assert reviewer(PAIRED, "anthropic", [ended("astra", "quota")], NOW).provider == "sol"
    assert reviewer(PAIRED, "anthropic", [ended("astra", "login")], NOW).provider is None
    assert reviewer(ALONE, "anthropic", [], NOW).provider == "fable"
    assert reviewer(ModelChoice(), "anthropic", [], NOW).reason == "no model is configured"
