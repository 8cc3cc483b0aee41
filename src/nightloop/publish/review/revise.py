"""Working out which run, if any, answers the comments on a pull request. This only reads."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from nightloop.engine.launch import chosen_problem
from nightloop.engine.setup.resolve import RunRequest
from nightloop.engine.setup.revising import SETTINGS, Revising, as_repository, at_commit
from nightloop.engine.state.run_state import read_state
from nightloop.engine.steps.confirm import describe
from nightloop.errors import DamagedError, UsageError
from nightloop.problem.repository.problem import RepositoryProblem
from nightloop.publish.commands import remote_commit
from nightloop.publish.review.github import Comment, all_comments, view
from nightloop.publish.review.ours import Confirmed, Ours
from nightloop.publish.review.sending import moved
from nightloop.report.text import counted
from nightloop.search.briefing import MAX_COMMENT_BYTES
from nightloop.store.events import Frozen
from nightloop.store.ledger import Ledger
from nightloop.store.pull_request import Head, Revision
from nightloop.store.workspace import Workspace

MAX_BYTES = 48_000
"""The comments of one revision. The rest wait for the next."""
_NOTHING = "Nothing was revised."

Note = Callable[[str], None]


@dataclass(frozen=True)
class Plan:
    pull_request: str
    request: RunRequest | None = None
    """It is None if there is nothing to run."""
    why_not: str = ""
    comments: int = 0
    left_out: int = 0
    """How many comments are from people who are not collaborators."""


def plan(workspace: Workspace, flags: Mapping[str, Any], pull_request: str | None, on_note: Note) -> Plan:
    asked = RunRequest(flags).asked(workspace)
    problem = as_repository(chosen_problem(workspace, asked))
    named = workspace.run_folder(asked.run_id, problem.name, asked.evidence_root) if asked.run_id else None
    if named and (state := read_state(named)):
        return _resumed(state.frozen, flags)
    ours = Ours(workspace, problem.name)
    sent = ours.last_sent(pull_request)
    page = view(problem.repository.path, sent.url)
    if pull_request is None and len(ours.addresses()) > 1:
        on_note(f"{page.url} is the latest of several. To revise another, use --pull-request.")
    page.require_open(_NOTHING)
    head = Head(url=page.url, remote=sent.remote, branch=ours.commits[sent.commit].branch, commit=sent.commit)
    there = remote_commit(problem.repository.path, head.remote, head.branch)
    if there not in ours.commits or ours.commits[there].branch != head.branch:
        raise moved(head, there, _NOTHING)
    head, pushed = head.model_copy(update={"commit": there}), ours.commits[there]
    if pushed is ours.current and not ours.was_sent(pushed):
        remedy = f"loop publish --problem {problem.name}"
        return Plan(page.url, why_not=f"{there[:12]} was pushed, but its reply was not. Run: {remedy}")
    if not asked.run_id and (unfinished := _unfinished(workspace, RunRequest(flags), problem.name, head)):
        on_note(
            f"The revision {unfinished.run_id} is unfinished, so it goes on. A new --run-id starts afresh."
        )
        return _resumed(unfinished, flags)

    found = all_comments(problem.repository.path, page)
    comments, left_out = _new_comments(found, pushed.answered, on_note)
    if why_not := _reason_not_to_run(ours, problem.name, head, comments, on_note):
        return Plan(page.url, why_not=why_not, left_out=left_out)
    authors = ", ".join(dict.fromkeys(each.author for each in comments))
    on_note(f"The author gets {counted(len(comments), 'comment')} on {page.url}, by {authors}.")
    frozen = pushed.evidence.frozen
    values = {**SETTINGS, "targets": tuple(frozen.targets), "time": frozen.seconds, **flags}
    request = RunRequest(values, revising=_revising(problem, head, pushed, comments))
    return Plan(page.url, request, comments=len(comments), left_out=left_out)


def _resumed(frozen: Frozen, flags: Mapping[str, Any]) -> Plan:
    """It goes on with the comments that it started with."""
    if frozen.revision is None:
        raise UsageError(f"The run {frozen.run_id} is not a revision. Use a new --run-id.")
    request = RunRequest({**flags, "run_id": frozen.run_id})
    return Plan(frozen.revision.head.url, request, comments=len(frozen.revision.comments))


def _unfinished(workspace: Workspace, request: RunRequest, problem: str, head: Head) -> Frozen | None:
    """The latest run that revises this commit, if it has not finished."""
    for folder in reversed(workspace.run_folders(problem, request.asked(workspace).evidence_root)):
        with suppress(DamagedError):  # One damaged run must not stop the others.
            first = next(Ledger(folder.ledger).read(), None)
            revision = first.event.revision if first and isinstance(first.event, Frozen) else None
            if revision and revision.head == head and (state := read_state(folder)):
                return None if state.finished else state.frozen
    return None


def _new_comments(
    found: list[Comment], answered: Collection[str], on_note: Note
) -> tuple[list[Comment], int]:
    """The comments for the author, and how many were left out because of who wrote them."""
    said = {each.key: each for each in found if each.says_something and not each.reply_for}
    new = [each for key, each in said.items() if key not in answered]
    if others := [each for each in new if not each.is_from_a_collaborator]:
        names = list(dict.fromkeys(each.author for each in others))
        shown = ", ".join(names[:10]) + (" and others" if len(names) > 10 else "")
        on_note(f"Left out, as not from a collaborator: {counted(len(others), 'comment')}, by {shown}.")
    trusted = [each for each in new if each.is_from_a_collaborator]
    chosen, room = list[Comment](), MAX_BYTES
    for comment in trusted:
        size = len(comment.text().encode())
        room -= min(size, MAX_COMMENT_BYTES)
        if room < 0:
            later = counted(len(trusted) - len(chosen), "later comment")
            on_note(f"There is no room for {later}. Revise again once this revision is published.")
            break
        if size > MAX_COMMENT_BYTES:
            on_note(
                f"A comment by {comment.author} is over {MAX_COMMENT_BYTES:,} bytes, so its middle is cut."
            )
        chosen.append(comment)
    return chosen, len(others)


def _reason_not_to_run(ours: Ours, problem: str, head: Head, comments: list[Comment], on_note: Note) -> str:
    if not comments:
        return f"{head.url} has no new comment from a collaborator, so there is nothing to revise."
    keys = {each.key for each in comments}
    done = [
        each for each in ours.commits.values() if each.request.revises == head and keys <= {*each.answered}
    ]
    if ours.current and ours.current in done:
        return (
            f"The confirmed commit {ours.current.request.commit[:12]} already answers these comments. "
            f"To send it, run `loop approve --problem {problem}` and `loop publish --problem {problem}`. "
            f"To try for another, first run `loop rollback --problem {problem} --to {ours.before_current}`."
        )
    if done:
        on_note(
            "An earlier revision answers these comments, but is no longer the champion. To get it back: "
            f"loop rollback --problem {problem} --to {done[-1].champion.folder.name}"
        )
    return ""


def _revising(problem: RepositoryProblem, head: Head, pushed: Confirmed, comments: list[Comment]) -> Revising:
    evidence, provenance = pushed.evidence, pushed.champion.provenance
    earlier = evidence.frozen.revision
    base = at_commit(problem, earlier.base if earlier else f"{head.commit}^")
    # The user may have changed what is editable since, so the files are read from the commit again.
    now = at_commit(problem, head.commit)
    before, after = map(problem.repository.listing, (base.base, head.commit))
    changed = [path for path in sorted({*before, *after}) if before.get(path) != after.get(path)]
    if objection := next(filter(None, map(base.scope.objection, changed)), None):
        raise UsageError(f"{head.url} changes a file that problem.toml no longer allows: {objection}.")
    assert provenance.decision
    revision = Revision(
        head=head,
        base=base.base,
        solver=now.starting_solver.hash,
        ideas=(*(earlier.ideas if earlier else ()), provenance.idea),
        comments=tuple(each.key for each in comments),
        answered_before=pushed.answered,
        earlier_gain=describe(provenance.decision),
    )
    return Revising(revision, now.starting_solver, tuple(each.text() for each in comments))
