"""The `serve` table, and who may stand in for a served provider."""

import pytest

from nightloop.config.loop_toml import Config
from nightloop.config.tables import validate
from nightloop.errors import UsageError
from nightloop.models import routing
from nightloop.models.choice import choose_models

COMMAND = ["llama-server", "--port", "{port}"]


def served(serve=None, **more):
    table = {"kind": "openai-compatible", "model": "m", "family": "local"}
    return table | {"serve": {"command": COMMAND} | (serve or {})} | more


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (served(base_url="http://127.0.0.1:1/v1"), "no 'base_url'"),
        (served(kind="openai"), "is for the kind 'openai-compatible'"),
        (served({"command": []}), "{port}"),
        (served({"command": "llama-server --port {port}"}), "serve.command"),
        (served({"command": [*COMMAND, "--api-key", "dummy-secret"]}), "can read a command line"),
        (served({"command": [*COMMAND, "--host", "0.0.0.0"]}), "only on the loopback"),
        (served({"command": ["sh", "-c", "vllm serve m --host=:: --port {port}"]}), "only on the loopback"),
        (served({"key_env": "dummy-secret"}), "never a key"),
        (served({"slurm": {}}), "needs a key"),
        (served({"key_env": "K", "slurm": {"directives": ["--job-name=mine"]}}), "--job-name cannot be set"),
        (served({"key_env": "K", "cores": 2, "slurm": {}}), "'cores' is for a server on this machine"),
        (served({"ready_minute": 1}), "Did you mean 'ready_minutes'"),
    ],
)
def test_a_mistake_is_named_and_no_value_is_quoted(table, cause):
    with pytest.raises(UsageError, match=cause) as raised:
        validate(Config, {"providers": {"local": table}})
    assert "dummy-secret" not in str(raised.value)


@pytest.mark.parametrize("policy", ["scheduled", "ordered", "auto"])
@pytest.mark.parametrize("spare", [{}, {"spare": served()}])
def test_only_another_served_provider_stands_in(policy, spare):
    paid = {"kind": "openai", "model": "m", "family": "openai"}
    providers = validate(Config, {"providers": {"local": served(), "paid": paid, **spare}}).providers
    choice = choose_models(providers, provider="local", routing=policy)
    history = [routing.Attempt("local", "unreachable", None, 0, 0, detail="cannot start it.")]
    expected = "spare" if spare else None
    assert routing.route(choice, "local", history, 1).provider == expected
    assert routing.reviewer(choice, "another", history, 1).provider == expected
