"""What is particular to the three transports that use an SDK."""

import asyncio
import time

import pytest

from nightloop.models.transports.failures import MAX_REPLY_BYTES, retry_time
from nightloop.models.transports.registry import open_transport
from tests.models.loopback import KEY, Loopback, Scripted

every_api = pytest.mark.parametrize("kind", ["anthropic", "openai", "openai-compatible"])
makers = pytest.mark.parametrize(
    ("kind", "variable"), [("anthropic", "ANTHROPIC_API_KEY"), ("openai", "OPENAI_API_KEY")]
)


@every_api
def test_the_reply_records_what_was_really_sent(kind, ask):
    with Loopback(Scripted(model=f"answered-by-{KEY}")) as server:
        parameters = {"temperature": 0.5, "metadata": {"note": [KEY]}}
        reply = ask(server.settings(kind, effort="low", max_output_tokens=777, parameters=parameters))

    prompt_keys = {"system", "messages", "instructions", "input", "stream"}
    sent = {key: value for key, value in server.requests[0].body.items() if key not in prompt_keys}
    assert reply.parameters == sent | {"metadata": {"note": ["[redacted]"]}}
    assert sent["temperature"] == 0.5
    assert 777 in sent.values()
    assert "low" in str(sent)
    assert reply.model == "answered-by-[redacted]"


def test_the_name_of_the_token_limit_comes_from_the_settings(ask):
    with Loopback() as server:
        ask(server.settings("openai-compatible", token_limit_parameter="max_completion_tokens"))
    assert server.requests[0].body["max_completion_tokens"] == 32_000
    assert "max_tokens" not in server.requests[0].body


@makers
def test_the_makers_variable_is_used_only_when_no_other_is_named(kind, variable, ask, monkeypatch):
    monkeypatch.setenv(variable, "dummy-usual-key")
    with Loopback() as server:
        usual = ask(server.settings(kind, api_key_env=None))
        unset = server.settings(kind, api_key_env="UNSET_KEY")
        refused = ask(unset)

    (sent,) = server.requests
    assert "dummy-usual-key" in str(sent.headers)
    assert usual.cost_usd == pytest.approx({"anthropic": 0.0189, "openai": 0.0378}[kind])
    assert (refused.failure.kind, refused.cost_usd) == ("login", 0)
    assert "UNSET_KEY is not set" in open_transport(unset).check()


def test_a_compatible_server_gets_nothing_that_belongs_to_openai(ask, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "dummy-private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: dummy-private\nX-Key: dummy-private")
    with Loopback() as server:
        reply = ask(server.settings("openai-compatible", api_key_env=None))

    assert reply.failure is None
    assert "dummy-private" not in str(server.requests[0].headers)
    assert reply.cost_usd is None  # The model's name is OpenAI's, but its price here is not.


@every_api
@pytest.mark.parametrize(
    ("scripted", "failure", "cost"),
    [
        (Scripted("pay up", 429, error_type="insufficient_quota"), "quota", 0),
        (Scripted("Your credit balance is too low", 400), "quota", 0),
        (Scripted("no such model", 404), "unknown_model", 0),
        (Scripted("The model `x` does not exist", 400), "unknown_model", 0),
        (Scripted("prompt is too long", 400), "bad_request", 0),
        (Scripted("overloaded", 529), "server", 0),
        (Scripted("moved", 307, headers={"location": "/v1/elsewhere"}), "server", None),
        (Scripted("it broke", ending="error"), "server", None),
        (Scripted(ending="refusal"), "refusal", 0.002),
        (Scripted(""), "empty", 0.002),
    ],
)
def test_failures_are_named_and_priced(kind, ask, scripted, failure, cost):
    with Loopback(scripted) as server:
        reply = ask(server.settings(kind, price={"input": 1, "output": 1}))
    assert (reply.failure.kind, reply.cost_usd, len(server.requests)) == (failure, cost, 1)


@every_api
def test_a_rate_limit_says_when_to_retry(kind, ask):
    with Loopback(Scripted(status=429, headers={"retry-after": "120"})) as server:
        before = time.time()
        reply = ask(server.settings(kind))
    assert before + 120 <= reply.failure.retry_at <= time.time() + 120


@pytest.mark.parametrize(
    ("header", "expected"), [("Thu, 01 Jan 1970 00:01:00 GMT", 60), ("inf", None), ("-1", None), (None, None)]
)
def test_other_retry_after_headers(header, expected):
    assert retry_time(header) == expected


@pytest.mark.parametrize("kind", ["openai", "openai-compatible"])
@pytest.mark.parametrize(("price", "cost"), [({"output": 1}, None), ({}, 0)])
def test_a_reply_without_usage_is_free_only_if_tokens_are(kind, ask, price, cost):
    with Loopback(Scripted(usage=False)) as server:
        reply = ask(server.settings(kind, price=price))
    assert (reply.failure, reply.cost_usd) == (None, cost)


@pytest.mark.parametrize(
    ("sent", "text", "failure"),
    [
        ("<think>```draft```</think>\nanswer", "answer", None),
        ("a draft\n</think>\nanswer", "answer", None),
        ("<think>only this</think>", "", "thinking_only"),
        ("half a pair: \ud83d", "half a pair: ?", None),
    ],
)
def test_odd_text_from_a_local_model(ask, sent, text, failure):
    with Loopback(Scripted(sent)) as server:
        reply = ask(server.settings("openai-compatible"))
    assert (reply.text, reply.failure and reply.failure.kind) == (text, failure)


def test_an_endless_reply_is_stopped(ask):
    with Loopback(Scripted("x" * (MAX_REPLY_BYTES + 1), ending="stall")) as server:
        assert ask(server.settings("openai-compatible")).failure.kind == "truncated"


def test_a_malformed_stream_is_a_failure_and_not_an_exception(ask, monkeypatch):
    monkeypatch.setattr("tests.models.wire.stream", lambda *_: "data: {not json\n\n")
    with Loopback() as server:
        reply = ask(server.settings("openai-compatible"))
    assert (reply.failure.kind, reply.cost_usd) == ("server", None)


def test_the_shorter_timeout_wins(ask):
    with Loopback(Scripted(ending="hang")) as server:
        reply = ask(server.settings("anthropic", timeout_seconds=0.1), timeout=600)
    assert reply.failure.detail == "no complete reply within 0.1 s"


def test_a_call_works_inside_an_event_loop_as_in_a_notebook(ask):
    async def cell(settings):
        return ask(settings)

    with Loopback() as server:
        assert asyncio.run(cell(server.settings("anthropic"))).failure is None
