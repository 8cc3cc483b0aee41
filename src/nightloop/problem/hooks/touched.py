"""Noting which files a problem's code reads and writes, through Python's audit events."""

import contextlib
import os
import stat
import sys
from typing import Any, NamedTuple

_UNSEEN_WRITERS = {"subprocess.Popen", "os.system", "os.fork", "os.posix_spawn", "sqlite3.connect"}
_NOT_DATA = ("/proc/", "/sys/", "/dev/")


class Stamp(NamedTuple):
    """It differs after any change to a file."""

    changed_ns: int
    modified_ns: int
    size: int
    inode: int


def stamp_of(path: str) -> Stamp | None:
    """Return None unless there is a regular file at the path."""
    with contextlib.suppress(OSError, ValueError):
        found = os.stat(path)  # noqa: PTH116 - this runs for every file, around every call
        if stat.S_ISREG(found.st_mode):
            return Stamp(found.st_ctime_ns, found.st_mtime_ns, found.st_size, found.st_ino)
    return None


class Touched:
    """What one call did with files."""

    def __init__(self) -> None:
        self.read: set[tuple[str, Stamp]] = set()
        self.written: set[str] = set()
        self.may_write_unseen = False
        """Whether it started a program or opened a database, whose writing we cannot see."""


class Auditor:
    def __init__(self) -> None:
        self._touched = Touched()
        sys.addaudithook(self._note)

    def take(self) -> Touched:
        touched, self._touched = self._touched, Touched()
        return touched

    def _note(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _UNSEEN_WRITERS:
            self._touched.may_write_unseen = True
        elif event == "os.rename":
            self._touched.written.update(filter(None, map(_absolute, arguments[:2])))
        elif event == "open" and (path := _absolute(arguments[0])) and not path.startswith(_NOT_DATA):
            if arguments[2] & (os.O_WRONLY | os.O_RDWR):
                self._touched.written.add(path)
            elif stamp := stamp_of(path):
                self._touched.read.add((path, stamp))


def _absolute(path: Any) -> str | None:
    with contextlib.suppress(TypeError, OSError):  # It is a descriptor, or the working folder has gone.
        return os.path.abspath(os.fsdecode(path))  # noqa: PTH100 - links are not to be followed
    return None
