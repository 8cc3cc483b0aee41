"""Pushing a repository's confirmed branch, and opening its pull request through gh."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from nightloop.errors import NightloopError, UsageError
from nightloop.publish.commands import CommandFailed, gh, git, push_commit, without_password
from nightloop.store.pull_request import PullRequest


@dataclass(frozen=True)
class Delivery:
    request: PullRequest
    repository: Path
    remote: str

    def check(self) -> None:
        """Refuse, before anything is sent, whatever would send more or less than was approved."""
        branch, commit = self.request.branch, self.request.commit
        if shutil.which("gh") is None:
            raise UsageError("Opening a pull request needs GitHub's gh on the PATH. Nothing was published.")
        if self.remote not in self._remotes():
            raise UsageError(f"{self.repository} has no remote {self.remote!r}. Name one with --remote.")
        if self._git("for-each-ref", "--format=%(objectname)", f"refs/heads/{branch}") != commit:
            raise NightloopError(
                f"The branch {branch} no longer points at {commit[:12]}, the commit that was confirmed. "
                "Nothing was published."
            )
        there = self._git("ls-remote", "--heads", "--", self.remote).split()[::2]
        known = [*there, f"--remotes={self.remote}"]
        base = f"{commit}~{1 + len(self.request.builds_on)}"
        if self._git("rev-list", "--ignore-missing", base, "--not", *known):
            raise NightloopError(
                f"{branch} builds on commits that {self.remote} lacks, and nobody approved those. "
                f"Push {self.request.base_branch or 'its base'} yourself first. Nothing was published."
            )

    def send(self) -> str:
        """Push the branch, open the pull request and return its address.

        It is safe to repeat after a failure.
        """
        request = self.request
        push_commit(self.repository, self.remote, request.commit, request.branch)
        try:
            return gh(self.repository, "pr", "create", *self._options()).rpartition("\n")[2]
        except CommandFailed as error:
            if earlier := re.search(r"already exists: (\S+)", str(error)):
                return earlier[1]
            raise NightloopError(
                f"{request.branch} was pushed, but its pull request is not open. {error} "
                "Publish again to retry."
            ) from error

    def _options(self) -> list[str]:
        request = self.request
        options = ["--head", request.branch, "--title", request.title, "--body", request.body]
        if request.base_branch:
            options += ["--base", request.base_branch]
        if len(self._remotes()) > 1:  # gh might choose another
            options += ["--repo", without_password(self._git("remote", "get-url", "--push", self.remote))]
        if request.draft:
            options.append("--draft")
        return options

    def _remotes(self) -> list[str]:
        return self._git("remote").splitlines()

    def _git(self, *arguments: str) -> str:
        return git(self.repository, *arguments)
