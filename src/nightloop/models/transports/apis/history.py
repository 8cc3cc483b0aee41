"""Makes earlier turns fit to be sent to an API, whichever model wrote them and whatever was cut since."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import orjson
from pydantic import JsonValue

from nightloop.models.transports.contract import Reply, Request, Turn
from nightloop.models.transports.partial_reply import PartialReply
from nightloop.models.transports.tool_lines import with_written_calls
from nightloop.store.events.lab import ToolCall

Json = dict[str, Any]

_PORTABLE_ID = r"[A-Za-z0-9_-]{1,40}"


def sendable(turns: Sequence[Turn], valid_id: str = _PORTABLE_ID) -> Iterator[tuple[Turn, Turn]]:
    """Yields each turn with a copy that has distinct ids, plain names, JSON arguments and no empty message.

    A copy never depends on later turns, so the start of the conversation stays the same for the cache.
    """
    used: set[str] = set()
    for turn in turns:
        calls = tuple(_sendable_call(call, valid_id, used) for call in turn.calls)
        results = tuple(result if result.strip() else "(no output)" for result in turn.results)
        text = turn.text if turn.text.strip() else ""
        remark = turn.remark if turn.remark.strip() else ""
        if not calls:
            text, remark = text or "(no reply)", remark or "Go on."
        yield turn, replace(turn, text=text, calls=calls, results=results, remark=remark)


def _sendable_call(call: ToolCall, valid_id: str, used: set[str]) -> ToolCall:
    call_id, number = call.id, len(used)
    while call_id in used or not re.fullmatch(valid_id, call_id):
        number += 1
        call_id = f"call{number:05}"
    used.add(call_id)
    name = re.sub(r"[^A-Za-z0-9_-]", "_", call.name)[:64] or "unnamed"
    return ToolCall(id=call_id, name=name, arguments=_object_text(call.arguments))


def _object_text(arguments: str) -> str:
    """Servers parse the arguments of earlier calls. The model should still see what it got wrong."""
    text = arguments.strip() or "{}"
    try:
        if isinstance(orjson.loads(text), dict):
            return text
    except orjson.JSONDecodeError:
        pass
    return json.dumps({"invalid": arguments}, ensure_ascii=False)


def sealed(parts: list[Json], partial: PartialReply, request: Request, context: object = None) -> JsonValue:
    """Returns a `Reply.thinking` that can be opened only with the same text, calls and context.

    The parts are the pieces of the reply, in their order. Thinking is kept whole. A piece of text is kept as
    its length and a call as its place, because the turn holds both.
    """
    reply = with_written_calls(Reply("".join(partial.pieces), calls=tuple(partial.calls)), request)
    thinking: Json = {"seal": _seal(reply.text, reply.calls, context), "parts": parts}
    return thinking


def unsealed(turn: Turn, context: object = None) -> list[Json]:
    """Returns the parts that were kept of this turn, or none if the turn or its context has changed."""
    kept: Any = turn.thinking
    if isinstance(kept, dict) and kept.get("seal") == _seal(turn.text, turn.calls, context):
        return list(kept["parts"])
    return []


def _seal(text: str, calls: Sequence[ToolCall], context: object) -> str:
    facts = [text, [call.model_dump() for call in calls], context]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:32]
