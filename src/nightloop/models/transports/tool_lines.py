"""Reads the tool calls that a model wrote as text, in lines such as `TOOL: try {"pairs": 8}`."""

import json
import re
from collections import deque
from dataclasses import replace
from itertools import islice, takewhile

from nightloop.models.transports.contract import Reply, Request
from nightloop.store.lab_events import ToolCall

_TOOL = re.compile(r"(?:[\s#*>`_-]|\d+[.)])*TOOL[*`_]*:[\s*`]*([A-Za-z][\w.-]*)[\s*`:]*(.*)")
_THINKING = re.compile(
    r"\A(?:(?!<think).)*?(?:^</think(?:ing)?>|</think(?:ing)?>$)"  # The server's template opened the tag.
    r"|^[ \t]*<think(?:ing)?>.*?(?:</think(?:ing)?>|\Z)",
    re.MULTILINE | re.DOTALL,
)
_FENCE = re.compile(r"(\s*)(`{3,})([^`]*)")
_FILE = re.compile(r"[\s#*`]*FILE:.+")
_SEARCH = re.compile(r"\s*<{5,9} ?SEARCH\s*")
_REPLACE = re.compile(r"\s*>{5,9} ?REPLACE\s*")
_LIKE_JSON = re.compile(r'\s*["}\]]|\s+(?!TOOL)\w')
_MOST_ARGUMENT_LINES = 500
MOST_CALLS = 50  # A small model can repeat one line until it is cut off.


def with_written_calls(reply: Reply, request: Request) -> Reply:
    """Adds the calls in a reply's text to any that the model made natively."""
    if not request.tools or reply.failure:
        return reply
    native = {call.name for call in reply.calls}  # A model may announce in words what it also calls.
    written = (call for call in read_calls(reply.text, request.turn) if call.name not in native)
    return replace(reply, calls=(*reply.calls, *written))


def read_calls(text: str, turn: int = 1) -> tuple[ToolCall, ...]:
    """Returns the calls in the text, except those in its thinking, its files and its edits."""
    rest = deque(_THINKING.sub("", text.replace("\r\n", "\n").replace("\r", "\n")).split("\n"))
    calls: list[ToolCall] = []
    file_named = in_wrapper = False
    while rest and len(calls) < MOST_CALLS:
        line = rest.popleft()
        if tool := _TOOL.fullmatch(line):
            name, arguments = tool[1].rstrip("._"), _arguments(tool[2], rest, in_wrapper)
            calls.append(ToolCall(id=f"text_{turn}_{len(calls) + 1}", name=name, arguments=arguments))
        elif _FILE.fullmatch(line):
            file_named = True
        elif _SEARCH.fullmatch(line):
            _skip_past(_REPLACE, rest)
            file_named = False
        elif fence := _FENCE.fullmatch(line):
            if in_wrapper and not fence[3].strip():
                in_wrapper = False
            elif _is_wrapper(rest, file_named):
                in_wrapper = True
            else:
                _skip_past(re.compile(rf"\s{{0,{len(fence[1])}}}{fence[2]}`*\s*"), rest)
                file_named = False
    return tuple(calls)


def _is_wrapper(rest: deque[str], file_named: bool) -> bool:
    """Tells whether a fence is only put around calls or edits, and so is not a file."""
    first = list(islice(filter(str.strip, rest), 2))
    if first and not file_named and first[0].lstrip().startswith("TOOL:"):
        return True
    for line in first:
        if _SEARCH.fullmatch(line) or line.startswith(("FILE:", "DELETE:", "IDEA:")):
            return True
        if _FENCE.fullmatch(line):
            break
    return False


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
        _skip_past(_FENCE, rest)
    arguments = text[start.end() : end]
    return arguments if arguments.isprintable() else json.dumps(value, ensure_ascii=False)
