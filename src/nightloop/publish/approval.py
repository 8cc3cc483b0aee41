"""A person's consent to publish, bound to the hashes of exactly what they were shown."""

import time

from nightloop.engine.results.attention import doubt
from nightloop.engine.results.verify import Verification, verify_problem
from nightloop.errors import DamagedError, NightloopError
from nightloop.report.publication.proposal import Publication, proposal
from nightloop.store.approval import Approval, read_approval, write_approval
from nightloop.store.workspace import Workspace


def approve(workspace: Workspace, problem: str, digest: str) -> None:
    """Record an approval. `digest` identifies the proposal that the person saw."""
    publication = proposal(workspace, problem)
    if publication.digest != digest:
        raise NightloopError(
            f"{problem} has changed since it was shown, so nothing was approved. Look again."
        )
    verified(workspace, publication)
    earlier = read_approval(workspace, problem)
    if earlier is None or earlier.digest != digest:
        write_approval(workspace, Approval(problem=problem, digest=digest, approved_at=time.time()))


def approved(workspace: Workspace, problem: str) -> Publication:
    """Return the publication, or raise an error if it has no approval that still holds."""
    publication, approval = proposal(workspace, problem), read_approval(workspace, problem)
    remedy = f"Run: loop approve --problem {problem}"
    if approval is None:
        raise NightloopError(f"Nobody has approved publishing {problem}. {remedy}")
    if approval.digest != publication.digest:
        doubts = "".join(f"{doubt(each)} " for each in publication.doubts)
        raise NightloopError(
            f"The approval of {problem} is void: its evidence, solver, solutions, problem or record claims "
            f"have changed since. {doubts}{remedy}"
        )
    return publication


def mark_published(workspace: Workspace, problem: str, digest: str) -> None:
    approval = read_approval(workspace, problem)
    if approval and approval.digest == digest:
        write_approval(workspace, approval.model_copy(update={"published_at": time.time()}))


def verified(workspace: Workspace, publication: Publication) -> Verification:
    """Run `loop verify`, and make sure that it saw the very bytes of the publication."""
    name = publication.problem.name
    found = verify_problem(workspace, name)
    if found.faults:
        raise DamagedError(f"{name} does not verify: {' '.join(found.faults)}")
    if proposal(workspace, name).digest != publication.digest:
        raise NightloopError(f"best/{name} changed while it was being verified. Is a run still going?")
    return found
