"""Deleting old runs that nothing needs. Night records stay: they are small, and rotations count them."""

import re
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from nightloop.errors import BusyError, DamagedError
from nightloop.night.record import read_nights
from nightloop.night.telling.activity import has_finished
from nightloop.store.best.champions import Champions
from nightloop.store.formats import NewerFormatError
from nightloop.store.locks import hold, holder
from nightloop.store.workspace import RunFolder, Workspace

_DOOMED = ".pruned-"
# A study's folder can be anywhere, so only their ids tell the runs that its paper and notebook read.
_OF_A_STUDY = re.compile(r".*-[0-9a-f]{6}-(start|h\d+)")


@dataclass(frozen=True)
class Ruling:
    folder: RunFolder
    kept_because: str | None
    bytes: int = 0


def rulings(workspace: Workspace, days: float) -> Iterator[Ruling]:
    written_before = time.time() - days * 86400
    open_nights = (night for night in read_nights(workspace)[0] if not night.finished)
    in_open_night = {slot.run_id for night in open_nights for slot in night.plan.slots}
    folders = workspace.run_folders()
    cited = {problem: _cited_runs(workspace, problem) for problem in {folder.problem for folder in folders}}
    for folder in folders:
        if folder.ledger.stat().st_mtime >= written_before:
            yield Ruling(folder, "recent")
        elif folder.run_id in in_open_night:
            yield Ruling(folder, "part of an unfinished night")
        else:
            need = _need(workspace, folder, cited[folder.problem])
            yield Ruling(folder, need, 0 if need else _size(folder.path))


def remove(folder: RunFolder) -> bool:
    """Delete a run, or return False if it turns out to be in use.

    The folder is renamed first, so that a crash leaves the whole run or nothing.
    """
    doomed = folder.path.parent.with_name(_DOOMED + uuid.uuid4().hex)
    try:
        with hold(folder.lock, folder.run_id, wait_seconds=0):
            folder.path.rename(doomed)
    except BusyError:
        return False
    shutil.rmtree(doomed)
    with suppress(OSError):  # it may hold another problem's run
        folder.path.parent.rmdir()
    return True


def sweep(workspace: Workspace) -> None:
    """Finish the work of a prune that was killed."""
    for doomed in workspace.runs().glob(_DOOMED + "*"):
        shutil.rmtree(doomed, ignore_errors=True)


def _need(workspace: Workspace, folder: RunFolder, cited: set[str] | None) -> str | None:
    real = folder.path.resolve()
    protected = (workspace.best, workspace.memory(folder.problem).parent)
    if real != workspace.runs().resolve() / folder.run_id / folder.problem:
        return "a link to somewhere else"
    if any(real.is_relative_to(each.resolve()) for each in protected):
        return "inside best/ or memory/"
    if holder(folder.lock):
        return "at work"
    if not has_finished(folder):
        return "can be resumed"
    if _OF_A_STUDY.fullmatch(folder.run_id):
        return "part of a study"
    if cited is None:
        return "its problem's champions cannot be read"
    return "behind a champion" if folder.run_id in cited else None


def _cited_runs(workspace: Workspace, problem: str) -> set[str] | None:
    """The runs behind every past and present champion, since a rollback can restore any of them.

    Return None if the champions cannot be read.
    """
    champions = Champions(workspace, problem)
    try:
        return {champions.archived(each).provenance.run_id or "" for each in champions.history()}
    except (DamagedError, NewerFormatError):
        return None


def _size(folder: Path) -> int:
    return sum(path.lstat().st_size for path in folder.rglob("*") if not path.is_dir())
