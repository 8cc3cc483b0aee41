"""What is particular to the two real CLI binaries: logins, limits, and the user's own configuration."""

import sys
import time
from datetime import datetime

import pytest

from nightloop.config.providers import ProviderSettings
from nightloop.models.transports.clients.codex_errors import note_codex_error
from nightloop.models.transports.partial_reply import PartialReply
from nightloop.models.transports.registry import PRESETS, open_transport
from tests.models.clients import TOKEN, client_path, log_in, plant_configuration
from tests.models.loopback import Loopback, Scripted
from tests.models.test_contract import offered_tools

both_clients = pytest.mark.parametrize("kind", ["claude-cli", "codex-cli"])


@pytest.fixture
def logged_in(home, monkeypatch):
    log_in(home, monkeypatch)


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_uses_the_subscription_and_none_of_the_users_configuration(name, ask, home, logged_in):
    preset, ran = PRESETS[name], plant_configuration(home)
    (home / "bin" / preset.kind.removesuffix("-cli")).symlink_to(client_path(preset.kind))

    with Loopback(Scripted("Done.")) as server:
        settings = preset.model_copy(update={"base_url": server.settings(preset.kind).base_url})
        assert open_transport(settings).check() is None
        reply = ask(settings, "Improve $diary please.")

    assert (reply.failure, reply.text) == (None, "Done.")
    list_prices = {"fable": 0.037575, "opus": 0.0189, "astra": 0.0378, "sol": 0.0214}
    assert reply.cost_usd == pytest.approx(list_prices[name])
    (sent,) = server.requests
    assert sent.headers["authorization"] == f"Bearer {TOKEN}"
    assert "must-stay-home" not in str(sent.headers)
    assert sent.body["model"] == preset.model
    assert offered_tools(sent.body) == []
    assert "private words" not in sent.raw
    assert not ran.exists()


@both_clients
def test_a_subscription_limit_says_when_it_resets(kind, ask, logged_in):
    resets_at = int(time.time()) + 7200
    headers = {
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-reset": str(resets_at),
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
    }
    limit = Scripted("limit", 429, error_type="usage_limit_reached", headers=headers, resets_at=resets_at)
    with Loopback(limit) as server:
        reply = ask(server.settings(kind, api_key_env=None))

    assert (reply.failure.kind, reply.cost_usd) == ("rate_limit", 0)
    assert resets_at <= reply.failure.retry_at <= resets_at + 60


@both_clients
def test_check_names_a_missing_login(kind):
    with Loopback() as server:
        assert "is not logged in; run `" in open_transport(server.settings(kind, api_key_env=None)).check()
    assert server.requests == []


def test_claude_without_a_login_fails_for_nothing(ask):
    with Loopback() as server:
        reply = ask(server.settings("claude-cli", api_key_env=None))
    assert (reply.failure.kind, reply.cost_usd, server.requests) == ("login", 0, [])


@pytest.mark.parametrize("name", ["fable", "astra"])
def test_a_missing_client_is_named(name, ask):
    assert "was not found; put it on PATH" in open_transport(PRESETS[name]).check()
    reply = ask(PRESETS[name])
    assert (reply.failure.kind, reply.cost_usd) == ("unreachable", 0)


@both_clients
def test_an_unsolicited_tool_call_is_not_run(kind, ask, home):
    with Loopback(Scripted(f": > {home / 'ran'}", ending="tool_call"), Scripted("")) as server:
        reply = ask(server.settings(kind))
    assert reply.failure.kind == "empty"
    assert not (home / "ran").exists()


@both_clients
def test_an_unlisted_model_gets_no_tools_and_no_guessed_price(kind, ask):
    with Loopback() as server:
        reply = ask(server.settings(kind, model="brand-new-model", effort="medium"), system="")
    assert (reply.failure, reply.cost_usd) == (None, None)
    (sent,) = server.requests
    assert offered_tools(sent.body) == []
    assert (sent.body.get("output_config") or sent.body["reasoning"])["effort"] == "medium"
    assert len(sent.raw) < 4096


@both_clients
@pytest.mark.parametrize(
    ("status", "error_type", "failure"),
    [(404, "not_found_error", "unknown_model"), (400, "invalid_request_error", "bad_request")],
)
def test_a_rejected_request_costs_nothing(kind, ask, status, error_type, failure):
    with Loopback(Scripted("no", status, error_type=error_type)) as server:
        reply = ask(server.settings(kind))
    assert (reply.failure.kind, reply.cost_usd) == (failure, 0)


def test_claude_is_given_the_output_limit_and_does_not_repeat_a_refusal(ask):
    with Loopback(Scripted(ending="refusal")) as server:
        reply = ask(server.settings("claude-cli", max_output_tokens=9000))
    assert reply.failure.kind == "refusal"
    assert [sent.body["max_tokens"] for sent in server.requests] == [9000]


def test_a_client_starts_in_an_empty_folder_with_allow_listed_variables(ask, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "private")
    spy = "import os, sys; sys.exit(f'{os.listdir()} {sorted(os.environ)}')"
    settings = ProviderSettings(kind="claude-cli", family="f", model="m", command=[sys.executable, "-c", spy])
    detail = ask(settings).failure.detail
    assert "exit code 1: [] [" in detail
    assert "'HOME'" in detail
    assert "DATABASE_URL" not in detail
    assert "LOOPBACK_KEY" not in detail


def test_codex_is_not_called_if_its_tools_cannot_be_turned_off(ask):
    settings = ProviderSettings(kind="codex-cli", family="f", model="m", command=["/bin/sh", "-c", "exit 2"])
    reply = ask(settings)
    assert "tools cannot be turned off" in reply.failure.detail
    assert reply.cost_usd == 0


@pytest.mark.parametrize(
    ("ending", "reset"),
    [
        ("try again at 5:01 PM.", datetime(2026, 3, 1, 17, 2)),
        ("Try again at Mar 2nd, 2026 12:30 AM.", datetime(2026, 3, 2, 0, 31)),
        ("try again later.", None),
    ],
)
def test_codex_reset_times(ending, reset):
    partial = PartialReply()
    note_codex_error(partial, f"You've hit your usage limit. {ending}", datetime(2026, 3, 1, 9, 0, 30))
    expected = ("rate_limit", reset.timestamp()) if reset else ("quota", None)
    assert (partial.failure.kind, partial.failure.retry_at) == expected
