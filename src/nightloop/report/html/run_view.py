"""Everything that a run's page shows."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from nightloop.engine.results.evaluation import TargetResult, self_gains
from nightloop.engine.results.result import result_of
from nightloop.engine.state.conversation import Call
from nightloop.engine.state.race_table import Candidate
from nightloop.engine.state.run_state import Confirmation, RunState
from nightloop.engine.steps.confirm import FEWEST_FOR_INTERVAL
from nightloop.errors import DamagedError
from nightloop.report import candidates, verdict
from nightloop.report.html import figures
from nightloop.report.html.charts import Plot
from nightloop.report.html.limits import limits_of_the_claim
from nightloop.report.html.picture import Picture, picture_of
from nightloop.report.notebook import Notebook, labs, notebook_of
from nightloop.report.outline import outline_of, sentences
from nightloop.report.terminal.progress import activity
from nightloop.report.values import Display
from nightloop.stats.confirmation import Decision
from nightloop.stats.power import noise
from nightloop.store.events import Leader
from nightloop.store.measurements import CellRecord
from nightloop.store.workspace import RunFolder, Workspace


@dataclass(frozen=True)
class Trial:
    """A confirmation, ready to be drawn."""

    confirmation: Confirmation
    decision: Decision
    growth: Plot
    gains: figures.Forest | None


@dataclass(frozen=True)
class Expense:
    provider: str
    purpose: str
    calls: int
    failed: int
    tokens: int
    usd: float


@dataclass(frozen=True)
class Change:
    against: str
    diff: str


class RunView:
    def __init__(
        self, workspace: Workspace, folder: RunFolder, state: RunState, *, running: bool, with_picture: bool
    ) -> None:
        self._workspace, self._folder, self._with_picture = workspace, folder, with_picture
        self._display = Display(workspace, folder.problem)
        self.state = state
        self.frozen = state.frozen
        self.result = result_of(workspace, folder, state)
        self.outline = outline_of(workspace, folder, state, running=running)
        self.featured = candidates.featured(state)

    @property
    def headline(self) -> str:
        if self.outline.status == "running":
            return activity(self.state)
        if self.state.winner and self.state.promoted:
            return f"{self.frozen.problem} has a new champion"
        if self.state.winner:
            return f"{self.state.winner.name} was confirmed, but not promoted"
        if self.outline.tone == "bad":
            return "The run did no work" if self.outline.status == "no_work" else "The run failed"
        if self.outline.tone == "warn":
            return "The run is unfinished"
        return "The champion stands" if self.frozen.mode == "research" else "The champion was rerun"

    @property
    def sentences(self) -> list[str]:
        """The leader and what needs attention have places of their own on the page."""
        elsewhere = {
            line.strip() for line in (*verdict.leader_lines(self.state, self._folder), *self.result.attention)
        }
        return [sentence for sentence in sentences(self.state, self._folder) if sentence not in elsewhere]

    @property
    def leader(self) -> Leader | None:
        return self.state.concluded.leader if self.state.concluded else None

    @property
    def ending(self) -> list[str]:
        return [] if self.outline.status == "running" else verdict.ending(self.result)

    @property
    def estimate(self) -> Decision | None:
        decision = self.result.confirmation
        return decision if decision and decision.pairs >= FEWEST_FOR_INTERVAL else None

    @property
    def noise(self) -> float | None:
        gains = self_gains(self.state) if self.frozen.mode == "calibration" else []
        return noise(gains) if gains else None

    @property
    def funnel(self) -> dict[str, int]:
        return candidates.funnel(self.state)

    @property
    def lineage(self) -> list[candidates.Descendant]:
        return candidates.lineage(self.state)

    @cached_property
    def notebooks(self) -> list[Notebook]:
        return [notebook_of(self._folder.blobs, self.state, each) for each in labs(self.state)]

    @property
    def limits(self) -> list[str]:
        return limits_of_the_claim(self.state)

    @cached_property
    def trials(self) -> list[Trial]:
        state = self.state
        return [
            Trial(
                each,
                state.decision(each),
                figures.evidence_growth(state, each),
                figures.confirmation_gains(state, each),
            )
            for each in reversed(state.confirmations)
        ]

    @cached_property
    def race_gains(self) -> figures.Forest | None:
        return figures.race_gains(self.featured) if self.featured else None

    @property
    def targets(self) -> list[TargetResult]:
        return self._display.target_results(self.state)

    @cached_property
    def curves(self) -> list[Plot]:
        return figures.convergence(self.state, self.featured, self._display)

    @cached_property
    def changes(self) -> list[Change]:
        """The featured candidate against its parent in this run, if it has one, and against the champion."""
        if self.featured is None:
            return []
        parent = candidates.parent_of(self.state, self.featured)
        bases = {f"its parent {parent.name}": parent.proposal.solver} if parent else {}
        bases["the champion that it raced"] = self.frozen.champion
        return [Change(name, self._diff(solver, self.featured)) for name, solver in bases.items() if solver]

    @cached_property
    def picture(self) -> Picture | None:
        """A solution of the solver that is the champion when the run ends."""
        cell = next((cell for cell in self._champions_cells() if cell.solution and not cell.failure), None)
        return picture_of(self._workspace, self._folder, cell) if cell and self._with_picture else None

    @cached_property
    def expenses(self) -> list[Expense]:
        groups: dict[tuple[str, str], list[Call]] = defaultdict(list)
        for exchange in self.state.conversation.exchanges:
            for call in exchange.calls:
                groups[call.started.provider, exchange.question.purpose].append(call)
        return [
            Expense(
                provider,
                purpose,
                len(calls),
                sum(call.failure is not None for call in calls),
                sum(call.ended.input_tokens + call.ended.output_tokens for call in calls if call.ended),
                sum(call.usd for call in calls),
            )
            for (provider, purpose), calls in groups.items()
        ]

    def reason(self, candidate: Candidate) -> str:
        return verdict.reason(self.state, candidate, self._folder)

    def outside_origin(self, candidate: Candidate) -> list[str]:
        return verdict.outside_origin(candidate.proposal, candidate.review)

    def _champions_cells(self) -> list[CellRecord]:
        if self.state.winner and self.state.promoted:
            return candidates.cells_of(self.state, self.state.winner)
        return candidates.cells_of_champion(self.state)

    def _diff(self, solver: str, candidate: Candidate) -> str:
        try:
            return candidates.diff_against(self._folder.blobs, solver, candidate)
        except DamagedError as error:
            return f"@@ {self._workspace.portable(str(error))} @@"
