"""After the conclusion: write the evidence and promote. Each step can be repeated after a crash."""

from functools import partial

from nightloop.engine.results import pull_request, reply
from nightloop.engine.results.evidence import evidence_of
from nightloop.engine.run import Run
from nightloop.engine.setup.accumulation import may_replace, overtaken_by
from nightloop.engine.setup.resolve import promoted_champion
from nightloop.engine.state.race_table import Candidate
from nightloop.files import write_atomically
from nightloop.problem.repository.problem import RepositoryProblem
from nightloop.problem.solver import sha256
from nightloop.store.best.champions import EVIDENCE, Champions
from nightloop.store.best.titles import targets_of
from nightloop.store.events import Promoted
from nightloop.store.evidence import Evidence, Provenance
from nightloop.store.pull_request import PULL_REQUEST


def write_evidence_and_promote(run: Run) -> str:
    """Returns why a confirmed candidate was not promoted, if it was not."""
    if run.state.promoted:
        return ""
    evidence = evidence_of(run.state)
    if not _is_bound_to_a_champion(run):
        write_atomically(run.folder.evidence, evidence.to_bytes())
    winner = run.state.winner
    if winner is None:
        return ""
    run.setup.problem.require_unchanged()
    promoted = _promote(run, winner, evidence)
    if promoted is None:
        return f"{winner.name} was confirmed but not promoted: the champion changed during the run."
    run.record(promoted)
    return ""


def successor(run: Run) -> str | None:
    """The champion that another run or a rollback has put in place of this run's, if there is one."""
    if run.state.promoted:
        return None
    workspace, problem = run.setup.workspace, run.setup.problem
    promoted = overtaken_by(workspace, problem) or promoted_champion(workspace, problem)
    holder = promoted.solver if promoted else run.setup.problem.starting_solver
    return None if holder.hash == run.frozen.champion else holder.hash


def _is_bound_to_a_champion(run: Run) -> bool:
    """An earlier version may have promoted just before a crash, with evidence that had fewer fields."""
    if not run.folder.evidence.exists():
        return False
    digest = sha256(run.folder.evidence.read_bytes())
    champions = Champions(run.setup.workspace, run.setup.problem.name)
    return any(champions.archived(entry).provenance.evidence_hash == digest for entry in champions.history())


def _promote(run: Run, winner: Candidate, evidence: Evidence) -> Promoted | None:
    problem, files, provenance = (
        run.setup.problem,
        _evidence_files(run, evidence),
        _provenance(run, winner, evidence),
    )
    request = pull_request.prepare(run, problem, evidence) if isinstance(problem, RepositoryProblem) else None
    if request and run.frozen.revision and isinstance(problem, RepositoryProblem):
        request = reply.as_revision(run, problem, evidence, request)
    if request:
        text = f"# {request.title}{' (draft)' * request.draft}\n\n{request.body}"
        write_atomically(run.folder.pull_request, text.encode())
        files[PULL_REQUEST] = request.to_bytes()
        provenance = provenance.model_copy(update={"pull_request_hash": sha256(request.to_bytes())})
    beaten, solver = run.solvers.get(run.frozen.champion), run.solvers.get(winner.solver)
    champions = Champions(run.setup.workspace, problem.name)
    champion = champions.promote(beaten, solver, provenance, files, may_replace=partial(may_replace, problem))
    if champion is None:
        return None
    promoted = Promoted(candidate=winner.name, evidence_path=champion.evidence_path or "")
    if request and isinstance(problem, RepositoryProblem):
        problem.repository.create_branch(request.branch, request.commit)
        return promoted.model_copy(update={"branch": request.branch, "draft": request.draft})
    return promoted


def _provenance(run: Run, winner: Candidate, evidence: Evidence) -> Provenance:
    provenance = Provenance(
        problem=evidence.problem,
        candidate_hash=winner.solver,
        parent=run.frozen.champion,
        evidence_hash=sha256(run.folder.evidence.read_bytes()),
        run_id=evidence.run_id,
        run_path=run.setup.workspace.relative(run.folder.path),
        provider=winner.proposal.provider,
        idea=winner.proposal.idea,
        promoted_at=evidence.concluded_at,
    )
    if evidence.titles:
        return provenance.model_copy(
            update={"holds": tuple(targets_of(evidence.titles.titles, winner.solver))}
        )
    assert evidence.confirmed
    confirmation = {
        "seconds": run.frozen.seconds,
        "decision": evidence.confirmed.decision,
        "population": evidence.confirmed.population,
        "alpha_spent": max(run.past.history.alpha_spent(run.frozen.champion), evidence.confirmed.plan.alpha),
    }
    return provenance.model_copy(update=confirmation)


def _evidence_files(run: Run, evidence: Evidence) -> dict[str, bytes]:
    """All that `loop verify` needs once the run's folder is gone."""
    files = {EVIDENCE: run.folder.evidence.read_bytes()}
    for cell in evidence.deciding_cells():
        if cell.solution:
            files[f"solutions/{cell.solution}.json"] = run.folder.blobs.get(cell.solution)
    for path in evidence.frozen.kept_files:
        files[f"problem/{path}"] = run.folder.blobs.get(evidence.frozen.problem_files[path])
    return files
