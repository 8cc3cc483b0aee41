"""The commits that a workspace has confirmed for a repository, and the pull requests that they went to."""

from dataclasses import dataclass

from nightloop.errors import NightloopError, UsageError
from nightloop.report.publication.proposal import pull_request_of
from nightloop.report.publication.standing import standing
from nightloop.store.best.champions import Champion, Champions
from nightloop.store.evidence import Evidence
from nightloop.store.pull_request import PullRequest, Sent, read_sent
from nightloop.store.workspace import Workspace


@dataclass(frozen=True)
class Confirmed:
    champion: Champion
    request: PullRequest

    @property
    def branch(self) -> str:
        return self.request.remote_branch

    @property
    def evidence(self) -> Evidence:
        evidence = self.champion.evidence()
        assert evidence, "only a promotion has a pull request"
        return evidence

    @property
    def answered(self) -> tuple[str, ...]:
        """The keys of the comments that it answers, and that the commits before it did."""
        revision = self.evidence.frozen.revision
        return (*revision.answered_before, *revision.comments) if revision else ()


class Ours:
    def __init__(self, workspace: Workspace, problem: str) -> None:
        champions = Champions(workspace, problem)
        history = [champions.archived(entry) for entry in champions.history()]
        found = [Confirmed(each, request) for each in history if (request := pull_request_of(each))]
        self._problem = problem
        self.commits = {each.request.commit: each for each in found}
        self.current = found[-1] if found and found[-1].champion is history[-1] else None
        """What `loop approve` would offer now."""
        self.before_current = found[-2].champion.folder.name if len(found) > 1 else ""
        """The champion to go back to, if the present one is a revision that the user does not want."""
        self.sent = [each for each in read_sent(workspace, problem) if each.commit in self.commits]
        if not self.sent and self.current and standing(workspace, problem) == "published":
            # An earlier version kept no record. gh finds a pull request by its branch too.
            self.sent = [Sent(url=self.current.branch, remote="origin", commit=self.current.request.commit)]

    def addresses(self) -> list[str]:
        """Those of our pull requests, in the order in which they were opened."""
        return list(dict.fromkeys(each.url for each in self.sent))

    def last_sent(self, wanted: str | None) -> Sent:
        """The last commit sent to that pull request, or by default to the one that was opened last."""
        if not self.sent:
            raise NightloopError(
                f"This workspace has opened no pull request for {self._problem}, so there is nothing to "
                "revise. `loop approve` and `loop publish` open one."
            )
        name = (wanted or self.addresses()[-1]).strip().lstrip("#").rstrip("/")
        for each in reversed(self.sent):
            if name in (each.url, each.url.rpartition("/")[2], self.commits[each.commit].branch):
                return each
        raise UsageError(
            f"--pull-request {wanted} is not one that this workspace opened for {self._problem}. "
            f"It opened: {', '.join(self.addresses())}"
        )

    def was_sent(self, confirmed: Confirmed) -> bool:
        return any(each.commit == confirmed.request.commit for each in self.sent)
