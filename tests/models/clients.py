"""The makers' own CLI binaries, from their Python packages. Tests never run a client found on PATH."""

from importlib.util import find_spec
from pathlib import Path

from tests.support import unavailable

_BUNDLED = {
    "claude-cli": ("claude_agent_sdk", "_bundled/claude"),
    "codex-cli": ("codex_cli_bin", "bin/codex"),
}


def client_path(kind):
    package, binary = _BUNDLED[kind]
    spec = find_spec(package)
    if spec is None:
        unavailable(f"{package} is not installed; it comes with the dev extra")
    return Path(spec.origin).parent / binary
