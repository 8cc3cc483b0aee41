"""Deciding which of the files that come back from a shell command go into the draft."""

import re
from collections.abc import Collection, Mapping

from nightloop.problem.solver import Solver

MAX_FILE_KB = 256
MAX_ADDED_KB = 1000
MAX_ADDED_FILES = 50
TOO_LARGE = f"over {MAX_FILE_KB} KB"

_PLAIN_NAME = re.compile(r"(?!__pycache__$)\w[\w.+=,@-]*(?<!\.)", re.ASCII)
_MAX_PATH_LENGTH = 200


def with_changes(
    draft: Solver, parent: Solver, written: Mapping[str, bytes], deleted: Collection[str]
) -> tuple[Solver, dict[str, str]]:
    """Return the new draft, and the reason for each file that was not kept.

    The limits count from the parent, so that a large solver can still be edited.
    """
    files = {path: data for path, data in draft.files.items() if path not in deleted}
    refused = {}
    for path, data in written.items():
        is_known = path in draft.files or path in parent.files
        reason = (
            (None if is_known else _fault_in_name(path))
            or _collision(path, files)
            or _fault_in_contents(data, parent.files.get(path, b""))
            or _lack_of_room(files | {path: data}, parent)
        )
        if reason:
            refused[path] = reason
        else:
            files[path] = data
    return Solver(files), refused


def _fault_in_name(path: str) -> str | None:
    is_plain = len(path) <= _MAX_PATH_LENGTH and all(map(_PLAIN_NAME.fullmatch, path.split("/")))
    return None if is_plain else "a hidden or unusual name"


def _collision(path: str, others: Collection[str]) -> str | None:
    """Some file systems ignore letter case, and none lets a name be both a file and a folder."""
    if path in others:
        return None
    ours = f"{path.casefold()}/"
    folded = (f"{other.casefold()}/" for other in others)
    collides = any(ours.startswith(theirs) or theirs.startswith(ours) for theirs in folded)
    return "its name collides with another file's" if collides else None


def _fault_in_contents(data: bytes, in_parent: bytes) -> str | None:
    if b"\0" in data or data.decode(errors="ignore").encode() != data:
        return "not text"
    return TOO_LARGE if len(data) > len(in_parent) + MAX_FILE_KB * 1000 else None


def _lack_of_room(files: Mapping[str, bytes], parent: Solver) -> str | None:
    if len(files) > len(parent.files) + MAX_ADDED_FILES:
        return f"the draft may add only {MAX_ADDED_FILES} files"
    added = sum(map(len, files.values())) - sum(map(len, parent.files.values()))
    return f"the draft may add only {MAX_ADDED_KB} KB" if added > MAX_ADDED_KB * 1000 else None
