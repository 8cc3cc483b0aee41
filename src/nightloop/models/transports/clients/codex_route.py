"""Finds the model provider and login store that Codex is set up with, and none of its other settings."""

import os
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nightloop.config.providers import ProviderSettings
from nightloop.models.transports.clients.coding_client import CannotFollow, inherited

_SYSTEM_CONFIG = Path("/etc/codex/config.toml")
_COPIED = ("name", "base_url", "env_key", "wire_api", "query_params", "requires_openai_auth")
_SECRET = ("http_headers", "env_http_headers", "experimental_bearer_token")
_NOT_NEEDED = (
    *("request_max_retries", "stream_max_retries", "stream_idle_timeout_ms", "env_key_instructions"),
    *("supports_websockets", "websocket_connect_timeout_ms"),
)


@dataclass
class CodexRoute:
    config: dict[str, object] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    needs_login: bool = True
    login_is_in_keyring: bool = False


def codex_home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


def codex_route(provider: ProviderSettings) -> CodexRoute:
    """A `base_url` in loop.toml decides where calls go. Otherwise they go where the client's own would."""
    system, own = _read(_SYSTEM_CONFIG), _read(codex_home() / "config.toml")
    saved = system | own
    saved |= saved.get("profiles", {}).get(saved.get("profile"), {})
    name, route = saved.get("model_provider", "openai"), CodexRoute()
    if provider.base_url:
        route.config["model_providers.once.base_url"] = provider.base_url
    elif name == "openai":
        url = saved.get("openai_base_url") or os.environ.get("OPENAI_BASE_URL")
        route.config = {
            "model_providers.once.base_url": url,
            "chatgpt_base_url": saved.get("chatgpt_base_url"),
        }
    elif provider.api_key_env:
        raise CannotFollow(
            f"Codex is set up with the model provider {name!r}, and 'api_key_env' would go past that. "
            "Remove 'api_key_env', or say where the key belongs with 'base_url'"
        )
    else:
        tables = system.get("model_providers", {}) | own.get("model_providers", {})
        route = _through(name, tables.get(name, {}))
    route.needs_login &= not provider.api_key_env
    store = saved.get("cli_auth_credentials_store")
    if route.needs_login and store in ("keyring", "auto"):
        route.config["cli_auth_credentials_store"] = store
        route.login_is_in_keyring = store == "keyring" or not (codex_home() / "auth.json").exists()
    return route


def _through(name: str, table: dict[str, Any]) -> CodexRoute:
    unknown = sorted(table.keys() - {*_COPIED, *_SECRET, *_NOT_NEEDED})
    if unknown or "base_url" not in table:
        why = f"it sets {unknown[0]!r}" if unknown else "config.toml gives it no base_url"
        raise CannotFollow(
            f"Codex's model provider {name!r} cannot be used, because {why}. "
            "Give this provider a 'base_url' and an 'api_key_env' in loop.toml"
        )
    config = {"requires_openai_auth": False} | {key: table[key] for key in _COPIED if key in table}
    headers = dict(table.get("env_http_headers", {}))
    variables = dict(inherited([*headers.values(), table.get("env_key", "")]))
    if "env_key" in table and not variables.get(table["env_key"]):
        raise CannotFollow(f"Codex's model provider {name!r} needs {table['env_key']}, which is not set")
    # Values that may be secret travel in the environment, since anyone can read a command line.
    for number, (header, value) in enumerate(table.get("http_headers", {}).items()):
        headers[header] = f"LOOP_CODEX_HEADER_{number}"
        variables[headers[header]] = value
    if "experimental_bearer_token" in table and "env_key" not in table:
        config["env_key"] = "LOOP_CODEX_TOKEN"
        variables["LOOP_CODEX_TOKEN"] = table["experimental_bearer_token"]
    config["env_http_headers"] = headers
    overrides: dict[str, object] = {f"model_providers.once.{key}": value for key, value in config.items()}
    return CodexRoute(overrides, variables, needs_login=bool(config["requires_openai_auth"]))


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise CannotFollow(f"Codex's config.toml may name a gateway, but cannot be read: {error}") from error
