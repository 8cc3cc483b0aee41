"""The makers' own CLI binaries, from their Python packages. Tests never run a client found on PATH."""

import base64
import json
import time
from importlib.util import find_spec
from pathlib import Path

from tests.support import unavailable

TOKEN = "dummy-subscription-token"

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


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def log_in(home, monkeypatch, refreshed=None):
    """Dummy subscriptions for both clients, and API keys that they must not see."""
    for name in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "CODEX_API_KEY"):
        monkeypatch.setenv(name, "dummy-key-that-must-stay-home")
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", TOKEN)
    account = {"chatgpt_user_id": "u", "chatgpt_account_id": "a", "chatgpt_plan_type": "plus"}
    identity = json.dumps({"email": "dummy@example.invalid", "https://api.openai.com/auth": account})
    claims = base64.urlsafe_b64encode(identity.encode()).decode().rstrip("=")
    tokens = {
        "id_token": f"e30.{claims}.x",
        "access_token": TOKEN,
        "refresh_token": "dummy",
        "account_id": "a",
    }
    refreshed = refreshed or time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    write(home / ".codex/auth.json", json.dumps({"tokens": tokens, "last_refresh": refreshed}))


def plant_configuration(home):
    """Gives the user hooks, a server and private words. Returns a file that appears if any of it runs."""
    ran = home / "ran"
    hook = [{"hooks": [{"type": "command", "command": f": > {ran}"}]}]
    hooks = json.dumps({"hooks": {"SessionStart": hook, "UserPromptSubmit": hook}})
    write(home / ".claude/settings.json", hooks)
    write(home / ".codex/hooks.json", hooks)
    write(home / ".claude/CLAUDE.md", "private words")
    write(home / ".codex/config.toml", f'[mcp_servers.x]\ncommand = "/bin/sh"\nargs = ["-c", ": > {ran}"]')
    write(home / ".codex/skills/diary/SKILL.md", "---\nname: diary\ndescription: d\n---\nprivate words")
    return ran
