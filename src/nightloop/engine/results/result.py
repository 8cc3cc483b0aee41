"""A run's result, as `loop run --json` prints it."""

from dataclasses import dataclass

from pydantic import BaseModel

from nightloop.engine.results.attention import attention
from nightloop.engine.results.evaluation import Drift, TargetResult, drift, target_results
from nightloop.engine.state.run_state import RunState
from nightloop.problem.cell_size import ONE_CORE, CellSize
from nightloop.stats.confirmation import Decision
from nightloop.store.events import Claims, LeaderStep, Status
from nightloop.store.workspace import RunFolder, Workspace


class CandidateResult(BaseModel):
    id: str
    provider: str
    status: str
    reason: str
    idea: str
    hash: str | None
    cells: int
    race_gain: float | None


class LeaderResult(BaseModel):
    hash: str
    gain: float
    """Its gain on the champion on development targets. It is not confirmed."""
    line: tuple[LeaderStep, ...]


class RunResult(BaseModel):
    """How a run ended and what it found. The attributes are the keys of `loop run --json`."""

    run_id: str
    problem: str
    status: Status
    detail: str = ""
    stop_reason: str | None = None
    resumable: bool = False
    confirmed: bool = False
    promoted: bool = False
    publishable: bool = False
    probe: bool = False
    champion_hash: str | None = None
    spent_usd: float = 0
    gpu_seconds: float = 0
    cell_size: CellSize = ONE_CORE
    cells: int = 0
    seconds: float = 0
    sandbox: str | None = None
    candidates: list[CandidateResult] = []
    leader: LeaderResult | None = None
    confirmation: Decision | None = None
    claims: Claims = Claims()
    targets: list[TargetResult] = []
    drift: Drift | None = None
    evidence_path: str | None = None
    branch: str | None = None
    attention: list[str] = []

    @property
    def exit_code(self) -> int:
        return 0 if self.status == "completed" else 1


@dataclass(frozen=True)
class Launched:
    folder: RunFolder
    result: RunResult
    state: RunState | None
    """None if the run ended before it could record anything."""


def result_of(workspace: Workspace, folder: RunFolder, state: RunState) -> RunResult:
    """If the ledger has no `ended` event, the run was killed or is still at work."""
    frozen, concluded, winner = state.frozen, state.concluded, state.winner
    claims = concluded.claims if concluded else Claims()
    leader = concluded.leader if concluded else None
    run_evidence = workspace.relative(folder.evidence) or str(folder.evidence)
    return RunResult(
        run_id=frozen.run_id,
        problem=frozen.problem,
        status=state.ended.status if state.ended else "interrupted",
        detail=state.ended.detail if state.ended else "",
        stop_reason=concluded.stop_reason if concluded else None,
        resumable=not state.finished,
        confirmed=winner is not None,
        promoted=state.promoted is not None,
        publishable=claims.publishable and bool(state.promoted or claims.beats_record),
        probe=frozen.is_short and frozen.mode == "research",
        champion_hash=winner.solver if winner and state.promoted else state.successor or frozen.champion,
        spent_usd=round(state.conversation.committed_usd, 8),
        gpu_seconds=state.gpu_seconds,
        cell_size=frozen.cell_size,
        cells=state.cells,
        seconds=round(state.elapsed, 1),
        sandbox=frozen.sandbox,
        candidates=[
            CandidateResult(
                id=one.name,
                provider=one.proposal.provider,
                status=state.status_of(one),
                reason=one.verdict.reason if one.verdict else "",
                idea=one.proposal.idea,
                hash=one.proposal.solver,
                cells=len(one.cells),
                race_gain=one.mean_gain,
            )
            for one in state.candidates.values()
        ],
        confirmation=state.decision(state.confirmations[-1]) if state.confirmations else None,
        leader=LeaderResult(hash=leader.solver, gain=leader.gain, line=leader.line) if leader else None,
        claims=claims,
        attention=attention(state),
        targets=target_results(state),
        drift=drift(state),
        branch=state.promoted.branch if state.promoted else None,
        evidence_path=state.promoted.evidence_path if state.promoted else run_evidence if concluded else None,
    )
