"""Applies one SEARCH/REPLACE block, and keeps changes inside EVOLVE-BLOCK markers."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from nightloop.search.proposal import BadProposal
from nightloop.search.quoting import clip, one_line

_MARKER = re.compile(r"\W*EVOLVE-BLOCK-(START|END)\b")


@dataclass(frozen=True)
class Edit:
    path: str
    search: Sequence[str]
    replace: Sequence[str]


def apply_edit(text: str, edit: Edit) -> str:
    """Replaces the one place that matches. Looser comparisons are tried only if stricter ones find none."""
    wanted, replacement = _without_blank_ends(edit.search), _without_blank_ends(edit.replace)
    if not wanted:
        if text.strip():
            raise BadProposal("edit_malformed", f"A SEARCH part for {edit.path} is empty. Quote some lines.")
        return "\n".join([*replacement, ""])
    lines = text.split("\n")
    comparisons: list[Callable[[str], str]] = [str.rstrip, _without_spaces]
    if edit.path.endswith(".py"):
        comparisons.append(_without_comment)
    for key in comparisons:
        if rows := _find(lines, wanted, key, edit):
            quoted = [line for line in wanted if key(line)]
            indents = {_indent(line): _indent(lines[row]) for line, row in zip(quoted, rows, strict=True)}
            lines[rows[0] : rows[-1] + 1] = _reindented(replacement, quoted[0], indents)
            return "\n".join(lines)
    return _replace_fragment(text, "\n".join(wanted).strip(), "\n".join(replacement).strip(), edit)


def check_frozen_text(path: str, before: str, after: str) -> None:
    """Where a file has EVOLVE-BLOCK markers, they and everything outside them must stay."""
    if not any(_MARKER.match(line) for line in before.split("\n")):
        return
    for old, new in zip_longest(_frozen_lines(before), _frozen_lines(after), fillvalue=""):
        if old != new:
            raise BadProposal(
                "outside_block",
                f"{path} may change only between EVOLVE-BLOCK-START and EVOLVE-BLOCK-END. Outside them, "
                f"{one_line(old, 120)!r} became {one_line(new, 120)!r}.",
            )


def _frozen_lines(text: str) -> list[str]:
    frozen, inside = [], False
    for line in re.split(r"[\r\n]", text):
        marker = _MARKER.match(line)
        if marker or (line.strip() and not inside):
            frozen.append(line.rstrip())
        if marker:
            inside = marker[1] == "START"
    return frozen


def _find(lines: Sequence[str], wanted: Sequence[str], key: Callable[[str], str], edit: Edit) -> list[int]:
    """Returns the rows that match `wanted`. Lines that `key` makes empty are skipped on both sides."""
    needle = [text for text in map(key, wanted) if text]
    keys = {row: text for row, text in enumerate(map(key, lines)) if text}
    haystack, pattern = "\n".join(["", *keys.values(), ""]), "\n".join(["", *needle, ""])
    if not needle or (position := haystack.find(pattern)) < 0:
        return []
    if haystack.find(pattern, position + 1) >= 0:
        raise _ambiguous(edit)
    first = haystack.count("\n", 0, position)
    return list(keys)[first : first + len(needle)]


def _replace_fragment(text: str, fragment: str, replacement: str, edit: Edit) -> str:
    """Replaces part of a line, but never part of a name or a number."""
    start = text.find(fragment)
    end = start + len(fragment)
    if start >= 0 and text.find(fragment, start + 1) >= 0:
        raise _ambiguous(edit)
    if start < 0 or _splits_word(text, start) or _splits_word(text, end):
        raise BadProposal(
            "edit_not_found",
            f"This SEARCH text is not in {edit.path}. Copy the lines exactly:\n{_excerpt(edit)}",
        )
    return text[:start] + replacement + text[end:]


def _splits_word(text: str, position: int) -> bool:
    return position > 0 and bool(re.fullmatch(r"[\w.]{2}", text[position - 1 : position + 1]))


def _ambiguous(edit: Edit) -> BadProposal:
    return BadProposal(
        "edit_ambiguous",
        f"This SEARCH text matches more than one place in {edit.path}. Quote more lines:\n{_excerpt(edit)}",
    )


def _excerpt(edit: Edit) -> str:
    return clip("\n".join(edit.search), 600)


def _reindented(replacement: list[str], first_quoted: str, indents: dict[str, str]) -> list[str]:
    """If the model indented its SEARCH part wrongly, this corrects the replacement in the same way.

    `indents` maps each indentation in the SEARCH part to the one that the file has there.
    """
    quoted = _indent(first_quoted)
    actual = indents[quoted]
    already_right = bool(replacement) and quoted != actual == _indent(replacement[0])
    if already_right or all(written == real for written, real in indents.items()):
        return replacement

    def moved(line: str) -> str:
        own = _indent(line)
        if own in indents:
            return indents[own] + line.lstrip()
        if own.startswith(quoted):
            return actual + line.removeprefix(quoted)
        return actual[: max(0, len(actual) + len(own) - len(quoted))] + line.lstrip()

    return [moved(line) if line.strip() else "" for line in replacement]


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _without_spaces(line: str) -> str:
    return "".join(line.split())


def _without_comment(line: str) -> str:
    return _without_spaces(re.sub(r"(^|\s)#.*", "", line))


def _without_blank_ends(lines: Sequence[str]) -> list[str]:
    filled = [row for row, line in enumerate(lines) if line.strip()]
    return list(lines[filled[0] : filled[-1] + 1]) if filled else []
