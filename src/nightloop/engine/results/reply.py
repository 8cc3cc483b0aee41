"""A confirmed revision: a commit on top of the pull request's branch, and the reply to its reviewers."""

import textwrap

from nightloop.engine.results.pull_request import title_of
from nightloop.engine.run import Run
from nightloop.engine.steps.confirm import describe
from nightloop.problem.repository.problem import RepositoryProblem
from nightloop.search.briefing import joined
from nightloop.store.best.accumulated import around
from nightloop.store.best.champions import Champions
from nightloop.store.evidence import ConfirmationEvidence, Evidence
from nightloop.store.pull_request import PullRequest, Revision


def as_revision(
    run: Run, problem: RepositoryProblem, evidence: Evidence, request: PullRequest
) -> PullRequest:
    """`request` proposes the measured files as one commit on the base. The new commit gets the same files."""
    test, revision = evidence.confirmed, run.frozen.revision
    assert test and revision
    head, gain = revision.head, describe(test.decision)
    confirmed = textwrap.fill(
        f"Confirmed against {revision.base[:12]} by nightloop run {evidence.run_id}: {gain}."
    )
    changes = problem.changes(run.solvers.get(test.solver), since=run.solvers.get(revision.solver))
    message = joined(request.title, confirmed) + "\n"
    commit = problem.repository.commit(head.commit, changes, message, evidence.concluded_at)
    # To a later run that accumulates, the first change and its revisions are one change.
    title = title_of(revision.ideas[0]) or request.title
    builds_on, followed_by = around(Champions(run.setup.workspace, problem.name), head.branch)
    return request.model_copy(
        update={
            "commit": commit,
            "title": title,
            "body": joined(_opening(revision, test, commit), request.body),
            "message": joined(title, f"Revised after review: {message}"),
            "revises": head,
            "builds_on": builds_on if problem.contract.repository.accumulate else (),
            "followed_by": followed_by if problem.contract.repository.accumulate else (),
        }
    )


def _opening(revision: Revision, test: ConfirmationEvidence, commit: str) -> str:
    """The first line is how we know the reply as ours later. GitHub does not show it."""
    count, plan = len(revision.comments), test.plan
    return joined(
        f"<!-- nightloop reply for {commit} -->",
        f"Commit {commit[:12]} revises this pull request. A model wrote it, after reading {count} "
        f"new comment{'s' * (count != 1)}. No test shows that it does what was asked, so please read it.",
        f"The revised code was confirmed afresh against the same base as before, {revision.base[:12]}. "
        f"Its gain is {describe(test.decision)}. That replaces the figure for {revision.head.commit[:12]}, "
        f"which was {revision.earlier_gain}. The two commits were not tested against each other.",
        f"This test took an alpha of {plan.alpha:.3g}. All tests against this base have now taken "
        f"{plan.spent_before + plan.alpha:.3g} of the {plan.lifetime_alpha:g} that they may.",
    )
