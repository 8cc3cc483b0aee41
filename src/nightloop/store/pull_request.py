"""What a promotion in a repository proposes, and which of those proposals have been sent."""

from pathlib import Path

from nightloop.errors import DamagedError
from nightloop.files import write_atomically
from nightloop.store.formats import Document, Fact
from nightloop.store.workspace import Workspace

PULL_REQUEST = "pull_request.json"


class Head(Fact):
    """An open pull request, and the commit of ours at which its branch stood."""

    url: str
    remote: str
    branch: str
    commit: str


class Revision(Fact):
    """What a run revises. Its commit goes on top of `head`, and is confirmed against `base`."""

    head: Head
    base: str
    solver: str
    """The editable files at the head, from which the author starts."""
    ideas: tuple[str, ...]
    """The idea of each commit that the pull request has so far."""
    comments: tuple[str, ...]
    """A key for each comment that it answers."""
    texts: tuple[str, ...] = ()
    """Their blobs. Evidence can be published, so it holds none of the reviewers' words."""
    answered_before: tuple[str, ...] = ()
    earlier_gain: str = ""
    """What was confirmed of the head, in words."""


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
    """The champions whose changes lie between the user's base and this one, the oldest first."""
    revises: Head | None = None
    """If it is set, the commit is for that pull request, `body` is the reply, and `branch` stays local."""
    followed_by: tuple[str, ...] = ()
    """A revision takes the place of what it revises. These champions had accumulated after that."""

    @property
    def remote_branch(self) -> str:
        return self.revises.branch if self.revises else self.branch


class Sent(Fact):
    """A commit that has reached a pull request, together with its text."""

    url: str
    remote: str
    commit: str


class _AllSent(Document):
    sent: tuple[Sent, ...]


def read_sent(workspace: Workspace, problem: str) -> tuple[Sent, ...]:
    """The oldest comes first."""
    path = _path(workspace, problem)
    try:
        return _AllSent.from_bytes(path.read_bytes(), path).sent if path.exists() else ()
    except DamagedError as error:
        raise DamagedError(f"{error} Restore it, or delete it and publish again.") from error


def add_sent(workspace: Workspace, problem: str, sent: Sent) -> None:
    earlier = read_sent(workspace, problem)
    if sent not in earlier:
        write_atomically(_path(workspace, problem), _AllSent(sent=(*earlier, sent)).to_bytes())


def _path(workspace: Workspace, problem: str) -> Path:
    return workspace.memory(problem) / "pull_requests.json"
