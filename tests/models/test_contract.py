"""What every transport promises, checked with the real SDKs and CLI binaries against scripted replies."""

import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from typing import get_args

import pytest

from nightloop.config.providers import ProviderKind
from nightloop.models.prices import reservation
from nightloop.models.transports.registry import open_transport
from tests.models.loopback import KEY, Loopback, Scripted

PRICE = {"input": 10, "output": 50}
CALL_PRICE = 0.01


@pytest.fixture(params=get_args(ProviderKind))
def kind(request):
    return request.param


def priced(server, kind):
    return server.settings(kind, price={"call": CALL_PRICE} if kind == "command" else PRICE)


def offered_tools(value):
    """Tools at any depth: Codex puts them inside `input`."""
    if isinstance(value, list):
        return [tool for item in value for tool in offered_tools(item)]
    if isinstance(value, dict):
        return [*value.get("tools", []), *offered_tools(list(value.values()))]
    return []


def test_success_is_one_request_with_no_tools_and_no_attachment(kind, ask, home):
    private = home / "private.txt"
    private.write_text("the contents of a private file", encoding="utf-8")
    text = f"IDEA: \N{MINUS SIGN}1 \N{LINE SEPARATOR} é\n```python\nKEY = '{KEY}'\n```"
    with Loopback(Scripted(text, thinking="Let me think.")) as server:
        settings = priced(server, kind)
        assert open_transport(settings).check() is None
        assert server.requests == []
        reply = ask(settings, f"/cost of @{private} and @~/private.txt")

    assert reply.failure is None
    assert reply.text == text.replace(KEY, "[redacted]")
    (sent,) = server.requests
    assert "You write solvers." in sent.raw
    assert f"/cost of @{private}" in sent.raw
    assert "contents of a private file" not in sent.raw
    assert offered_tools(sent.body) == []
    assert sent.body["model"] == settings.model
    assert KEY in sent.headers.get("x-api-key", "") + sent.headers.get("authorization", "")
    if kind == "command":
        assert reply.cost_usd == CALL_PRICE
    else:
        assert (reply.input_tokens, reply.output_tokens) == (1500, 500)
        assert reply.cost_usd == pytest.approx(0.04)
        assert reply.parameters["model"] == settings.model
        # Even at a token for every byte on the wire, the reservation would cover this call.
        assert reservation(settings, 200) >= (len(sent.raw) * 10 + settings.max_output_tokens * 50) / 1e6


@pytest.mark.parametrize(
    ("status", "failure", "cost"), [(401, "login", 0), (429, "rate_limit", 0), (500, "server", None)]
)
def test_an_http_error_is_named_priced_redacted_and_not_retried(kind, ask, status, failure, cost):
    with Loopback(Scripted(f"no luck with {KEY}", status, headers={"retry-after": "1"})) as server:
        reply = ask(priced(server, kind))

    assert reply.failure.kind == failure
    assert reply.failure.detail
    assert KEY not in repr(reply)
    assert status != 401 or "no luck with [redacted]" in reply.failure.detail
    assert reply.cost_usd == (CALL_PRICE if kind == "command" else cost)
    assert len(server.requests) == 1


def test_a_truncated_reply_is_named_charged_and_not_continued(kind, ask):
    with Loopback(Scripted("def solve(", ending="truncated")) as server:
        reply = ask(priced(server, kind))

    assert (reply.failure.kind, reply.text) == ("truncated", "def solve(")
    assert reply.cost_usd == {"command": CALL_PRICE, "codex-cli": None}.get(kind, pytest.approx(0.04))
    assert len(server.requests) == 1


def test_a_stream_that_breaks_is_not_a_reply_and_not_free(kind, ask):
    with Loopback(Scripted(ending="broken")) as server:
        reply = ask(priced(server, kind))

    assert reply.failure.kind == "server"
    assert reply.cost_usd == (CALL_PRICE if kind == "command" else None)
    assert len(server.requests) == 1


def test_a_reply_with_only_thinking_is_a_named_and_charged_failure(kind, ask):
    with Loopback(Scripted("", thinking="Hmm.")) as server:
        reply = ask(priced(server, kind))

    assert reply.failure.kind == ("empty" if kind == "command" else "thinking_only")
    assert reply.cost_usd > 0
    assert len(server.requests) == 1


def test_a_server_that_is_down_costs_nothing(kind, ask):
    with Loopback() as server:
        settings = priced(server, kind)
    reply = ask(settings)

    assert reply.failure.kind == "unreachable"
    assert reply.cost_usd == (CALL_PRICE if kind == "command" else 0)


def test_a_hang_times_out(kind, ask):
    with Loopback(Scripted(ending="hang")) as server:
        reply = ask(priced(server, kind), timeout=0.5)

    assert reply.failure.kind == "timeout"
    assert reply.cost_usd == (CALL_PRICE if kind == "command" else None)
    assert len(server.requests) <= 1


def test_cancel_ends_a_stalled_call_and_closes_its_connection(kind, ask):
    cancel = Event()
    with Loopback(Scripted(ending="stall")) as server, ThreadPoolExecutor() as pool:
        call = pool.submit(ask, priced(server, kind), cancel=cancel)
        assert server.waiting.wait(60)
        cancel.set()
        cancelled_at = time.monotonic()
        reply = call.result()
        assert time.monotonic() - cancelled_at < 5
        assert server.abandoned.wait(5)

    assert reply.failure.kind == "cancelled"
    assert reply.cost_usd == (CALL_PRICE if kind == "command" else None)
    assert len(server.requests) == 1


def test_a_call_cancelled_beforehand_sends_nothing(kind, ask):
    cancel = Event()
    cancel.set()
    with Loopback() as server:
        reply = ask(priced(server, kind), cancel=cancel)

    assert (reply.failure.kind, reply.cost_usd, server.requests) == ("cancelled", 0, [])
