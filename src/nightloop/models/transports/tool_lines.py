"""Reads the tool calls that a model wrote as text, in lines such as `TOOL: try {"pairs": 8}`."""

import json
import re
from collections import deque
from collections.abc import Collection
from dataclasses import replace
from itertools import islice, takewhile

from nightloop.models import markers
from nightloop.models.thinking import without_thinking
from nightloop.models.transports.contract import Reply, Request
from nightloop.store.events.lab import ToolCall

_TOOL = re.compile(r"(?:[\s#*>`_-]|\d+[.)])*TOOL[*`_]*:[\s*`]*([A-Za-z][\w.-]*)[\s*`:]*(.*)")
# In another case, or after a sentence, a line counts only if it ends with a tool that was offered.
_SLIPPED_TOOL = re.compile(
    r"(?:[\s#*>`_-]*|.*[.:!?] [*`]*)(?i:TOOL)[*`_]*:[\s*`]*([a-z_]+)[\s*`.]*(\{.*\}[\s*`.]*|\{[^}]*|)"
)
_LIKE_JSON = re.compile(r'\s*["}\]]|\s+(?!TOOL)\w')
_MOST_ARGUMENT_LINES = 500
_LONGEST_SLIP = 2000  # A longer line could make the pattern slow.
MOST_CALLS = 50  # A small model can repeat one line until it is cut off.


def with_written_calls(reply: Reply, request: Request) -> Reply:
    """Adds the calls in a reply's text to any that the model made natively."""
    if not request.tools or reply.failure:
        return reply
    native = {call.name for call in reply.calls}  # A model may announce in words what it also calls.
    calls = read_calls(reply.text, request.turn, [tool.name for tool in request.tools])
    written = (call for call in calls if call.name not in native)
    return replace(reply, calls=(*reply.calls, *written))


def read_calls(text: str, turn: int = 1, offered: Collection[str] = ()) -> tuple[ToolCall, ...]:
    """Returns the calls in the text, except those in its thinking, its files and its edits."""
    rest = deque(without_thinking(text.replace("\r\n", "\n").replace("\r", "\n")).split("\n"))
    calls: list[ToolCall] = []
    path, in_wrapper = "", False
    while rest and len(calls) < MOST_CALLS:
        line = rest.popleft()
        if tool := _TOOL.fullmatch(line) or _slipped(line, offered):
            name, arguments = tool[1].rstrip("._"), _arguments(tool[2], rest, in_wrapper)
            calls.append(ToolCall(id=f"text_{turn}_{len(calls) + 1}", name=name, arguments=arguments))
        elif named := markers.FILE.fullmatch(line):
            path = named[1].strip(" \t*`")
        elif markers.SEARCH.fullmatch(line):
            _skip_past(markers.REPLACE, rest)
            path = ""
        elif fence := markers.opening_fence(line, bool(path)):
            if in_wrapper and not fence[3].strip():
                in_wrapper = False
            elif markers.is_wrapper(rest, bool(path)):
                in_wrapper = True
            elif (count := markers.fence_end(fence, rest, path)) is None:
                break
            else:
                for _ in range(count + 1):
                    rest.popleft()
                path = ""
    return tuple(calls)


def _slipped(line: str, offered: Collection[str]) -> re.Match[str] | None:
    tool = _SLIPPED_TOOL.fullmatch(line) if len(line) <= _LONGEST_SLIP else None
    return tool if tool and tool[1] in offered else None


def _skip_past(end: re.Pattern[str], rest: deque[str]) -> None:
    while rest and not end.fullmatch(rest.popleft()):
        pass


def _arguments(first_line: str, rest: deque[str], in_wrapper: bool) -> str:
    """Returns the JSON that follows a tool's name, and takes from `rest` the further lines that it fills."""
    lines = [first_line, *islice(rest, _MOST_ARGUMENT_LINES)]
    fence = "" if in_wrapper else r"(?P<fence>```(?:json)?\s*)?"
    text = "\n".join(lines)
    start = re.match(rf"\(?\s*{fence}(?=\{{)", text)
    if start is None:
        return first_line.strip(" \t*`").removeprefix("()") or "{}"
    try:
        # A line break inside a string is a common slip, and its meaning is clear.
        value, end = json.JSONDecoder(strict=False).raw_decode(text, start.end())
    except (ValueError, RecursionError):
        first, *further = text[start.end() :].split("\n")
        return "\n".join([first, *takewhile(_LIKE_JSON.match, further)]).strip(" \t*`")
    for _ in range(text.count("\n", 0, end)):
        rest.popleft()
    if start.groupdict().get("fence"):
        _skip_past(markers.FENCE, rest)
    arguments = text[start.end() : end]
    return arguments if arguments.isprintable() else json.dumps(value, ensure_ascii=False)
