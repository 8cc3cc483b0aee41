"""Where packages, images and compile caches are kept between runs."""

import contextlib
import os
import shutil
import tempfile
import time
from pathlib import Path

from nightloop.errors import MachineError

_KEEP_UNUSED_SECONDS = 30 * 86400


def cache_folder(name: str) -> Path:
    """A folder in the user's cache, or in a private temporary folder if that cannot be written."""
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 - never raises
    folder = Path(os.environ.get("NIGHTLOOP_CACHE") or Path(user_cache, "nightloop"), name).absolute()
    if _make_writable(folder):
        return folder
    private = Path(tempfile.gettempdir(), f"nightloop-cache-{os.getuid()}")
    # Another user could have made it first, and put code in it.
    if _make_writable(private) and private.lstat().st_uid == os.getuid() and _make_writable(private / name):
        return private / name
    raise MachineError(f"cannot write to {folder} or {private}; set NIGHTLOOP_CACHE to a writable folder")


def remove_long_unused(parent: Path) -> None:
    """Whoever uses one of its folders must touch it."""
    for folder in parent.iterdir():
        with contextlib.suppress(FileNotFoundError):  # another process has just finished a draft
            if folder.is_dir() and folder.stat().st_mtime < time.time() - _KEEP_UNUSED_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)


def _make_writable(folder: Path) -> bool:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError:
        return False
    return os.access(folder, os.W_OK)
