"""evidence.json, what a run measured, and confirmation.json, which binds a champion to it."""

from pydantic import computed_field

from nightloop.stats.confirmation import Decision, Plan
from nightloop.store.best.titles import TitlesCounted
from nightloop.store.events import OUTSIDE, Claims, Frozen, Measured, Proposed, Reviewed, Status
from nightloop.store.formats import Document, Fact
from nightloop.store.measurements import CellRecord, Pair


def came_from_outside(proposal: Proposed) -> bool:
    """Whether it was brought in as a file or through `loop mcp`, or is a submission with tuned constants."""
    is_file = proposal.provider == "file" and proposal.family is None  # Its origin changes if it is carried.
    return is_file or proposal.family == OUTSIDE


class CandidateEvidence(Fact):
    proposal: Proposed
    status: str
    reason: str
    cells: int
    race_gain: float | None
    """The finalist was chosen by this gain, so it is too high. Only a confirmation's gain is an estimate."""
    race_gains: dict[str, float]
    review: Reviewed | None
    siblings: tuple[Pair, ...]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def outside(self) -> bool:
        return came_from_outside(self.proposal)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def reviewed(self) -> bool:
        return self.review is not None and self.review.verdict != "none"


class ConfirmationEvidence(Fact):
    candidate: str
    solver: str
    population: str
    earlier_confirmations: int
    carried_from: str | None
    plan: Plan
    secret: str
    pairs: tuple[Pair, ...]
    decision: Decision
    one_sided_pairs: int
    """Pairs in which only one side had an answer. Each counts as the capped gain for that side."""
    core_share: float | None = None
    """The part of a core that its cells got, on average, while they wanted one. None if it is not known."""


class Evidence(Document):
    run_id: str
    problem: str
    status: Status
    stop_reason: str
    concluded_at: float
    spent_usd: float
    gpu_seconds: float = 0
    cells: int
    ledger_lines: int
    ledger_hash: str
    claims: Claims
    frozen: Frozen
    candidates: tuple[CandidateEvidence, ...]
    confirmations: tuple[ConfirmationEvidence, ...]
    measurements: tuple[Measured, ...]
    titles: TitlesCounted | None = None
    """In a record hunt, who held which target at the end. It shows nothing about any solver's average."""

    @property
    def confirmed(self) -> ConfirmationEvidence | None:
        return self.confirmations[-1] if self.claims.beats_champion and self.confirmations else None

    @property
    def winner(self) -> CandidateEvidence | None:
        return next((one for one in self.candidates if one.status == "confirmed"), None)

    def deciding_cells(self) -> list[CellRecord]:
        """The cells on which a promotion and its claims rest."""
        if self.titles:
            return [title.cell for title in self.titles.titles]
        pairs = (*self.confirmed.pairs, *self.winner.siblings) if self.confirmed and self.winner else ()
        paired = [cell for pair in pairs for cell in (pair.champion, pair.candidate)]
        return [*paired, *(measured.cell for measured in self.measurements)]


class Provenance(Document):
    """The starting solver has a provenance too, with no evidence."""

    problem: str
    candidate_hash: str
    parent: str | None = None
    """The champion that this one replaced."""
    evidence_path: str | None = None
    """It is relative to the workspace."""
    evidence_hash: str | None = None
    pull_request_hash: str | None = None
    run_id: str | None = None
    run_path: str | None = None
    """The run's folder, if it is inside the workspace. It may have been deleted since."""
    provider: str = "starting"
    idea: str = "the problem's starting solver"
    seconds: float | None = None
    decision: Decision | None = None
    population: str | None = None
    alpha_spent: float = 0
    """The alpha that all the confirmations against `parent` have spent, including this one."""
    holds: tuple[str, ...] = ()
    """In a record hunt, the targets that it held when it was promoted. It then has no `decision`."""
    promoted_at: float | None = None
