"""A provider's API key, read from the one variable that its settings allow."""

import os

from nightloop.config.providers import ProviderSettings


def api_key(settings: ProviderSettings) -> str:
    if settings.serve:
        return settings.served_key
    return os.environ.get(settings.key_variable, "").strip() if settings.key_variable else ""


def key_obstacle(settings: ProviderSettings) -> str | None:
    """Says why the key that this provider needs cannot be used, and what to do about it."""
    key = api_key(settings)
    if settings.key_variable and not key:
        return f"{settings.key_variable} is not set; export the key, or correct 'api_key_env' in loop.toml"
    if not (key.isascii() and key.isprintable()):
        return f"{settings.key_variable} holds characters that no key has; copy the key again"
    return None
