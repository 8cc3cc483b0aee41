"""Codex as a plain model: one request, with none of its own tools, hooks, skills or project files."""

import json
import re
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from pathlib import Path
from threading import Event

from pydantic import BaseModel, JsonValue

from nightloop.models.prices import Usage
from nightloop.models.transports.child import Finished
from nightloop.models.transports.clients import codex_lab
from nightloop.models.transports.clients.codex_errors import note_codex_error
from nightloop.models.transports.clients.codex_route import codex_home, codex_route
from nightloop.models.transports.clients.coding_client import (
    CannotFollow,
    ClientTransport,
    inherited,
    read_events,
)
from nightloop.models.transports.contract import CallFailure, Request
from nightloop.models.transports.keys import api_key
from nightloop.models.transports.partial_reply import PartialReply

_ARGUMENTS = (
    *("exec", "--json", "--sandbox", "read-only", "--skip-git-repo-check", "--ephemeral"),
    *("--ignore-user-config", "--ignore-rules"),
    "--strict-config",  # A renamed setting must stop the call, or it could bring a tool back.
)
_FEATURES_OFF = (
    *("shell_tool", "view_image", "apps", "plugins", "hooks", "goals", "image_generation", "sleep_tool"),
    *("shell_snapshot", "unbounded_connection_retries", "enable_request_compression"),
)
_CONFIG: Mapping[str, str | int | bool] = {
    **{f"features.{feature}": False for feature in _FEATURES_OFF},
    "web_search": "disabled",
    "agents.enabled": False,
    "tools.experimental_request_user_input.enabled": False,
    "analytics.enabled": False,
    "project_doc_max_bytes": 0,
    "skills.include_instructions": False,
    "include_environment_context": False,
    "include_permissions_instructions": False,
    # The built-in provider's retries cannot be turned off, so this is a copy of it with none.
    "model_provider": "once",
    "model_providers.once.name": "OpenAI",
    "model_providers.once.requires_openai_auth": True,
    "model_providers.once.request_max_retries": 0,
    "model_providers.once.stream_max_retries": 0,
}
# The remaining tools come from a model's entry in the catalog.
_NO_TOOLS: Mapping[str, JsonValue] = {
    "tool_mode": None,
    "apply_patch_tool_type": None,
    "multi_agent_version": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,
}
# The engine shortens results and conversations. Codex would cut the one, and pay for a summary of the other.
_NO_SHORTENING: Mapping[str, JsonValue] = {
    "truncation_policy": {"mode": "bytes", "limit": 10**9},
    "context_window": 10**9,
    "max_context_window": 10**9,
    "auto_compact_token_limit": None,
}


class _Item(BaseModel):
    type: str
    text: str = ""


class _Usage(BaseModel):
    input_tokens: int = 0
    cached_input_tokens: int = 0
    cache_write_input_tokens: int = 0
    output_tokens: int = 0
    reasoning_output_tokens: int = 0


class _Error(BaseModel):
    message: str


class _Event(BaseModel):
    type: str
    item: _Item | None = None
    usage: _Usage = _Usage()
    error: _Error | None = None


class CodexCli(ClientTransport):
    program = "codex"
    login_check = ("login", "status")
    login_command = "codex login"

    def parameters(self) -> dict[str, JsonValue]:
        return {"model": self.settings.model, "effort": self.settings.effort}

    def needs_login(self, in_lab: bool) -> bool:
        route = codex_route(self.settings)
        if in_lab and route.login_is_in_keyring:  # Codex files that login under the path of its own folder.
            raise CannotFollow(
                "Codex keeps its login in the keyring, which the lab cannot use. Set turns = 1 for this "
                'provider, or log in again with cli_auth_credentials_store = "file" in config.toml'
            )
        return route.needs_login

    def environment(self, scratch: Path) -> dict[str, str]:
        route = codex_route(self.settings)
        if route.needs_login:
            return {**route.variables, **inherited(["CODEX_HOME"])}
        # With no login to find, the user's own folder stays out of it.
        variables = {**route.variables, "CODEX_HOME": str(scratch)}
        if key := api_key(self.settings):
            variables["CODEX_API_KEY"] = key
        return variables

    def converse(self, request: Request, scratch: Path, cancel: Event) -> PartialReply:
        # Read for every call, since the client may be upgraded during a night.
        listing = self.run(["debug", "models", "--bundled"], scratch, cancel)
        in_lab = bool(request.tools or request.turns)
        changes = {**_NO_TOOLS, **_NO_SHORTENING} if in_lab else _NO_TOOLS
        catalog = None if listing.stopped else _changed_catalog(listing.stdout, changes)
        if catalog is None:
            detail = f"codex gave no model catalog, so its tools cannot be turned off ({listing.describe()})"
            return PartialReply(failure=listing.stopped or CallFailure("bad_request", detail), unbilled=True)
        (scratch / "catalog.json").write_text(catalog, encoding="utf-8")
        if in_lab:
            return self._take_turn(request, scratch, cancel)
        overrides = [*self._overrides(scratch, {}), _skills_off(request.prompt)]
        arguments = [
            *_ARGUMENTS,
            f"--model={self.settings.model}",
            *(f"--config={o}" for o in overrides),
            "-",
        ]
        return _read(self.run(arguments, scratch, cancel, request.prompt, request.timeout_seconds))

    def _take_turn(self, request: Request, scratch: Path, cancel: Event) -> PartialReply:
        config = {**codex_lab.CONFIG, "model": self.settings.model}
        if api_key(self.settings):
            config["model_providers.once.env_key"] = "CODEX_API_KEY"
        login: AbstractContextManager[None] = nullcontext()
        if self.needs_login(in_lab=True):
            login = codex_lab.borrowed_login(codex_home(), scratch)
        arguments = [*codex_lab.ARGUMENTS, *(f"--config={o}" for o in self._overrides(scratch, config))]
        session, home = codex_lab.Session(request, scratch), {"CODEX_HOME": str(scratch)}
        with login:
            first = session.begin()
            finished = self.run(
                arguments, scratch, cancel, first, request.timeout_seconds, session.respond, home
            )
        return session.read(finished)

    def _overrides(self, scratch: Path, extra: Mapping[str, object]) -> list[str]:
        config = {
            **_CONFIG,
            **extra,
            "model_catalog_json": str(scratch / "catalog.json"),
            "model_instructions_file": str(scratch / "system.md"),
            "model_reasoning_effort": self.settings.effort,
            **codex_route(self.settings).config,
        }
        values = {key: value for key, value in config.items() if value is not None}
        return [f"{key}={_as_toml(value)}" for key, value in values.items()]


def _as_toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_as_toml(key)}={_as_toml(each)}" for key, each in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


def _changed_catalog(listing: str, changes: Mapping[str, JsonValue]) -> str | None:
    try:
        catalog = json.loads(listing)
        return json.dumps(catalog | {"models": [{**model, **changes} for model in catalog["models"]]})
    except (ValueError, LookupError, TypeError):
        return None


def _skills_off(prompt: str) -> str:
    """Codex uploads a user's skill when the prompt holds `$its-name`, as quoted code might."""
    names = sorted(set(re.findall(r"\$([A-Za-z0-9_:-]+)", prompt)))
    return "skills.config=[" + ",".join(f'{{name="{name}",enabled=false}}' for name in names) + "]"


def _read(finished: Finished) -> PartialReply:
    partial = PartialReply(
        failure=finished.stopped or CallFailure("server", f"codex ended with {finished.describe()}")
    )
    events = list(read_events(finished.stdout, _Event))
    partial.unbilled = not events and finished.stopped is None  # It gave up before starting a turn.
    for event in events:
        if event.type == "item.completed" and event.item:
            partial.thought |= event.item.type == "reasoning"
            if event.item.type == "agent_message":
                partial.add(f"\n\n{event.item.text}" if partial.size else event.item.text)
        elif event.type == "turn.completed":
            used = event.usage
            partial.failure = None
            partial.thought |= used.reasoning_output_tokens > 0
            partial.usage = Usage(
                used.input_tokens, used.output_tokens, used.cached_input_tokens, used.cache_write_input_tokens
            )
        elif event.type == "turn.failed" and event.error:
            note_codex_error(partial, event.error.message, datetime.now())
    return partial
