"""Gives Claude Code the lab's tools, and the conversation so far, for one request.

The earlier turns go in a session file that the client resumes. The tools come from an MCP server whose
messages travel on the client's own standard streams, so nothing else on the machine can reach it.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from uuid import uuid4

from pydantic import JsonValue

from nightloop.models.transports.apis.history import sendable
from nightloop.models.transports.clients.json_lines import json_line, json_object
from nightloop.models.transports.contract import Request, ToolSpec, Turn

SWITCHES = {
    "CLAUDE_AGENT_SDK_MCP_NO_PREFIX": "1",  # The tools keep the names that our prompts use.
    "CLAUDE_CODE_MAX_MCP_DESCRIPTION_LENGTH": "100000",
    "ENABLE_TOOL_SEARCH": "false",
    "DISABLE_COMPACT": "1",  # A summary of the conversation would be a second request.
    # These notes would follow the newest turn, so that no request would begin as the last one did.
    "CLAUDE_CODE_DISABLE_ENVIRONMENT_INFO": "1",
    "CLAUDE_CODE_DISABLE_CURRENT_DATE": "1",
}

# This is the only kind of MCP server that safe mode allows.
_SERVERS = {"mcpServers": {"lab": {"type": "sdk", "name": "lab"}}}


def prepare(request: Request, model: str, scratch: Path) -> tuple[list[str], str]:
    """Writes the session file. Returns the client's extra arguments, and its first input."""
    messages: list[dict[str, JsonValue]] = [
        {"role": "user", "content": [_text(not_a_command(request.prompt))]}
    ]
    for _, turn in sendable(request.turns):
        messages += [_reply(turn, model), _results(turn)]
    *earlier, newest = messages
    arguments = ["--input-format", "stream-json", "--mcp-config", json.dumps(_SERVERS)]
    if earlier:
        last = _write_session(scratch / "session.jsonl", earlier)
        # Without a point to resume at, the client drops the last calls because they have no results yet.
        arguments += ["--resume", str(scratch / "session.jsonl"), "--resume-session-at", last]
    return arguments, json_line({"type": "user", "message": newest})


def not_a_command(text: str) -> str:
    """A leading slash makes a message a command, even with slash commands off."""
    return f"Task:\n{text}" if text.lstrip().startswith("/") else text


def _text(text: str) -> JsonValue:
    return {"type": "text", "text": text}


def _reply(turn: Turn, model: str) -> dict[str, JsonValue]:
    blocks = list(turn.thinking) if isinstance(turn.thinking, list) else []
    if turn.text.strip():
        blocks.append(_text(turn.text))
    for call in turn.calls:
        blocks.append(
            {"type": "tool_use", "id": call.id, "name": call.name, "input": json_object(call.arguments)}
        )
    return {"role": "assistant", "id": f"msg_{uuid4().hex}", "model": model, "content": blocks}


def _results(turn: Turn) -> dict[str, JsonValue]:
    blocks: list[JsonValue] = [
        {"type": "tool_result", "tool_use_id": call.id, "content": result}
        for call, result in zip(turn.calls, turn.results, strict=True)
    ]
    if turn.remark.strip():
        blocks.append(_text(not_a_command(turn.remark)))
    return {"role": "user", "content": blocks}


def _write_session(path: Path, messages: Sequence[dict[str, JsonValue]]) -> str:
    """Returns the id of the last message."""
    common = {"sessionId": str(uuid4()), "timestamp": datetime.now(UTC).isoformat()}
    ids = [str(uuid4()) for _ in messages]
    lines = (
        json_line({"type": message["role"], "message": message, "uuid": own, "parentUuid": parent, **common})
        for message, own, parent in zip(messages, ids, [None, *ids], strict=False)
    )
    path.write_text("".join(lines), encoding="utf-8")
    return ids[-1]


@dataclass(frozen=True)
class ToolServer:
    """Lists the tools. It runs none: the engine does that, after it has recorded the reply."""

    tools: Sequence[ToolSpec]

    def respond(self, line: str) -> str | None:
        event = json_object(line)
        if event.get("type") == "result":
            return None
        if event.get("type") != "control_request":
            return ""
        message = event["request"].get("message", {})
        answer = {"jsonrpc": "2.0", "id": message.get("id", 0), **self._answer(message)}
        response = {
            "subtype": "success",
            "request_id": event["request_id"],
            "response": {"mcp_response": answer},
        }
        return json_line({"type": "control_response", "response": response})

    def _answer(self, message: dict[str, Any]) -> dict[str, Any]:
        if message.get("method") == "initialize":
            server = {"capabilities": {"tools": {}}, "serverInfo": {"name": "lab", "version": "1"}}
            return {"result": {"protocolVersion": message["params"]["protocolVersion"], **server}}
        if message.get("method") == "tools/list":
            tools = [
                {"name": tool.name, "description": tool.description, "inputSchema": tool.parameters}
                for tool in self.tools
            ]
            return {"result": {"tools": tools}}
        if "id" not in message:  # The client waits for an answer even to a notification.
            return {"result": {}}
        return {"error": {"code": -32601, "message": "This server only lists tools."}}
