"""The presets, and the one way to get a transport."""

from collections.abc import Mapping
from importlib import import_module
from types import MappingProxyType

from nightloop.config.providers import ProviderKind, ProviderSettings
from nightloop.models.transports.contract import Transport
from nightloop.models.transports.safe import GuardedTransport

PRESETS: Mapping[str, ProviderSettings] = MappingProxyType(
    {
        "fable": ProviderSettings(kind="claude-cli", family="anthropic", model="claude-fable-5-1"),
        "opus": ProviderSettings(kind="claude-cli", family="anthropic", model="claude-opus-5"),
        # Codex's own default effort is low.
        "astra": ProviderSettings(kind="codex-cli", family="openai", model="gpt-6-astra", effort="high"),
        "sol": ProviderSettings(kind="codex-cli", family="openai", model="gpt-5.6-sol", effort="high"),
    }
)

API_PRESETS: Mapping[str, ProviderSettings] = MappingProxyType(
    {
        "opus-api": ProviderSettings(
            kind="anthropic", family="anthropic", model="claude-opus-5", effort="high"
        ),
        "sol-api": ProviderSettings(kind="openai", family="openai", model="gpt-5.6-sol", effort="high"),
    }
)
"""Every call to these is billed, so no policy or model id ever picks one. They have to be named."""

# Named rather than imported, because each SDK takes a second or two to load.
_TRANSPORTS: Mapping[ProviderKind, tuple[str, str]] = {
    "claude-cli": ("clients.claude_cli", "ClaudeCli"),
    "codex-cli": ("clients.codex_cli", "CodexCli"),
    "anthropic": ("apis.anthropic_api", "AnthropicApi"),
    "openai": ("apis.openai_api", "OpenAIApi"),
    "openai-compatible": ("apis.compatible_api", "CompatibleApi"),
    "command": ("command", "Command"),
}


def open_transport(settings: ProviderSettings) -> Transport:
    """A transport that threads may share. Opening it sends nothing, and it needs no closing."""
    module, name = _TRANSPORTS[settings.kind]
    transport: Transport = getattr(import_module(f"nightloop.models.transports.{module}"), name)(settings)
    return GuardedTransport(transport, settings)
