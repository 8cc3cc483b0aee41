"""memory/<problem>/approval.json, which records that a person agreed to publish certain files."""

from pathlib import Path

from nightloop.errors import DamagedError
from nightloop.files import write_atomically
from nightloop.store.formats import Document
from nightloop.store.workspace import Workspace


class Approval(Document):
    problem: str
    digest: str
    approved_at: float
    published_at: float | None = None


def read_approval(workspace: Workspace, problem: str) -> Approval | None:
    """A damaged approval counts as none, and approving again replaces it."""
    path = _path(workspace, problem)
    try:
        return Approval.from_bytes(path.read_bytes(), path)
    except (FileNotFoundError, DamagedError):
        return None


def write_approval(workspace: Workspace, approval: Approval) -> None:
    write_atomically(_path(workspace, approval.problem), approval.to_bytes())


def _path(workspace: Workspace, problem: str) -> Path:
    return workspace.memory(problem) / "approval.json"
