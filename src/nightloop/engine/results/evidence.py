"""The evidence: a view of the ledger at the line where the run concluded."""

import math

from nightloop.engine.cells.starvation import mean_share
from nightloop.engine.state.race_table import Candidate
from nightloop.engine.state.run_state import Confirmation, RunState
from nightloop.store.evidence import CandidateEvidence, ConfirmationEvidence, Evidence


def evidence_of(state: RunState) -> Evidence:
    assert state.concluded and state.concluded_at
    return Evidence(
        run_id=state.frozen.run_id,
        problem=state.frozen.problem,
        status=state.concluded.status,
        stop_reason=state.concluded.stop_reason,
        concluded_at=state.concluded_at.at,
        spent_usd=state.conversation.committed_usd,
        gpu_seconds=state.gpu_seconds,
        cells=state.cells,
        ledger_lines=state.concluded_at.line,
        ledger_hash=state.concluded_at.hash,
        claims=state.concluded.claims,
        frozen=state.frozen,
        candidates=tuple(map(_candidate, state.candidates.values())),
        confirmations=tuple(_confirmation(state, each) for each in state.confirmations),
        titles=state.hunt.counted if state.hunt else None,
        measurements=tuple(state.measurements),
    )


def _candidate(candidate: Candidate) -> CandidateEvidence:
    assert candidate.verdict
    return CandidateEvidence(
        proposal=candidate.proposal,
        status=candidate.verdict.status,
        reason=candidate.verdict.reason,
        cells=len(candidate.cells),
        race_gain=candidate.mean_gain,
        race_gains=candidate.mean_gain_by_target(),
        review=candidate.review,
        siblings=tuple(candidate.siblings),
    )


def _confirmation(state: RunState, confirmation: Confirmation) -> ConfirmationEvidence:
    opened = confirmation.opened
    return ConfirmationEvidence(
        candidate=opened.candidate,
        solver=state.candidates[opened.candidate].solver,
        population=state.frozen.population.describe(),
        earlier_confirmations=opened.earlier_confirmations,
        carried_from=opened.carried_from,
        plan=opened.plan,
        secret=opened.secret,
        pairs=tuple(confirmation.pairs),
        decision=state.decision(confirmation),
        one_sided_pairs=sum(map(math.isinf, state.gains(confirmation))),
        core_share=mean_share(
            cell for pair in confirmation.pairs for cell in (pair.champion, pair.candidate)
        ),
    )
