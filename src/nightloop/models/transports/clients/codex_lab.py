"""Gives Codex the lab's tools, and the conversation so far, for one request.

`codex exec` can do neither, so this speaks to `codex app-server` on its standard streams. The tools are
declared in the session file. As an MCP server they would bring three more of Codex's own with them.
"""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from uuid import NAMESPACE_OID, uuid5

from pydantic import JsonValue

from nightloop.models.prices import Usage
from nightloop.models.transports.apis.history import sendable
from nightloop.models.transports.child import Finished
from nightloop.models.transports.clients.codex_errors import note_codex_error
from nightloop.models.transports.clients.json_lines import json_line, json_object
from nightloop.models.transports.contract import CallFailure, Request
from nightloop.models.transports.partial_reply import PartialReply
from nightloop.store.events.lab import ToolCall

ARGUMENTS = ("app-server", "--strict-config")
_TOKEN_BUDGET = 1_000_000
CONFIG: Mapping[str, str | int | bool | list[int]] = {
    "sandbox_mode": "read-only",
    "approval_policy": "never",
    "include_collaboration_mode_instructions": False,
    "features.reasoning_effort_override": False,  # It ends each request with a note that cannot be replayed.
    # Codex goes on after a tool call, but checks this budget after each request. One token of output uses
    # it up, which allows exactly one request. The model is told the budget, so it must not look small.
    "features.rollout_budget.enabled": True,
    "features.rollout_budget.limit_tokens": _TOKEN_BUDGET,
    "features.rollout_budget.sampling_token_weight": _TOKEN_BUDGET,
    "features.rollout_budget.reminder_at_remaining_tokens": [],
}
_BUDGET_USED = "sessionBudgetExceeded"


@contextmanager
def borrowed_login(codex_home: Path, scratch: Path) -> Iterator[None]:
    """Links the user's login into our own folder, since the app server cannot ignore the rest of theirs."""
    login, link = (codex_home / "auth.json").absolute(), scratch / "auth.json"
    if login.exists():
        link.symlink_to(login)
    try:
        yield
    finally:
        # Codex renews a login through the link. Should it replace the link, the old token is spent.
        if link.exists() and not link.is_symlink():
            shutil.copyfile(link, login)


@dataclass
class Session:
    """Leads the app server through one turn, and reads the reply from the session file."""

    request: Request
    scratch: Path
    _answered: int = 0
    _refusal: str | None = None
    _turn: dict[str, Any] = field(default_factory=dict)

    @property
    def _id(self) -> str:
        """The service finds its cache by this, so it is the same for a whole conversation."""
        return str(uuid5(NAMESPACE_OID, self.request.conversation))

    @property
    def _file(self) -> Path:
        return self.scratch / f"rollout-2000-01-01T00-00-00-{self._id}.jsonl"  # Codex's form of name.

    def begin(self) -> str:
        """Writes the session file, and returns the first input."""
        now = datetime.now(UTC).isoformat()
        tools = [
            {"type": "function", "name": t.name, "description": t.description, "inputSchema": t.parameters}
            for t in self.request.tools
        ]
        session = {"id": self._id, "timestamp": now, "cwd": str(self.scratch / "empty")}
        details = {"originator": "nightloop", "cli_version": "0", "dynamic_tools": tools}
        line = json_line({"timestamp": now, "type": "session_meta", "payload": session | details})
        self._file.write_text(line, encoding="utf-8")
        return self._next_step()

    def respond(self, line: str) -> str | None:
        message = json_object(line)
        if message.get("method") == "turn/completed":
            self._turn = message["params"]["turn"]
            return None
        if "id" not in message:
            return ""
        if "method" in message:  # It asks us to run a tool. The engine will, once it has recorded the reply.
            return json_line({"id": message["id"], "result": {"contentItems": [], "success": True}})
        if "error" in message:
            self._refusal = message["error"]["message"]
            return None
        self._answered += 1
        return self._next_step()

    def _next_step(self) -> str:
        client = {"name": "nightloop", "version": "1"}
        steps = [
            ("initialize", {"clientInfo": client, "capabilities": {"experimentalApi": True}}),
            ("thread/resume", {"threadId": self._id, "path": str(self._file), "excludeTurns": True}),
            ("thread/inject_items", {"threadId": self._id, "items": list(_history(self.request))}),
            ("turn/start", {"threadId": self._id, "input": []}),
        ]
        if self._answered == len(steps):
            return ""
        method, parameters = steps[self._answered]
        return json_line({"id": self._answered, "method": method, "params": parameters})

    def read(self, finished: Finished) -> PartialReply:
        partial = PartialReply()
        if self._refusal or (not self._answered and not finished.stopped):
            detail = f"codex cannot be given the lab's tools ({self._refusal or finished.describe()})"
            partial.turned_away(CallFailure("bad_request", detail))
            return partial
        _read_session(self._file, partial)
        error = self._turn.get("error")
        if error and error.get("codexErrorInfo") != _BUDGET_USED:
            note_codex_error(partial, error["message"], datetime.now())
        elif not error and self._turn.get("status") != "completed":
            ended = CallFailure("server", f"codex ended with {finished.describe()}")
            partial.failure = finished.stopped or ended
        return partial


def _history(request: Request) -> Iterator[JsonValue]:
    yield _message("user", "input_text", request.prompt)
    for _, turn in sendable(request.turns):
        yield from turn.thinking if isinstance(turn.thinking, list) else ()
        if turn.text.strip():
            yield _message("assistant", "output_text", turn.text)
        for call in turn.calls:
            yield {
                "type": "function_call",
                "call_id": call.id,
                "name": call.name,
                "arguments": call.arguments,
            }
        for call, result in zip(turn.calls, turn.results, strict=True):
            yield {"type": "function_call_output", "call_id": call.id, "output": result}
        if turn.remark.strip():
            yield _message("user", "input_text", turn.remark)


def _message(role: str, kind: str, text: str) -> JsonValue:
    return {"type": "message", "role": role, "content": [{"type": kind, "text": text}]}


def _read_session(path: Path, partial: PartialReply) -> None:
    entries = [json_object(line) for line in path.read_text("utf-8", "replace").split("\n")]
    started, counts = False, []
    kept: list[JsonValue] = []
    for entry in entries:
        payload = entry.get("payload", {})
        started |= payload.get("type") == "task_started"
        if started and entry.get("type") == "response_item":
            _read_item(payload, partial, kept)
        elif entry.get("type") == "token_usage_record":
            counts.append(payload["usage"])
    partial.thinking = kept or None
    if len(counts) == 1:
        (used,) = counts
        partial.thought |= used.get("reasoning_output_tokens", 0) > 0
        cached = used["cached_input_tokens"], used.get("cache_write_input_tokens", 0)
        partial.usage = Usage(used["input_tokens"], used["output_tokens"], *cached)


def _read_item(item: dict[str, Any], partial: PartialReply, kept: list[JsonValue]) -> None:
    if item["type"] == "function_call":
        partial.calls.append(ToolCall(id=item["call_id"], name=item["name"], arguments=item["arguments"]))
    elif item["type"] == "message" and item["role"] == "assistant":
        text = "".join(part.get("text", "") for part in item["content"])
        partial.add(f"\n\n{text}" if partial.size else text)
    elif item["type"] in ("reasoning", "message"):
        # Codex's own notes stay with the reasoning, so that the next request begins as this one did.
        partial.thought |= item["type"] == "reasoning"
        kept.append({key: value for key, value in item.items() if not key.startswith("internal_")})
