"""Reading a pull request and its comments through gh."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pydantic import AliasChoices, BaseModel, Field

from nightloop.errors import NightloopError
from nightloop.problem.solver import sha256
from nightloop.publish.commands import CommandFailed, gh
from nightloop.search.quoting import one_line

COLLABORATORS = ("OWNER", "MEMBER", "COLLABORATOR")
_LINES_OF_CODE = 6
_REPLY = re.compile(r"\s*<!-- nightloop reply for (\w+) -->")


class _User(BaseModel):
    login: str = ""


class Comment(BaseModel):
    """A comment, a review or an inline comment. gh spells some keys otherwise than GitHub's REST API does."""

    id: str | int = ""
    user: _User | None = Field(None, validation_alias=AliasChoices("author", "user"))
    association: str = Field("NONE", validation_alias=AliasChoices("authorAssociation", "author_association"))
    body: str | None = None
    at: str | None = Field(None, validation_alias=AliasChoices("createdAt", "submittedAt", "created_at"))
    state: str = ""
    hidden: bool = Field(False, validation_alias="isMinimized")
    by_us: bool = Field(False, validation_alias="viewerDidAuthor")
    path: str | None = None
    line: int | None = None
    original_line: int | None = None
    diff_hunk: str | None = None

    @property
    def author(self) -> str:
        return one_line(self.user.login, 100) if self.user and self.user.login else "a deleted account"

    @property
    def is_from_a_collaborator(self) -> bool:
        return self.association in COLLABORATORS

    @property
    def says_something(self) -> bool:
        return (
            bool((self.body or "").strip()) and not self.hidden and self.state not in ("PENDING", "DISMISSED")
        )

    @property
    def reply_for(self) -> str | None:
        """The commit, if this is one of our replies. Its author does not tell, as we use the user's login."""
        found = _REPLY.match(self.body or "")
        return found[1] if found else None

    @property
    def key(self) -> str:
        """An edit gives a comment a new key, so that it is answered again."""
        return sha256(json.dumps([self.id, self.at, self.body]).encode())[:16]

    def text(self) -> str:
        """What the author is shown. GitHub's hunk ends with the line that the comment is about."""
        body = (self.body or "").replace("\r\n", "\n").strip()
        if self.path is None:
            review = f", in a review ({self.state.lower().replace('_', ' ')})" if self.state else ""
            return f"{self.author} wrote{review}:\n{body}"
        number = self.line or self.original_line
        code = (self.diff_hunk or "").splitlines()[-_LINES_OF_CODE:]
        place = f"{self.path}, line {number}" if number else self.path
        return "\n".join([f"On {place}:", *(f"> {line}" for line in code), f"{self.author} wrote:", body])


class Page(BaseModel):
    """What `gh pr view` says. gh fetches every page of these two lists itself."""

    url: str
    state: str
    comments: list[Comment] = []
    reviews: list[Comment] = []

    def require_open(self, outcome: str) -> None:
        state = self.state.lower()
        if state != "open":
            remedy = " Reopen it to go on." if state == "closed" else ""
            raise NightloopError(f"The pull request {self.url} is {state}. {outcome}{remedy}")

    def has_reply_for(self, commit: str) -> bool:
        return any(
            each.reply_for == commit and (each.by_us or each.is_from_a_collaborator) for each in self.comments
        )


def view(repository: Path, pull_request: str) -> Page:
    """`pull_request` is its address or its branch."""
    printed = gh(repository, "pr", "view", pull_request, "--json", "url,state,comments,reviews")
    try:
        return Page.model_validate_json(printed)
    except ValueError as error:
        raise CommandFailed(f"gh pr view printed no pull request, but: {one_line(printed, 200)!r}") from error


def all_comments(repository: Path, page: Page) -> list[Comment]:
    """The conversation, the reviews and the inline comments, with the oldest first."""
    address = urlsplit(page.url)
    endpoint = f"repos{'/pulls/'.join(address.path.rsplit('/pull/', 1))}/comments"
    printed = gh(repository, "api", endpoint, "--paginate", host=address.netloc)
    try:
        inline = [Comment.model_validate(each) for each in _items(printed)]
    except (ValueError, TypeError) as error:
        raise CommandFailed(f"gh api printed no list of comments, but: {one_line(printed, 200)!r}") from error
    return sorted([*page.comments, *page.reviews, *inline], key=lambda comment: comment.at or "")


def _items(printed: str) -> Iterator[Any]:
    """With --paginate, some versions of gh print one JSON list for each page."""
    while printed := printed.lstrip():
        items, end = json.JSONDecoder().raw_decode(printed)
        yield from items
        printed = printed[end:]
