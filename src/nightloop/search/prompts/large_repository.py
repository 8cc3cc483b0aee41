"""Choosing what a prompt shows of a repository whose editable files are too long to show in full."""

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from nightloop.search.briefing import Briefing
from nightloop.search.quoting import fenced, one_line

MAX_BYTES_IN_THE_LAB = 40_000
MAX_BYTES = 200_000
_MOST_LINES = 150


def shown_in_full(briefing: Briefing, sizes: Mapping[str, int], first: Iterable[str] = ()) -> list[str]:
    """All the files, if they fit. Otherwise `first`, and those that the brief, a note or a comment names.

    A model with a shell reads the others itself. One without gets as many as fit, the shortest first.
    """
    room = MAX_BYTES_IN_THE_LAB if _has_a_shell(briefing) else MAX_BYTES
    if sum(sizes.values()) <= room:
        return sorted(sizes)
    from_the_user = [briefing.brief, briefing.notes, briefing.problem_notes, briefing.hypothesis]
    told = "\n".join([*from_the_user, *briefing.comments, *first])
    chosen = []
    for path in sorted(sizes, key=lambda path: (path not in told, sizes[path], path)):
        size = sizes[path] + len(path) + 20  # its heading and its fences
        if size <= room and (path in told or not _has_a_shell(briefing)):
            chosen.append(path)
            room -= size
    return sorted(chosen)


def index_of(briefing: Briefing, sizes: Mapping[str, int]) -> str:
    """Name the files that are not shown. If there are many, name their folders."""
    if not sizes:
        return ""
    advice = (
        "Before you edit one, read it with the `shell` tool, for example with `grep -Rn` and `sed -n`."
        if _has_a_shell(briefing)
        else "Leave them as they are."
    )
    depth = max(len(PurePosixPath(path).parts) for path in sizes)
    while len(lines := _lines(sizes, depth)) > _MOST_LINES and depth > 1:
        depth -= 1
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"and {len(lines) - _MOST_LINES} more"]
    index = fenced("\n".join(lines))
    return f"The repository is large, so these editable files are not shown. {advice}\n\n{index}"


def _lines(sizes: Mapping[str, int], depth: int) -> list[str]:
    counts, totals = Counter[str](), Counter[str]()
    for path, size in sorted(sizes.items()):
        parts = PurePosixPath(path).parts
        name = path if len(parts) <= depth else "/".join(parts[:depth]) + "/"
        counts[name] += 1
        totals[name] += size
    lines = []
    for name, count in counts.items():
        files = f"{count} files, " if name.endswith("/") else ""
        lines.append(f"{one_line(name, 240)} ({files}{totals[name]:,} bytes)")
    return lines


def _has_a_shell(briefing: Briefing) -> bool:
    return briefing.lab is not None and "shell" in briefing.lab.tools
