import json
from pathlib import Path
from urllib.parse import quote_plus

import pytest
from pydantic import ValidationError

from nightloop.config.providers import ProviderSettings
from nightloop.config.secrets import configured_secrets, find_local_path, find_secret, redact
from nightloop.models.transports.registry import PRESETS


def provider(**overrides):
    return ProviderSettings(**{"kind": "openai", "family": "f", "model": "m"} | overrides)


def test_only_the_variables_in_use_are_secrets(monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN", "MINE"):
        monkeypatch.setenv(name, f"dummy-{name}\n")
    monkeypatch.setenv("PLACEHOLDER", "x")
    providers = [provider(), provider(), provider(api_key_env="MINE"), PRESETS["fable"]]
    providers += [provider(api_key_env="PLACEHOLDER"), provider(api_key_env="UNSET")]
    assert configured_secrets(providers) == (
        "dummy-OPENAI_API_KEY",
        "dummy-MINE",
        "dummy-CLAUDE_CODE_OAUTH_TOKEN",
    )


@pytest.mark.parametrize("spell", [str, lambda key: json.dumps(key)[1:-1], quote_plus])
def test_a_secret_is_found_and_redacted_however_it_is_spelled(spell):
    secrets = ["dummy-key", 'dummy-key/with"more', ""]
    text = f"one\nkey={spell(secrets[1])};"
    assert redact(text, secrets) == "one\nkey=[redacted];"
    assert find_secret(text, secrets) == "a configured key on line 2"


@pytest.mark.parametrize("prefix", ["sk-ant-", "sk-proj-", "sk-", "ghp_", "hf_", "xoxb-"])
def test_well_known_shapes_need_no_configuration(prefix):
    text = f"key = '{prefix}{'d0' * 20}'"
    assert redact(text, []) == "key = '[redacted]'"
    assert "d0" not in find_secret(text, [])


def test_ordinary_text_is_left_alone():
    text = f"task-{'a' * 40} sk-learn sha256={'0f' * 32} half_{'b' * 40}"
    assert (redact(text, ["dummy-key"]), find_secret(text, ["dummy-key"])) == (text, None)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ('File "/night/shift/solver.py"', True),
        ("in /night.", True),
        ("file:///night/x", True),
        (json.dumps("at\n/night/x"), True),
        (json.dumps("/données/x"), True),
        ("cost/night + f(x)/night", False),
        ("/nightly/x and a / b", False),
    ],
)
def test_local_paths(text, found):
    description = find_local_path(text, [Path("/"), Path("/night"), Path("/données")])
    assert description == ("a local path on line 1" if found else None)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"api_key_env": "dummy-pasted-key"}, "never the key itself"),
        ({"base_url": "http://me:dummy-pasted-key@127.0.0.1/v1"}, "no password"),
        ({"base_url": "127.0.0.1:8080"}, "must look like"),
        ({"parameters": {"max_tokens": 10**6}}, "may not set 'max_tokens'"),
        ({"parameters": {"tools": []}}, "may not set 'tools'"),
        ({"kind": "codex-cli", "parameters": {"temperature": 1}}, "takes no 'parameters'"),
    ],
)
def test_unsafe_settings_are_refused_without_quoting_a_key(overrides, message):
    with pytest.raises(ValidationError, match=message) as refusal:
        provider(**overrides)
    assert "pasted" not in str(refusal.value)
