"""After the conclusion: write the evidence and promote. Each step can be repeated after a crash."""

from nightloop.engine.evidence import evidence_of
from nightloop.engine.race_table import Candidate
from nightloop.engine.run import Run
from nightloop.files import write_atomically
from nightloop.solver import sha256
from nightloop.store.champions import EVIDENCE
from nightloop.store.events import Promoted
from nightloop.store.evidence import Evidence, Provenance


def write_evidence_and_promote(run: Run) -> str:
    """Returns why a confirmed candidate was not promoted, if it was not."""
    if run.state.promoted:
        return ""
    evidence = evidence_of(run.state)
    write_atomically(run.folder.evidence, evidence.to_bytes())
    winner = run.state.winner
    if winner is None:
        return ""
    beaten, files = run.solver(run.frozen.champion), _evidence_files(run, evidence)
    provenance = run.champions.promote(
        beaten, run.solver(winner.solver), _provenance(run, winner, evidence), files
    )
    if provenance is None:
        return f"{winner.name} was confirmed but not promoted: the champion changed during the run."
    run.record(Promoted(candidate=winner.name, evidence_path=provenance.evidence_path or ""))
    return ""


def _provenance(run: Run, winner: Candidate, evidence: Evidence) -> Provenance:
    assert evidence.confirmed
    return Provenance(
        problem=evidence.problem,
        candidate_hash=winner.solver,
        parent=run.frozen.champion,
        evidence_hash=sha256(evidence.to_bytes()),
        run_id=evidence.run_id,
        run_path=run.setup.workspace.relative(run.folder.path),
        provider=winner.proposal.provider,
        idea=winner.proposal.idea,
        seconds=run.frozen.seconds,
        decision=evidence.confirmed.decision,
        population=evidence.confirmed.population,
        alpha_spent=max(run.history.alpha_spent(run.frozen.champion), evidence.confirmed.plan.alpha),
        promoted_at=evidence.concluded_at,
    )


def _evidence_files(run: Run, evidence: Evidence) -> dict[str, bytes]:
    """All that `loop verify` needs once the run's folder is gone."""
    files = {EVIDENCE: evidence.to_bytes()}
    for cell in evidence.deciding_cells():
        if cell.solution:
            files[f"solutions/{cell.solution}.json"] = run.blobs.get(cell.solution)
    for path in evidence.frozen.kept_files:
        files[f"problem/{path}"] = run.blobs.get(evidence.frozen.problem_files[path])
    return files
