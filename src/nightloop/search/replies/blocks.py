"""Splits a model's reply into its thinking, its fenced files and its SEARCH/REPLACE blocks."""

import re
import textwrap
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from nightloop.search.proposal import BadProposal
from nightloop.search.replies.edits import Edit

_THINKING = re.compile(r"^[ \t]*(<think(?:ing)?>)|</think(?:ing)?>", re.MULTILINE)
_FENCE = re.compile(r"(\s*)(`{3,})([^`]*)")
_FILE = re.compile(r"[\s#*`]*FILE:(.+)")
_DELETE = re.compile(r"[\s#*`]*DELETE:(.+)")
_SEARCH = re.compile(r"\s*<{5,9} ?SEARCH\s*")
_DIVIDER = re.compile(r"\s*={7}\s*")
_REPLACE = re.compile(r"\s*>{5,9} ?REPLACE\s*")


@dataclass(frozen=True)
class Listing:
    """The content of a fence."""

    path: str
    language: str
    text: str


@dataclass(frozen=True)
class Deletion:
    path: str


Block = Edit | Listing | Deletion


def answer_lines(reply: str) -> list[str]:
    """Returns the lines of the reply without its thinking.

    Some chat templates open the thinking tag themselves, so a reply may hold only the closing tag.
    """
    text = reply.encode(errors="replace").decode().replace("\r\n", "\n").replace("\r", "\n")
    kept: list[str] = []
    start, thinking = 0, False
    for tag in _THINKING.finditer(text):
        if tag[1]:
            if not thinking:
                kept.append(text[start : tag.start()])
            thinking = True
        elif thinking or (start == 0 and _stands_apart(text, tag)):
            start, thinking = tag.end(), False
    return "".join([*kept, "" if thinking else text[start:]]).split("\n")


def read_blocks(lines: list[str]) -> Iterator[Block]:
    """Yields each block with the path from the FILE line before it. Several edits may share one FILE line."""
    rest = deque(lines)
    path, in_wrapper = "", False
    while rest:
        line = rest.popleft()
        if named := _FILE.fullmatch(line):
            path = named[1].strip(" \t*`")
        elif named := _DELETE.fullmatch(line):
            yield Deletion(named[1].strip(" \t*`"))
        elif _SEARCH.fullmatch(line):
            yield Edit(path, _until(rest, _DIVIDER, "======="), _until(rest, _REPLACE, ">>>>>>> REPLACE"))
        elif fence := _FENCE.fullmatch(line):
            if in_wrapper and not fence[3].strip():
                in_wrapper = False
            elif _wraps_blocks(rest):
                in_wrapper = True
            elif fence[3].strip() or any(map(str.strip, rest)):  # A bare last fence opens nothing.
                yield _listing(rest, fence, path)
                path = ""


def _stands_apart(text: str, tag: re.Match[str]) -> bool:
    before, after = text[tag.start() - 1 : tag.start()], text[tag.end() : tag.end() + 1]
    return before in ("", "\n") or after in ("", "\n")


def _wraps_blocks(rest: deque[str]) -> bool:
    """Models often put a fence around their edits, sometimes with a file name first."""
    for line in islice(filter(str.strip, rest), 2):
        if _SEARCH.fullmatch(line) or line.startswith(("FILE:", "DELETE:", "IDEA:")):
            return True
        if _FENCE.fullmatch(line):
            break
    return False


def _listing(rest: deque[str], fence: re.Match[str], path: str) -> Listing:
    indent, ticks, language = fence.groups()
    closing = re.compile(rf"\s{{0,{len(indent)}}}`{{{len(ticks)},}}\s*")
    text = "\n".join([*_until(rest, closing, "closing fence"), ""])
    return Listing(path, language.strip().lower(), textwrap.dedent(text) if indent else text)


def _until(rest: deque[str], end: re.Pattern[str], name: str) -> list[str]:
    taken: list[str] = []
    while rest:
        line = rest.popleft()
        if end.fullmatch(line):
            return taken
        if _SEARCH.fullmatch(line):
            raise BadProposal("edit_malformed", f"A SEARCH marker comes before the last block's {name} line.")
        taken.append(line)
    raise BadProposal("truncated", f"The reply ends inside a block, before its {name} line.")
