"""Rechecking everything behind the champions of a workspace."""

from pydantic import BaseModel

from nightloop.engine.results.verify import Verification, stored_problems, verify_problem
from nightloop.errors import UsageError
from nightloop.store.workspace import Workspace


class VerifyResult(BaseModel):
    """What `loop verify --json` prints."""

    ok: bool
    """Whether nothing is wrong with any of the problems."""
    faults: list[str]
    problems: list[Verification]


def verify_workspace(workspace: Workspace, problem: str | None) -> VerifyResult:
    """Verify one problem, or every problem that has something stored in best/."""
    if not workspace.root.is_dir():
        raise UsageError(f"The workspace {workspace.root} does not exist.")
    names = stored_problems(workspace)
    if problem is not None:
        names = [problem if problem in names else workspace.problem(problem).name]
    found = [verify_problem(workspace, name) for name in names]
    faults = [fault for each in found for fault in each.faults]
    return VerifyResult(ok=not faults, faults=faults, problems=found)
