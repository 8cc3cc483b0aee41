"""Running an author's command in the draft's folder, and reporting which files it changed."""

from __future__ import annotations

import base64
import hashlib
import os
import runpy
import select
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from . import SCRIPT, read_order

KEPT_AT_EACH_END = 100_000
MAX_LOGGED_BYTES = 4_000_000
MAX_SENT_BYTES = 4_000_000
MAX_SENT_FILES = 1000


def solve(instance: dict[str, Any], seconds: float, seed: int) -> dict[str, Any]:
    order = read_order()
    deadline = time.monotonic() + order["seconds"]
    _store(instance)
    folder = _built_tree() if order["is_tree"] else Path.cwd()
    _lay_out_draft(folder, order)
    before = _fingerprints(folder)
    status, output = _run(order["command"], folder, deadline)
    return {"status": status, "output": _encoded(output), **_changes(folder, before, set(order["draft"]))}


def _store(instances: dict[str, Any]) -> None:
    (SCRIPT / "instances").mkdir()
    for number in sorted(instances, key=int):
        data = instances.pop(number)
        if len(data) < shutil.disk_usage(SCRIPT).free / 2:  # the command needs room too
            (SCRIPT / "instances" / number).write_bytes(data.encode() if isinstance(data, str) else data)


def _built_tree() -> Path:
    """Lay a repository or a program out around what its build made. If that failed, the tree is bare."""
    runpy.run_path("solver.py")["lay_out"]()
    return Path(os.environ["LOOP_CACHE"], "tree")


def _lay_out_draft(folder: Path, order: dict[str, Any]) -> None:
    """Leave alone the files that are already right, because numba and make go by a file's time."""
    for name in order["absent"]:
        (folder / name).unlink(missing_ok=True)
    for name, encoded in order["draft"].items():
        path, data = folder / name, base64.b64decode(encoded)
        try:
            if not path.is_file() or path.read_bytes() != data:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(data)
                path.chmod(0o755)
        except OSError as error:
            print(f"{name} could not be written: {error.strerror}")


def _run(command: str, folder: Path, deadline: float) -> tuple[int | None, bytes]:
    """Return the exit status, which is None if the time ran out, and the output."""
    libraries = [str(folder), str(SCRIPT / "library"), os.environ.get("PYTHONPATH", "")]
    variables = {
        **os.environ,
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)]),
        "PYTHONPATH": os.pathsep.join(filter(None, libraries)),
        "PYTHONNOUSERSITE": "1",
    }
    (SCRIPT / "command").write_text(command, encoding="utf-8")  # an argument's length is limited
    reading_end, writing_end = os.pipe()
    process = subprocess.Popen(
        [shutil.which("bash") or "sh", SCRIPT / "command"],
        cwd=folder,
        env=variables,
        stdout=writing_end,
        stderr=writing_end,
    )
    output = _Output()
    while process.poll() is None and time.monotonic() < deadline:
        output.read(reading_end, 0.02)
    status = process.poll()
    # End whatever it left running. The harness made us the leader of our own process group.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.killpg(os.getpid(), signal.SIGTERM)
    output.read(reading_end, 0)
    return status, output.both_ends().replace(bytes(SCRIPT / "command"), b"sh")


class _Output:
    def __init__(self) -> None:
        self._head = self._tail = b""
        self._size = 0

    def read(self, pipe: int, timeout: float) -> None:
        if not select.select([pipe], [], [], timeout)[0]:
            return
        data = os.read(pipe, 2**20)
        self._size += len(data)
        if self._size < MAX_LOGGED_BYTES:  # the log survives if the command gets the whole sandbox killed
            sys.stderr.buffer.write(data)
        room = KEPT_AT_EACH_END - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[room:])[-KEPT_AT_EACH_END:]

    def both_ends(self) -> bytes:
        is_whole = self._size == len(self._head) + len(self._tail)
        return self._head + (b"" if is_whole else b" [cut] ") + self._tail


def _fingerprints(folder: Path) -> dict[str, str | None]:
    """Hash every file. A link, a device, or a file that is huge or unreadable, has no hash."""
    found: dict[str, str | None] = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not _is_built(Path(parent, name))]
        linked_folders = [name for name in folders if Path(parent, name).is_symlink()]
        for path in (Path(parent, name) for name in names + linked_folders):
            is_plain = os.access(path, os.R_OK) and path.is_file() and not path.is_symlink()
            can_be_sent = is_plain and path.stat().st_size <= MAX_SENT_BYTES
            digest = hashlib.sha256(path.read_bytes()).hexdigest() if can_be_sent else None
            found[path.relative_to(folder).as_posix()] = digest
    return found


def _is_built(folder: Path) -> bool:
    """Cargo and CMake fill a folder with small text files, which are no part of the draft."""
    marks = ("CACHEDIR.TAG", "CMakeCache.txt")
    return folder.name == "__pycache__" or any(os.access(folder / mark, os.F_OK) for mark in marks)


def _changes(folder: Path, before: dict[str, str | None], draft: set[str]) -> dict[str, Any]:
    after = _fingerprints(folder)
    changed = [name for name in after if name not in before or before[name] != after[name]]
    sizes = {name: (folder / name).lstat().st_size for name in changed}
    # The draft's own files and the small ones go first, so that litter cannot crowd them out.
    changed.sort(key=lambda name: (name not in draft, sizes[name], name))
    written, left_out, room = {}, {}, MAX_SENT_BYTES
    for name in changed[:MAX_SENT_FILES]:
        printable = name.encode(errors="replace").decode()
        if name in before and name not in draft:
            left_out[printable] = "fixed"
        elif sizes[name] > room:
            left_out[printable] = "large"
        elif after[name] is None:
            left_out[printable] = "special"
        else:
            room -= sizes[name]
            written[printable] = _encoded((folder / name).read_bytes())
    return {"written": written, "deleted": sorted(draft & before.keys() - after.keys()), "left_out": left_out}


def _encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()
