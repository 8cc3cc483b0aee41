"""What a promotion in a repository proposes: a branch, and the text of its pull request."""

from nightloop.store.formats import Document

PULL_REQUEST = "pull_request.json"


class PullRequest(Document):
    branch: str
    commit: str
    base_branch: str | None
    title: str
    body: str
    draft: bool
    message: str = ""
    """The commit's message."""
    builds_on: tuple[str, ...] = ()
    """The champions whose commits lie between the user's base and this commit, the oldest first."""
