"""Pushing an approved revision onto its pull request, and replying to the reviewers."""

from dataclasses import dataclass
from pathlib import Path

from nightloop.errors import NightloopError
from nightloop.publish.commands import CommandFailed, gh, push_commit, remote_commit
from nightloop.publish.review.github import Page, view
from nightloop.store.pull_request import Head, PullRequest

_NOTHING = "Nothing was published."


@dataclass(frozen=True)
class RevisionDelivery:
    request: PullRequest
    head: Head
    repository: Path

    @property
    def remote(self) -> str:
        return self.head.remote

    def check(self) -> None:
        self._checked_page()

    def send(self) -> str:
        """Return the pull request's address. After a failure or a kill, it does only what is still to do."""
        head, commit = self.head, self.request.commit
        if self._checked_page().has_reply_for(commit):
            return head.url
        push_commit(self.repository, head.remote, commit, head.branch)
        try:
            gh(self.repository, "pr", "comment", head.url, "--body", self.request.body)
        except CommandFailed as error:
            raise NightloopError(
                f"{commit[:12]} was pushed, but its reply may not have arrived. {error} "
                "Publish again: the reply is sent only if it is missing."
            ) from error
        return head.url

    def _checked_page(self) -> Page:
        head, page = self.head, view(self.repository, self.head.url)
        if not page.has_reply_for(self.request.commit):
            page.require_open(_NOTHING)
            there = remote_commit(self.repository, head.remote, head.branch)
            if there not in (head.commit, self.request.commit):
                raise moved(head, there, _NOTHING)
        return page


def moved(head: Head, there: str | None, outcome: str) -> NightloopError:
    if there is None:
        return NightloopError(f"{head.remote} no longer has the branch {head.branch}. {outcome}")
    return NightloopError(
        f"Someone else has moved the branch {head.branch} on {head.remote}: it is at {there[:12]}, and we "
        f"left it at {head.commit[:12]}. {outcome} nightloop never forces a push, and builds only on commits "
        "that it has confirmed, so finish this pull request by hand."
    )
