"""Writing files so that a crash leaves the old content or the new, never a mixture."""

import ctypes
import os
import shutil
import sys
import uuid
from collections.abc import Mapping
from pathlib import Path


def write_atomically(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)


def write_tree(folder: Path, files: Mapping[str, bytes]) -> None:
    for relative, data in files.items():
        write_atomically(folder / relative, data)


def read_tree(folder: Path) -> dict[str, bytes]:
    """Read every file below `folder`, except those that Python and file managers leave behind."""
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file())
    kept = (path for path in paths if not {"__pycache__", ".DS_Store"} & set(path.relative_to(folder).parts))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in kept}


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def replace_folder(folder: Path, draft: Path) -> None:
    """Put `draft` in the place of `folder`: in one step where the file system can swap two names.

    Elsewhere `folder` is absent for a moment, and `surviving_folder` finds it after a crash.
    """
    aside = _aside(folder)
    if not folder.exists():
        draft.rename(folder)
    elif not _swap(folder, draft):
        shutil.rmtree(aside, ignore_errors=True)
        folder.rename(aside)
        draft.rename(folder)
    sync_folder(folder.parent)
    for leftover in (draft, aside):
        shutil.rmtree(leftover, ignore_errors=True)


def surviving_folder(folder: Path) -> Path:
    return _aside(folder) if not folder.exists() and _aside(folder).exists() else folder


def _aside(folder: Path) -> Path:
    return folder.with_name(f".{folder.name}.old")


def _swap(first: Path, second: Path) -> bool:
    libc = ctypes.CDLL(None)
    current_folder, exchange = -100, 2
    if sys.platform == "darwin":
        return bool(libc.renamex_np(bytes(first), bytes(second), exchange) == 0)
    rename = getattr(libc, "renameat2", None)
    return bool(rename and rename(current_folder, bytes(first), current_folder, bytes(second), exchange) == 0)
