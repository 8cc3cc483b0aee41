"""Searching every byte that is about to be published for secrets and local paths."""

import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path

from nightloop.config.secrets import configured_secrets, find_local_path, find_secret
from nightloop.errors import NightloopError
from nightloop.problem.finding import BUILT_IN
from nightloop.store.workspace import Workspace

MAX_LISTED = 5
_SHORTEST_KEY = 8
_SHORTEST_GUESSED_SECRET = 16
_SECRET_VARIABLE = re.compile(r".*(_KEY|_TOKEN|_SECRET|_PASSWORD)")
_ANYONES_HOME = re.compile(r"(?:(?<![\w.)\]])|(?<=\\[nt]))(?:/home/|/Users/|[A-Z]:\\+Users\\+)[\w.-]+[/\\]")


def refuse_private(
    workspace: Workspace, variables: Mapping[str, str], files: Mapping[str, bytes], advice: str = ""
) -> None:
    """Raise a NightloopError that names the files and lines, but never the secret itself."""
    secrets, roots = _secrets(workspace, variables), _roots(workspace)
    leaks = []
    for path, data in sorted(files.items()):
        if _leak(path, secrets, roots):
            leaks.append(f"the name of a file in {path.partition('/')[0]}/ is private")
        # Without its zero bytes, UTF-16 reads like ASCII.
        elif leak := _leak(data.replace(b"\0", b"").decode(errors="replace"), secrets, roots):
            leaks.append(f"{path} holds {leak}")
    if leaks:
        more = f"; and {len(leaks) - MAX_LISTED} more" if len(leaks) > MAX_LISTED else ""
        raise NightloopError(
            f"Nothing was published: {'; '.join(leaks[:MAX_LISTED])}{more}. {advice}".strip()
        )


def _leak(text: str, secrets: list[str], roots: list[Path]) -> str | None:
    if home := _ANYONES_HOME.search(text):
        line = text.count("\n", 0, home.start()) + 1
        return f"a local path on line {line}"
    return find_secret(text, secrets) or find_local_path(text, roots)


def _secrets(workspace: Workspace, variables: Mapping[str, str]) -> list[str]:
    """`variables` are those that a night has and this process lacks."""
    providers, everything = workspace.config.providers.values(), [*os.environ.items(), *variables.items()]
    keys = (variables.get(provider.key_variable or "", "").strip() for provider in providers)
    guessed = (value for name, value in everything if _SECRET_VARIABLE.fullmatch(name))
    return [
        *configured_secrets(providers),
        *(key for key in keys if len(key) >= _SHORTEST_KEY),
        *(value for value in guessed if len(value) >= _SHORTEST_GUESSED_SECRET),
    ]


def _roots(workspace: Workspace) -> list[Path]:
    own = (workspace.resolve(table.instances) for table in workspace.config.problems.values())
    environment = [Path(sys.prefix)] if sys.prefix != sys.base_prefix else []
    return [workspace.root, workspace.runs(), Path.home(), BUILT_IN, *environment, *own]
