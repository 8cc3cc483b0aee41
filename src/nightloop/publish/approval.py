"""A person's consent to publish, bound to the hashes of exactly what they were shown."""

import time
from pathlib import Path
from typing import Literal

from nightloop.errors import DamagedError, NightloopError
from nightloop.files import write_atomically
from nightloop.publish.publication import Publication, proposal, verified
from nightloop.store.formats import Document
from nightloop.store.workspace import Workspace

__all__ = ["Publication", "Standing", "approve", "approved", "mark_published", "proposal", "standing"]

Standing = Literal["nothing", "awaiting", "approved", "void", "published"]


class Approval(Document):
    problem: str
    digest: str
    approved_at: float
    published_at: float | None = None


def approve(workspace: Workspace, problem: str, digest: str) -> None:
    """`digest` is that of the proposal that the person saw."""
    publication = proposal(workspace, problem)
    if publication.digest != digest:
        raise NightloopError(
            f"{problem} has changed since it was shown, so nothing was approved. Look again."
        )
    verified(workspace, publication)
    earlier = _read(workspace, problem)
    if earlier is None or earlier.digest != digest:
        _write(workspace, Approval(problem=problem, digest=digest, approved_at=time.time()))


def approved(workspace: Workspace, problem: str) -> Publication:
    """The publication, if its approval still stands."""
    publication, approval = proposal(workspace, problem), _read(workspace, problem)
    remedy = f"Run: loop approve --problem {problem}"
    if approval is None:
        raise NightloopError(f"Nobody has approved publishing {problem}. {remedy}")
    if approval.digest != publication.digest:
        raise NightloopError(
            f"The approval of {problem} is void: its evidence, solver, solutions, problem or record claims "
            f"have changed since. {remedy}"
        )
    return publication


def mark_published(workspace: Workspace, problem: str, digest: str) -> None:
    approval = _read(workspace, problem)
    if approval and approval.digest == digest:
        _write(workspace, approval.model_copy(update={"published_at": time.time()}))


def standing(workspace: Workspace, problem: str) -> Standing:
    """From hashes alone, unless a solution beats a record: that one gets its release check."""
    approval = _read(workspace, problem)
    try:
        digest = proposal(workspace, problem).digest
    except DamagedError:
        return "void" if approval else "nothing"
    except NightloopError:
        return "nothing"
    if approval is None:
        return "awaiting"
    if approval.digest == digest:
        return "published" if approval.published_at else "approved"
    return "awaiting" if approval.published_at else "void"


def _path(workspace: Workspace, problem: str) -> Path:
    return workspace.memory(problem) / "approval.json"


def _read(workspace: Workspace, problem: str) -> Approval | None:
    path = _path(workspace, problem)
    try:
        return Approval.from_bytes(path.read_bytes(), path)
    except (FileNotFoundError, DamagedError):  # a damaged approval is none, and approving again replaces it
        return None


def _write(workspace: Workspace, approval: Approval) -> None:
    write_atomically(_path(workspace, approval.problem), approval.to_bytes())
