"""Making sure that a run's hooks use the same files from its start to its end."""

import hashlib
import os
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from nightloop.errors import ProblemError
from nightloop.problem.hooks.touched import Stamp, Touched, stamp_of

_CLOCK_TICK_NS = 20_000_000  # A file's times come from a coarser clock than ours.


class Watch:
    """It is asked before and after every call, so no value computed from an edited file is ever recorded.

    The folder's files are held to their hashes. Any other file that a hook reads is held to the state in
    which it was first read. Files that the hooks write themselves, such as caches and logs, are left out.
    """

    def __init__(self, folder: Path, hashes: Mapping[str, str], is_rule: Callable[[str], bool]) -> None:
        self._folder = Path(os.path.abspath(folder))  # noqa: PTH100 - as the hooks' process names it
        self._is_rule = is_rule
        self._hashes = {str(self._folder / name): digest for name, digest in hashes.items()}
        self._stamps: dict[str, Stamp] = {}
        self._elsewhere: dict[str, Stamp] = {}
        self._own: set[str] = set()
        self._maybe_own: set[str] = set()
        """Files that were new when a hook first read them. A native library writes without our seeing it."""
        self._called_ns = 0

    def before_call(self) -> None:
        self._check_folder(new_files_are_own=False)
        # A file that has changed between two calls was written by someone else.
        self._maybe_own = {
            path for path in self._maybe_own if stamp_of(path) in (None, self._elsewhere[path])
        }
        self._called_ns = time.time_ns() - _CLOCK_TICK_NS

    def after_call(self, touched: Touched) -> None:
        self._own |= touched.written
        before = dict(self._stamps)
        self._check_folder(new_files_are_own=touched.may_write_unseen)
        for path, stamp in touched.read:
            if path in self._own or "__pycache__" in path:
                continue
            if path in self._hashes:
                if stamp not in (before.get(path), self._stamps[path]):  # It was edited and put back.
                    raise self._changed(path)
            elif path in self._elsewhere:
                if stamp[1:] == self._elsewhere[path][1:]:
                    self._elsewhere[path] = stamp
                elif path in self._maybe_own:
                    self._own.add(path)
                else:
                    raise self._changed(path)
            elif touched.may_write_unseen and stamp.changed_ns >= self._called_ns:
                self._own.add(path)  # A program that the hook started has just written it.
            else:
                self._elsewhere[path] = stamp
                if stamp.changed_ns >= self._called_ns:
                    self._maybe_own.add(path)

    def _check_folder(self, new_files_are_own: bool) -> None:
        for path in sorted({*self._hashes, *self._rules_files()} - self._own):
            stamp = stamp_of(path)
            if path not in self._hashes:
                if new_files_are_own:
                    self._own.add(path)
                elif stamp:
                    raise self._changed(path, "was added")
            elif stamp is None:
                raise self._changed(path, "was removed")
            elif stamp != self._stamps.get(path):
                if hash_of_file(Path(path)) != self._hashes[path]:
                    raise self._changed(path)
                self._stamps[path] = stamp

    def _rules_files(self) -> Iterator[str]:
        prefix = f"{self._folder}/"
        for parent, folders, names in os.walk(self._folder):
            folders[:] = [name for name in folders if not is_ignored(name)]
            paths = (f"{parent}/{name}" for name in names if not is_ignored(name))
            yield from (path for path in paths if self._is_rule(path.removeprefix(prefix)))

    def _changed(self, path: str, how: str = "changed") -> ProblemError:
        name = path.removeprefix(f"{self._folder}/")
        return ProblemError(
            f"The file {name} of the problem {self._folder.name} {how} during the run. "
            "Undo that and resume the run, or start a new one."
        )


def is_ignored(name: str) -> bool:
    """Whether a file or folder with this name is no part of the problem."""
    return name.startswith((".", "__pycache__"))


def hash_of_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
