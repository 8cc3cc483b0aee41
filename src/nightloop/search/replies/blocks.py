"""Splits a model's answer into its fenced files and its SEARCH/REPLACE blocks."""

import re
import textwrap
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from nightloop.models import markers
from nightloop.models.markers import DELETE, DIVIDER, FILE, REPLACE, SEARCH
from nightloop.models.thinking import without_thinking
from nightloop.search.proposal import BadProposal
from nightloop.search.quoting import one_line
from nightloop.search.replies.edits import Edit

_LIKE_A_MARKER = re.compile(r"\s*(?:<{5}|>{5}|(?:SEARCH|<search>)\s*$)")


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
    """Returns the lines of the reply without its thinking."""
    text = reply.encode(errors="replace").decode().replace("\r\n", "\n").replace("\r", "\n")
    return without_thinking(text).split("\n")


def read_blocks(lines: list[str]) -> Iterator[Block]:
    """Yields each block with the path from the FILE line before it. Several edits may share one FILE line."""
    rest = deque(lines)
    path, in_wrapper = "", False
    awaited = ""  # This is the path of a FILE line that no block has followed yet.
    while rest:
        line = rest.popleft()
        if named := FILE.fullmatch(line):
            if awaited != _path(named):
                _check_nothing_is_awaited(awaited)
            path = awaited = _path(named)
        elif named := DELETE.fullmatch(line):
            awaited = "" if awaited == _path(named) else awaited
            yield Deletion(_path(named))
        elif SEARCH.fullmatch(line):
            yield _edit(rest, path)
            awaited = ""
        elif REPLACE.fullmatch(line) or _LIKE_A_MARKER.match(line):
            raise BadProposal(
                "edit_malformed",
                f"The line {one_line(line, 80)!r} is outside any edit. Start each with <<<<<<< SEARCH.",
            )
        elif fence := markers.opening_fence(line, bool(awaited)):
            if in_wrapper and not fence[3].strip():
                in_wrapper = False
            elif markers.is_wrapper(rest, bool(awaited)):
                in_wrapper = True
            elif fence[3].strip() or any(map(str.strip, rest)):  # A bare last fence opens nothing.
                yield _listing(rest, fence, awaited)
                if awaited:
                    path = awaited = ""
    _check_nothing_is_awaited(awaited)


def _path(named: re.Match[str]) -> str:
    return named[1].strip(" \t*`")


def _check_nothing_is_awaited(path: str) -> None:
    if path:
        raise BadProposal(
            "edit_malformed", f"No fenced file or edit follows the FILE line of {one_line(path, 200)}."
        )


def _edit(rest: deque[str], path: str) -> Edit:
    body: list[str] = []
    while rest and not (REPLACE.fullmatch(rest[0]) or SEARCH.fullmatch(rest[0])):
        body.append(rest.popleft())
    dividers = _dividers(body)
    # Models often write a second divider before the REPLACE marker, or in its place.
    ends_with_divider = len(dividers) > 1 and not any(map(str.strip, body[dividers[-1] + 1 :]))
    if ends_with_divider:
        del body[dividers.pop() :]
    elif not rest:
        raise BadProposal("truncated", "The reply ends inside a block, before its >>>>>>> REPLACE line.")
    elif SEARCH.fullmatch(rest[0]):
        raise BadProposal("edit_malformed", "A SEARCH marker comes before the last block's REPLACE line.")
    while rest and REPLACE.fullmatch(rest[0]):
        rest.popleft()
    if not dividers:
        raise BadProposal("edit_malformed", "An edit has no ======= line between its two parts.")
    if dividers[-1] - dividers[0] >= len(dividers):
        raise BadProposal(
            "edit_malformed",
            "An edit has more than one ======= line. If the file itself needs one, give the whole file.",
        )
    return Edit(path, body[: dividers[0]], body[dividers[-1] + 1 :])


def _dividers(body: list[str]) -> list[int]:
    """Returns the rows that may divide an edit. A file can hold such lines too, so the likeliest are kept."""
    rows = [row for row, line in enumerate(body) if DIVIDER.fullmatch(line)]
    rows = [row for row in rows if not (row and _underlines(body[row], body[row - 1]))] or rows
    rows = [row for row in rows if body[row].startswith("=")] or rows
    return [row for row in rows if len(body[row].strip()) == len("=======")] or rows


def _underlines(line: str, above: str) -> bool:
    return len(line.rstrip()) == len(above.rstrip()) and above.replace(" ", "").isalpha()


def _listing(rest: deque[str], fence: re.Match[str], path: str) -> Listing:
    count = markers.fence_end(fence, rest, path)
    if any(map(SEARCH.fullmatch, islice(rest, count))):
        raise BadProposal("edit_malformed", "A SEARCH marker comes before the last block's closing fence.")
    if count is None:
        raise BadProposal("truncated", "The reply ends inside a block, before its closing fence.")
    text = "".join(rest.popleft() + "\n" for _ in range(count))
    rest.popleft()
    if path and not markers.has_certain_end(fence, path) and _may_go_on(rest, fence):
        raise BadProposal(
            "edit_malformed",
            f"It is unclear which fence ends {one_line(path, 200)}. Put the file in a longer fence, "
            f"such as {fence[2]}{fence[2][0]}.",
        )
    return Listing(path, fence[3].strip().lower(), textwrap.dedent(text) if fence[1] else text)


def _may_go_on(rest: deque[str], fence: re.Match[str]) -> bool:
    """Tells whether the fence that seemed to close a file may have opened a block inside it."""
    for row, line in enumerate(rest):
        if FILE.fullmatch(line) or SEARCH.fullmatch(line):
            break
        if other := markers.rival_fence(fence, line):
            return not other[3].strip() and not markers.is_wrapper(islice(rest, row + 1, None), False)
    return False
