"""Deleting the blobs in memory/ that nothing needs any more. The journal itself is never shortened."""

import re
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import orjson

from nightloop.engine.state.history import History
from nightloop.errors import BusyError, NightloopError
from nightloop.night.telling.activity import has_finished
from nightloop.store.blobs import Blobs
from nightloop.store.locks import holder
from nightloop.store.outside import Drafts, Submissions
from nightloop.store.workspace import Workspace

_HASH = re.compile(r"[0-9a-f]{64}")
# The journal's leaders, open confirmations, those that a run has taken, and finalists that await a review.
_KINDS_WITH_BLOBS = ("leader", "parked", "taken", "unreviewed")


@dataclass
class Trimming:
    workspace: Workspace
    written_before: float
    dry_run: bool
    files: int = 0
    freed_bytes: int = 0
    left_alone: list[str] = field(default_factory=list)

    def trim_journal(self, problem: str) -> None:
        history = History(self.workspace, problem)
        if not history.journal.path.exists():
            return
        with history.journal.open() as journal:
            runs = self.workspace.run_folders(problem)
            # A run stores its blobs before the entry that names them.
            if any(holder(run.lock) for run in runs):
                raise BusyError("a run is at work.")
            entries = [journal.index.all(kind) for kind in _KINDS_WITH_BLOBS]
            near_misses = (journal.index.get("memory") or {}).get("near_misses")
            needed = _hashes_in(orjson.dumps([entries, near_misses]))
            for run in runs:
                if not has_finished(run):
                    needed |= _hashes_in(run.ledger.read_bytes())
            self._keep_only(history.blobs, needed)

    def trim_outside(self, problem: str) -> None:
        drafts, submissions = Drafts(self.workspace, problem), Submissions(self.workspace, problem)
        if not drafts.blobs.folder.exists():
            return
        with drafts.locked(), submissions.locked():
            needed = {digest for each in submissions.all() for digest in (each.solver, each.parent)}
            if draft := drafts.get():
                needed |= {draft.parent, draft.files}
            self._keep_only(drafts.blobs, needed)

    def _keep_only(self, blobs: Blobs, needed: set[str]) -> None:
        if blobs.folder.is_symlink():
            return  # Something else may keep its files there too.
        stored = [path for path in blobs.folder.glob("*") if _HASH.fullmatch(path.stem)]
        old = [path for path in stored if path.stem not in needed and self._is_old(path)]
        listed = _listed_in(set(stored) - set(old))
        # Listings go first, so that a crash never leaves a solver with some of its files.
        for path in sorted(old, key=lambda path: path.suffix, reverse=True):
            if path.name not in listed:
                self.files += 1
                self.freed_bytes += path.lstat().st_size
                if not self.dry_run:
                    path.unlink()

    def _is_old(self, path: Path) -> bool:
        return path.lstat().st_mtime < self.written_before


def trim(workspace: Workspace, days: float, *, dry_run: bool) -> Trimming:
    """Where it cannot be told what is needed, everything stays."""
    trimming = Trimming(workspace, time.time() - days * 86400, dry_run)
    for folder in sorted(workspace.memory("any").parent.glob("[!.]*")):
        for step in (trimming.trim_journal, trimming.trim_outside):
            try:
                step(folder.name)
            except (NightloopError, OSError) as error:
                trimming.left_alone.append(f"{folder.name}: {workspace.portable(str(error))}")
    return trimming


def _listed_in(paths: Iterable[Path]) -> set[str]:
    """The files of the solvers that have several."""
    return {digest for path in paths if path.suffix == ".files" for digest in _hashes_in(path.read_bytes())}


def _hashes_in(data: bytes) -> set[str]:
    return set(_HASH.findall(data.decode(errors="replace")))
