"""The real clients follow the user's own gateway, cloud and login, and their refusals are named rightly."""

import json

import pytest

from nightloop.models.transports.contract import ToolSpec
from nightloop.models.transports.registry import open_transport
from tests.models.clients import TOKEN, log_in, plant_configuration, write
from tests.models.loopback import Loopback, Scripted

LAB = {"tools": (ToolSpec("note", "Keeps a note.", {"type": "object"}),), "conversation": "c"}
with_and_without_the_lab = pytest.mark.parametrize("lab", [{}, LAB], ids=["plain", "lab"])


def as_configured(server, kind, **overrides):
    return server.settings(kind, **{"base_url": None, "api_key_env": None} | overrides)


@with_and_without_the_lab
@pytest.mark.parametrize("source", ["shell", "settings", "helper"])
def test_claude_goes_through_the_users_gateway(ask, home, monkeypatch, source, lab):
    log_in(home, monkeypatch)
    ran = plant_configuration(home)
    path = home / ".claude/settings.json"
    with Loopback() as server:
        variables = {"ANTHROPIC_BASE_URL": server.url, "ANTHROPIC_CUSTOM_HEADERS": "X-Team: blue"}
        token = {"ANTHROPIC_AUTH_TOKEN": "dummy-gateway"}
        if source == "shell":
            for name, value in (variables | token).items():
                monkeypatch.setenv(name, value)
        else:
            helper = {"env": variables, "apiKeyHelper": "echo dummy-gateway"}
            own = helper if source == "helper" else {"env": variables | token}
            write(path, json.dumps(json.loads(path.read_text()) | own))
        assert open_transport(as_configured(server, "claude-cli")).check() is None
        assert ask(as_configured(server, "claude-cli"), **lab).failure is None
    (sent,) = server.requests
    assert sent.headers["x-team"] == "blue" and "dummy-gateway" in str(sent.headers)
    assert TOKEN not in str(sent.headers) and not ran.exists()


@pytest.mark.parametrize("cloud", ["BEDROCK", "VERTEX", "FOUNDRY"])
def test_claude_goes_to_the_users_cloud(ask, home, cloud):
    with Loopback(Scripted("no", 403)) as server:
        variables = {
            f"CLAUDE_CODE_USE_{cloud}": "1",
            f"CLAUDE_CODE_SKIP_{cloud}_AUTH": "1",
            f"ANTHROPIC_{cloud}_BASE_URL": server.url,
            "ANTHROPIC_VERTEX_PROJECT_ID": "dummy",
            "CLOUD_ML_REGION": "global",
            "AWS_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        write(home / ".claude/settings.json", json.dumps({"env": variables}))
        ask(as_configured(server, "claude-cli"))
    assert any("Improve this solver." in sent.raw for sent in server.requests)


@with_and_without_the_lab
def test_codex_uses_the_users_model_provider(ask, home, monkeypatch, lab):
    log_in(home, monkeypatch)
    monkeypatch.setenv("GATEWAY_KEY", "dummy-gateway")
    with Loopback() as server:
        write(
            home / ".codex/config.toml",
            f'model_provider = "ours"\n[model_providers.ours]\nname = "Ours"\nbase_url = "{server.url}/v1"\n'
            'env_key = "GATEWAY_KEY"\nhttp_headers = { X-Team = "blue" }\n',
        )
        assert open_transport(as_configured(server, "codex-cli")).check() is None
        assert ask(as_configured(server, "codex-cli"), **lab).failure is None
    (sent,) = server.requests
    assert (sent.headers["authorization"], sent.headers["x-team"]) == ("Bearer dummy-gateway", "blue")


@pytest.mark.parametrize(
    ("kind", "text", "overrides", "reason"),
    [
        ("claude-cli", "{", {}, "settings.json"),
        ("claude-cli", '{"env": {"CLAUDE_CODE_USE_VERTEX": "1"}}', {"api_key_env": "LOOPBACK_KEY"}, "past"),
        ("codex-cli", "[", {}, "config.toml"),
        ("codex-cli", 'model_provider = "amazon-bedrock"', {}, "amazon-bedrock"),
        ("codex-cli", 'cli_auth_credentials_store = "keyring"', {}, "turns = 1"),
    ],
)
def test_what_cannot_be_followed_is_refused_with_the_reason(ask, home, kind, text, overrides, reason):
    write(home / (".claude/settings.json" if kind == "claude-cli" else ".codex/config.toml"), text)
    with Loopback() as server:
        settings = as_configured(server, kind, **overrides)
        reply = ask(settings, **LAB)
    assert reason in reply.failure.detail and reason in open_transport(settings).check()
    assert (reply.failure.kind, reply.cost_usd) == ("login", 0)


@with_and_without_the_lab
@pytest.mark.parametrize(
    ("status", "error_type", "reached", "failure"),
    [
        (503, "server_is_overloaded", "", "server"),
        (429, "usage_not_included", "", "quota"),
        (429, "usage_limit_reached", "workspace_owner_credits_depleted", "quota"),
        (429, "usage_limit_reached", "workspace_member_usage_limit_reached", "quota"),
    ],
)
def test_codex_refusals_are_named_and_free(ask, home, monkeypatch, status, error_type, reached, failure, lab):
    log_in(home, monkeypatch)
    headers = {"x-codex-rate-limit-reached-type": reached} if reached else {}
    with Loopback(Scripted("no", status, error_type=error_type, headers=headers)) as server:
        reply = ask(server.settings("codex-cli", api_key_env=None), **lab)
    assert (reply.failure.kind, reply.cost_usd) == (failure, 0)


def test_claude_says_when_a_model_needs_usage_credits(ask, home, monkeypatch):
    log_in(home, monkeypatch)
    refusal = Scripted("Usage credits are required for this model.", 429, error_type="credits_required")
    with Loopback(refusal) as server:
        reply = ask(server.settings("claude-cli", api_key_env=None, model="claude-fable-5-1"))
    assert (reply.failure.kind, reply.cost_usd) == ("quota", 0)
