"""The folders, in a host's cache, from which its cells read large repositories."""

import os
import shutil
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from nightloop.config.cache import cache_folder
from nightloop.errors import MachineError

IN_SANDBOX = "mounted"
"""Where a cell finds the folder, in its scratch folder."""
_KEEP_UNUSED_SECONDS = 7 * 86400
_BATCH_BYTES = 8_000_000
_FILE_TIME = 1e9
"""A cell's other files have this time. With a later one, make would build again inside the clock."""


@dataclass(frozen=True)
class Piece:
    """A part of a file, on its way to another host."""

    path: str
    is_executable: bool
    data: bytes = field(repr=False)


def folder_of(name: str) -> Path:
    return cache_folder("repositories") / name


def is_there(name: str) -> bool:
    """Asking counts as a use, which keeps the folder from being removed."""
    with suppress(FileNotFoundError):
        os.utime(folder_of(name))
        return True
    return False


def ensure(name: str, write: Callable[[Path], None]) -> Path:
    """Return the folder. If it is missing, `write` fills a draft, which then takes its name."""
    if not is_there(name):
        draft = new_draft()
        try:
            write(folder_of(draft))
            finish(draft, name)
        except OSError as error:
            raise MachineError(
                f"cannot write the repository's files to {folder_of(name)}: {error}"
            ) from error
        finally:
            discard(draft)
    return folder_of(name)


def batches(name: str) -> Iterator[list[Piece]]:
    """Read the folder a few megabytes at a time."""
    folder, batch, size = folder_of(name), list[Piece](), 0
    for path in filter(Path.is_file, sorted(folder.rglob("*"))):
        status, relative = path.stat(), path.relative_to(folder).as_posix()
        with path.open("rb") as file:
            for _ in range(status.st_size // _BATCH_BYTES + 1):
                batch.append(Piece(relative, bool(status.st_mode & 0o100), file.read(_BATCH_BYTES)))
                size += len(batch[-1].data)
                if size >= _BATCH_BYTES:
                    yield batch
                    batch, size = [], 0
    yield batch


def new_draft() -> str:
    return f"draft-{uuid.uuid4().hex}"


def append(draft: str, pieces: Iterable[Piece]) -> None:
    folder = folder_of(draft)
    for piece in pieces:
        path = folder / piece.path
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            file.write(piece.data)
        path.chmod(0o700 if piece.is_executable else 0o600)


def finish(draft: str, name: str) -> None:
    """A cell runs as another user, so anyone may read the files. The cache around them stays private."""
    folder = folder_of(draft)
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o555 if path.stat().st_mode & 0o100 else 0o444)
        if path.is_file():
            os.utime(path, (_FILE_TIME, _FILE_TIME))
    os.sync()  # After a power cut, a folder with its name must be whole.
    try:
        folder.rename(folder_of(name))
    except OSError:
        if not is_there(name):  # If it is, another process was quicker.
            raise
    _remove_unused(folder.parent)


def discard(draft: str) -> None:
    shutil.rmtree(folder_of(draft), ignore_errors=True)


def _remove_unused(parent: Path) -> None:
    for folder in list(parent.iterdir()):
        with suppress(FileNotFoundError):  # another process is at it too
            if folder.stat().st_mtime < time.time() - _KEEP_UNUSED_SECONDS:
                discard(folder.rename(parent / new_draft()).name)
