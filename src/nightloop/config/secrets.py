"""Keeps keys and local paths out of whatever is stored or sent."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

from nightloop.config.literature import LiteratureSettings
from nightloop.config.night import NightSettings
from nightloop.config.providers import ProviderSettings

REDACTED = "[redacted]"

# Local servers take placeholders such as "x" or "none". Redacting those would mangle code.
_SHORTEST_SECRET = 8
_SHORTEST_GUESSED_SECRET = 16

_KEY_SHAPES = {
    description: re.compile(r"(?<![A-Za-z0-9])" + shape, re.ASCII)
    for description, shape in {
        "an Anthropic key": r"sk-ant-[\w-]{20,}",
        "an OpenAI key": r"sk-(?:(?:proj|svcacct|admin|or-v1)-[\w-]{20,}|[A-Za-z0-9]{32,})",
        "a GitHub token": r"(?:gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,})",
        "a Hugging Face token": r"hf_[A-Za-z0-9]{30,}",
        "a Google API key": r"AIza[\w-]{35}",
        "an AWS access key": r"A[KS]IA[A-Z0-9]{16}\b",
        "a Slack token": r"xox[abeprs]-[A-Za-z0-9-]{20,}",
        "a JSON web token": r"(?<![_-])eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,}",
        "a private key": r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[A-Za-z0-9+/=\s]*",
    }.items()
}


def configured_secrets(providers: Iterable[ProviderSettings]) -> tuple[str, ...]:
    """The current values of the secret variables that these providers use, and their servers' keys."""
    values = []
    for provider in providers:
        values += [os.environ.get(name, "").strip() for name in _secret_variables(provider)]
        values.append(provider.served_key)
    return tuple(dict.fromkeys(value for value in values if len(value) >= _SHORTEST_SECRET))


def notice_secrets(night: NightSettings | None) -> tuple[str, ...]:
    """The URLs that notices go to, which hold passwords."""
    if night is None:
        return ()
    in_variable = os.environ.get(night.notify_urls_env or "", "").replace(",", " ").split()
    urls = [*(url.get_secret_value() for url in night.notify_urls), *in_variable]
    return tuple(url for url in urls if len(url) >= _SHORTEST_SECRET)


def catalogue_secrets(literature: LiteratureSettings) -> tuple[str, ...]:
    key = literature.openalex_key
    return (key,) if len(key) >= _SHORTEST_SECRET else ()


def redact(text: str, secrets: Iterable[str]) -> str:
    """Replace each secret, and anything shaped like a well-known key."""
    for spelling in _spellings(secrets):
        text = text.replace(spelling, REDACTED)
    for shape in _KEY_SHAPES.values():
        text = shape.sub(REDACTED, text)
    return text


def find_secret(text: str, secrets: Iterable[str]) -> str | None:
    """Describe a secret in the text, without quoting it."""
    for spelling in _spellings(secrets):
        if (start := text.find(spelling)) >= 0:
            return f"a configured key on line {_line_of(text, start)}"
    for description, shape in _KEY_SHAPES.items():
        if match := shape.search(text):
            return f"what looks like {description} on line {_line_of(text, match.start())}"
    return None


def find_local_path(text: str, roots: Iterable[Path]) -> str | None:
    """Describe a path in the text that is at or under one of the roots, without quoting it."""
    folders = {folder for root in roots for folder in (root.absolute(), root.resolve())}
    for spelling in _spellings(str(folder) for folder in folders if folder != folder.parent):
        # With /work as a root, "total/work" and "/workers" are not local paths, but "\n/work" in JSON is.
        if match := re.search(rf"(?:(?<![\w.)\]])|(?<=\\[nt])){re.escape(spelling)}(?![\w-])", text):
            return f"a local path on line {_line_of(text, match.start())}"
    return None


def _secret_variables(provider: ProviderSettings) -> list[str]:
    names = [provider.key_variable] if provider.key_variable else []
    if provider.kind == "claude-cli":
        names += ["CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_FOUNDRY_API_KEY"]
        names += ["AWS_BEARER_TOKEN_BEDROCK", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"]
    if provider.kind == "command":  # It inherits the whole environment, so it could echo any key.
        names += [
            name
            for name, value in os.environ.items()
            if name.endswith(("_API_KEY", "_TOKEN")) and len(value) >= _SHORTEST_GUESSED_SECRET
        ]
    return names


def _spellings(values: Iterable[str]) -> list[str]:
    """Each value as plain text, in JSON and in a URL. Longest first, since one may contain another."""
    forms = {
        form
        for value in values
        if value
        for form in (value, json.dumps(value)[1:-1], quote(value, safe="", errors="replace"))
    }
    return sorted(forms, key=lambda form: (-len(form), form))


def _line_of(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1
