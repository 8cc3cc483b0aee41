"""The last look at a prompt. Prompts are built from development data, so this is a second guard."""

import re
from collections.abc import Iterable
from pathlib import Path

from nightloop.config.secrets import find_local_path, find_secret, redact
from nightloop.errors import NightloopError

HIDDEN_NAME = "[name]"


class PromptRefused(NightloopError):
    """A prompt holds something that must not be sent. The message never repeats it."""


def check_prompt(
    prompt: str,
    *,
    concealed: Iterable[str],
    secrets: Iterable[str],
    roots: Iterable[Path],
    shown: Iterable[str] = (),
) -> None:
    """`shown` are development names, which may contain a concealed one, as `grid14-api` does `grid14`."""
    if secret := find_secret(prompt, secrets):
        raise _refusal(f"a secret ({secret})")
    if path := find_local_path(prompt, roots):
        raise _refusal(path)
    if _without_names(prompt, concealed, shown) != prompt:
        raise _refusal("the name of a concealed target")


def scrub(
    text: str,
    *,
    concealed: Iterable[str],
    secrets: Iterable[str],
    roots: Iterable[Path],
    shown: Iterable[str] = (),
) -> str:
    """The text without anything that `check_prompt` would refuse."""
    present = [root for root in roots if find_local_path(text, [root])]
    folders = [str(folder) for root in present for folder in (root.absolute(), root.resolve())]
    return _without_names(redact(text, [*secrets, *folders]), concealed, shown)


def is_distinctive(name: str) -> bool:
    """Whether a name is unlikely to turn up by chance in code or prose, as `e`, `103` and `large` would."""
    if not re.search(r"[^\W\d_]", name):
        return False
    if re.search(r"\d", name):
        return len(name) >= 5
    return len(name) >= (8 if re.search(r"[-_.]", name) else 14)


def _without_names(text: str, concealed: Iterable[str], shown: Iterable[str]) -> str:
    hidden = set(filter(is_distinctive, concealed))
    if not hidden:
        return text
    allowed = set(filter(is_distinctive, shown)) - hidden
    names = "|".join(map(re.escape, sorted(hidden | allowed, key=len, reverse=True)))
    pattern = re.compile(rf"(?<!\w)(?:{names})(?!\w)", re.IGNORECASE)
    return pattern.sub(lambda found: found[0] if found[0] in allowed else HIDDEN_NAME, text)


def _refusal(what: str) -> PromptRefused:
    return PromptRefused(
        f"The prompt was not sent, because it holds {what}. "
        "Look in the problem's brief.md, your notes and the solver's source."
    )
