"""Repairing what other copies in the workspace allow. A damaged file is always kept."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from nightloop.commands.integrity.damage import damaged_blobs
from nightloop.commands.integrity.journal_repair import repair_journal
from nightloop.commands.verify import problems_to_check, verify_workspace
from nightloop.engine.setup.soundness import evidence_files
from nightloop.errors import DamagedError
from nightloop.files import write_atomically
from nightloop.problem.solver import sha256
from nightloop.store.best.champions import Champions
from nightloop.store.workspace import Workspace


class RepairResult(BaseModel):
    """What `loop repair --json` prints."""

    ok: bool
    """Whether `loop verify` now finds nothing wrong."""
    repairs: list[str]
    faults: list[str]
    """What is still wrong."""


def repair_workspace(workspace: Workspace, problem: str | None) -> RepairResult:
    repairs = [
        f"{name}: {line}"
        for name in problems_to_check(workspace, problem)
        for line in _repair(workspace, name)
    ]
    faults = verify_workspace(workspace, problem).faults
    return RepairResult(ok=not faults, repairs=repairs, faults=faults)


def _repair(workspace: Workspace, problem: str) -> Iterator[str]:
    yield from _restore_evidence(workspace, problem)
    lost_files = False
    for path in damaged_blobs(workspace, problem):
        if _restore(workspace, problem, path, path.name):
            yield f"Restored {workspace.relative(path)} from a run's copy."
        else:
            _keep_damaged(workspace, problem, path)
            path.unlink()
            lost_files = True
            yield f"No run has a copy of {workspace.relative(path)}, so it was moved to damaged/ beside it."
    yield from repair_journal(workspace, problem, lost_files=lost_files)


def _restore_evidence(workspace: Workspace, problem: str) -> list[str]:
    champions, done = Champions(workspace, problem), []
    with champions.locked(), suppress(DamagedError):  # What cannot be mended is reported afterwards.
        for entry in champions.history():
            with suppress(DamagedError):
                for path, digest in evidence_files(champions.archived(entry)):
                    if not _holds(path, digest) and _restore(workspace, problem, path, digest):
                        done.append(f"Restored {workspace.relative(path)} from a run's copy.")
    return done


def _restore(workspace: Workspace, problem: str, path: Path, digest: str) -> bool:
    for folder in workspace.run_folders(problem):
        for copy in (folder.blobs.folder / digest, folder.path / path.name):
            if _holds(copy, digest):
                _keep_damaged(workspace, problem, path)
                write_atomically(path, copy.read_bytes())
                return True
    return False


def _holds(path: Path, digest: str) -> bool:
    return path.is_file() and sha256(path.read_bytes()) == digest


def _keep_damaged(workspace: Workspace, problem: str, path: Path) -> None:
    if path.is_file():
        data = path.read_bytes()
        write_atomically(workspace.memory(problem) / "damaged" / f"{sha256(data)[:12]}-{path.name}", data)
