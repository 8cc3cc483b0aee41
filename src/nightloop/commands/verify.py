"""Rechecking everything behind the champions of a workspace, and looking for damage in the rest."""

from pydantic import BaseModel

from nightloop.commands.integrity.damage import faults_of, faults_of_nights_and_studies, known_problems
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
    """Verify one problem, or everything. A problem with nothing in best/ is listed only if it has a fault."""
    found, stored = [], stored_problems(workspace)
    for name in problems_to_check(workspace, problem):
        one = verify_problem(workspace, name)
        one.faults += [fault for fault in faults_of(workspace, name) if fault not in one.faults]
        if problem or name in stored or one.faults:
            found.append(one)
    faults = [fault for each in found for fault in each.faults]
    if problem is None:
        faults += faults_of_nights_and_studies(workspace)
    return VerifyResult(ok=not faults, faults=faults, problems=found)


def problems_to_check(workspace: Workspace, problem: str | None) -> list[str]:
    if not workspace.root.is_dir():
        raise UsageError(f"The workspace {workspace.root} does not exist.")
    names = known_problems(workspace)
    if problem is None:
        return names
    return [problem if problem in names else workspace.problem(problem).name]
