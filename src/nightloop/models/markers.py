"""The lines that mark files and edits in a model's reply, and where a fenced file ends."""

import re
from collections.abc import Iterable
from itertools import islice
from pathlib import PurePosixPath

FENCE = re.compile(r"(\s*)(`{3,}|~{3,}(?=\s*[A-Za-z]|\s*$))([^`]*)")
FILE = re.compile(r"[\s#*`]*FILE:(.+)")
DELETE = re.compile(r"[\s#*`]*DELETE:(.+)")
SEARCH = re.compile(r"[\s*]*(?:<{3,} *(?i:SEARCH|ORIGINAL)|-{5,} *SEARCH)[\s*:>]*")
DIVIDER = re.compile(r"\s*={3,}\s*")
REPLACE = re.compile(r"[\s*]*(?:>{4,} *(?i:REPLACE|UPDATED)|(?:>>>|\+{5,}) *REPLACE|>{5,9}(?!>))[\s*:<]*")

_QUOTED = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_LIKE_PYTHON = re.compile(
    rf"""#[^\n]*|("{{3}}|'{{3}})(?:\\.|[^\\])*?(?:\1|(?P<open>\Z))|{_QUOTED}""", re.DOTALL
)
_LIKE_C = re.compile(
    rf"""//[^\n]*|(?:/\*(?:(?!\*/).)*|R"\((?:(?!\)").)*)(?:\*/|\)"|(?P<open>\Z))|{_QUOTED}""", re.DOTALL
)
_SYNTAXES = {
    **dict.fromkeys(("py", "pyi", "pyx", "python", "python3", "toml"), _LIKE_PYTHON),
    **dict.fromkeys(("c", "h", "cc", "cpp", "hpp", "cu"), _LIKE_C),
}
_MOST_INNER_FENCES = 100


def opening_fence(line: str, file_named: bool) -> re.Match[str] | None:
    """A bare row of tildes opens a fence only for a named file, since prose uses it as a rule."""
    fence = FENCE.fullmatch(line)
    return fence if fence and (file_named or "`" in fence[2] or fence[3].strip()) else None


def is_wrapper(following: Iterable[str], file_named: bool) -> bool:
    """Tells whether a fence is only put around tool calls or edits, and so is not a file."""
    first = list(islice(filter(str.strip, following), 2))
    if first and not file_named and first[0].lstrip().startswith("TOOL:"):
        return True
    for line in first:
        if SEARCH.fullmatch(line) or line.startswith(("FILE:", "DELETE:", "IDEA:")):
            return True
        if FENCE.fullmatch(line):
            break
    return False


def fence_end(fence: re.Match[str], following: Iterable[str], path: str = "") -> int | None:
    """Returns how many lines the fence holds, or None if it is never closed.

    Models seldom lengthen the outer fence, so this passes over an inner one that names a language, or that
    lies in a string or a comment.
    """
    syntax, depth = _syntax(fence, path), 0
    lines: list[str] = []
    passed: list[int] = []
    for line in following:
        if inner := rival_fence(fence, line):
            if inner[3].strip():
                depth += 1
            elif depth:
                depth -= 1
            elif syntax and len(passed) < _MOST_INNER_FENCES and _is_unfinished(syntax, lines):
                passed.append(len(lines))
            else:
                return len(lines)
        lines.append(line)
    return passed[-1] if passed else None


def rival_fence(fence: re.Match[str], line: str) -> re.Match[str] | None:
    """Matches a fence that is long enough, and far enough to the left, to close this one."""
    other = FENCE.fullmatch(line)
    return other if other and other[2].startswith(fence[2]) and len(other[1]) <= len(fence[1]) else None


def has_certain_end(fence: re.Match[str], path: str) -> bool:
    """Tells whether `fence_end` knows the file's language well enough to find a bare inner fence."""
    return _syntax(fence, path) is not None


def _syntax(fence: re.Match[str], path: str) -> re.Pattern[str] | None:
    return _SYNTAXES.get(
        (PurePosixPath(path).suffix[1:] or fence[3].strip() or ("" if path else "py")).lower()
    )


def _is_unfinished(syntax: re.Pattern[str], lines: list[str]) -> bool:
    return any(token["open"] is not None for token in syntax.finditer("\n".join([*lines, ""])))
