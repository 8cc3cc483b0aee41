"""Finds the gateway, cloud and key helper that Claude Code is set up with, and none of its other settings."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path

from nightloop.config.providers import ProviderSettings
from nightloop.models.transports.clients.coding_client import ALLOWED_VARIABLES, CannotFollow

# Each cloud's switch, and how the names of the variables that the cloud needs begin.
_CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": ("AWS_",),
    "CLAUDE_CODE_USE_MANTLE": ("AWS_",),
    "CLAUDE_CODE_USE_ANTHROPIC_AWS": ("AWS_",),
    "CLAUDE_CODE_USE_VERTEX": ("GOOGLE_", "GCLOUD_", "CLOUDSDK_", "CLOUD_ML_", "VERTEX_"),
    "CLAUDE_CODE_USE_FOUNDRY": ("AZURE_",),
}
_ROUTE_PREFIXES = ("ANTHROPIC_", "CLAUDE_CODE_USE_", "CLAUDE_CODE_SKIP_", "CLAUDE_CODE_CLIENT_")
_ROUTE_SETTINGS = (
    "apiKeyHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
    "gcpAuthRefresh",
    "modelOverrides",
)


@dataclass(frozen=True)
class ClaudeRoute:
    variables: dict[str, str] = field(default_factory=dict)
    settings: dict[str, object] = field(default_factory=dict)
    has_own_login: bool = False
    """The subscription's token is not needed, and so is not passed on."""


def claude_route(provider: ProviderSettings) -> ClaudeRoute:
    """A `base_url` in loop.toml decides where calls go. Otherwise they go where the client's own would."""
    saved, saved_variables = _saved_settings()
    # A key that merely lies in the shell is never used. Only `api_key_env` can name it.
    found = {
        name: value for name, value in os.environ.items() if name != "ANTHROPIC_API_KEY"
    } | saved_variables
    network = {name: value for name, value in saved_variables.items() if _is_about_the_network(name)}
    if provider.base_url:
        return ClaudeRoute(network)
    clouds = [name for name in _CLOUDS if found.get(name, "").lower() not in ("", "0", "false")]
    logins = [*clouds, *(name for name in ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY") if found.get(name))]
    if saved.get("apiKeyHelper"):
        logins.append("apiKeyHelper")
    if provider.api_key_env and logins:
        raise CannotFollow(
            f"Claude Code is set up with {logins[0]}, and 'api_key_env' would go past that. "
            "Remove 'api_key_env', or say where the key belongs with 'base_url'"
        )
    prefixes = (*_ROUTE_PREFIXES, *(prefix for cloud in clouds for prefix in _CLOUDS[cloud]))
    variables = {name: value for name, value in found.items() if name.startswith(prefixes)}
    settings = {key: saved[key] for key in _ROUTE_SETTINGS if key in saved}
    return ClaudeRoute(network | variables, settings, has_own_login=bool(logins))


def _is_about_the_network(name: str) -> bool:
    return name in ALLOWED_VARIABLES and any(word in name.upper() for word in ("PROXY", "CERT"))


def _saved_settings() -> tuple[dict[str, object], dict[str, str]]:
    path = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude") / "settings.json"
    try:
        saved = json.loads(path.read_text("utf-8-sig").strip() or "{}")
        return saved, {name: str(value) for name, value in saved.get("env", {}).items()}
    except FileNotFoundError:
        return {}, {}
    except (OSError, ValueError, AttributeError) as error:
        raise CannotFollow(
            f"Claude Code's settings.json may name a gateway, but cannot be read: {error}"
        ) from error
