"""How far a problem's result has got on its way to being published."""

from typing import Literal

from nightloop.errors import DamagedError, NightloopError
from nightloop.report.publication.proposal import proposal
from nightloop.store.approval import read_approval
from nightloop.store.workspace import Workspace

Standing = Literal["nothing", "awaiting", "approved", "void", "published"]


def standing(workspace: Workspace, problem: str) -> Standing:
    """This only compares hashes, except that a solution which beats a record also gets its release check."""
    approval = read_approval(workspace, problem)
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
