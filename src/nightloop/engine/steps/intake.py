"""Admitting candidates. What cannot run, or has been judged before, never costs a cell."""

from nightloop.authors.contract import Offer
from nightloop.authors.files import FileAuthor
from nightloop.engine.run import Run
from nightloop.engine.setup import submissions
from nightloop.engine.state.history import open_key, small_gain_key, verdict_key
from nightloop.engine.steps import race
from nightloop.files import write_tree
from nightloop.problem.solver import Solver
from nightloop.search.fingerprint import fingerprint
from nightloop.search.proposal import BadProposal
from nightloop.store.events import Leader, Origin, Proposed, Verdict


def next_name(run: Run) -> str:
    return f"c{len(run.state.candidates) + 1}"


def admit_entrants(run: Run) -> None:
    """Files, challengers and submissions enter first, then an unreviewed finalist, and then the leader."""
    entrants, entered = run.frozen.entrants, len(run.state.candidates)
    if entered < len(entrants):
        files = FileAuthor([(entrant, run.solvers.get(entrant.solver)) for entrant in entrants])
        if offer := files.propose(run.development.snapshot()):
            accept(run, offer)
    elif entered == len(entrants) and not run.state.iterations and run.past.unreviewed:
        readmit(run, run.past.unreviewed, "remembered")
    elif run.frozen.leader and _leader_is_due(run, run.frozen.leader):
        readmit(run, run.frozen.leader.proposal, "leader")


def _leader_is_due(run: Run, leader: Leader) -> bool:
    """A leader whose confirmation is open is raced only if there will be someone to compare it with."""
    candidates = run.state.candidates.values()
    if run.state.race.leader or any(one.proposal.origin in ("leader", "carried") for one in candidates):
        return False
    if run.settings.iters or any(one.is_entrant for one in candidates):
        return True
    return not run.past.is_being_confirmed(leader.proposal.fingerprint or "")


def withdraw_submissions(run: Run) -> None:
    """A resumed run must not race a submission that another run took over while it was down."""
    for name, candidate in submissions.entered(run.state).items():
        if candidate.verdict or candidate.is_finalist:
            continue
        if not submissions.still_has(run.setup.workspace, run.folder, name):
            reason = "another run has taken this submission, or it was deleted"
            return race.dismiss(run, candidate, Verdict(status="unfinished", reason=reason))
        if not run.solvers.may_run(candidate.solver):
            return race.dismiss(run, candidate, Verdict(status="unfinished", reason="it needs a sandbox"))
    return None


def accept(run: Run, offer: Offer) -> None:
    proposal = Proposed(
        candidate=next_name(run),
        origin=offer.origin,
        provider=offer.origin,
        idea=offer.proposal.idea,
        kind=offer.proposal.kind,
        parents=offer.parents,
        family=offer.family,
        island=offer.island,
        iteration=offer.iteration,
    )
    admit(run, proposal, offer.proposal.solver)


def readmit(run: Run, earlier: Proposed, origin: Origin) -> None:
    """Admit a candidate of an earlier run, keeping its author and its parents."""
    fresh = {"candidate": next_name(run), "origin": origin, "question": None, "replaces": None}
    admit(run, earlier.model_copy(update=fresh), run.solvers.get(earlier.solver or ""))


def admit(run: Run, proposal: Proposed, solver: Solver) -> None:
    if objection := run.setup.problem.objection(solver):
        return refuse(run, proposal, f"out_of_scope: {objection}")
    run.folder.blobs.put_solver(solver)
    write_tree(run.folder.candidate(proposal.candidate), solver.files)
    proposal = proposal.model_copy(update={"solver": solver.hash})
    try:
        tree = fingerprint(solver)
    except BadProposal as error:
        return refuse(run, proposal, f"{error.kind}: {error}")
    twin = None if proposal.origin in ("file", "carried", "leader") else _twin(run, tree)
    if run.frozen.revision and solver.hash == run.frozen.revision.solver:
        twin = "the same code as the pull request"
    refused = Verdict(status="duplicate", reason=twin) if twin else None
    return run.record(proposal.model_copy(update={"fingerprint": tree, "refused": refused}))


def refuse(run: Run, proposal: Proposed, reason: str) -> None:
    run.record(
        proposal.model_copy(
            update={"refused": Verdict(status="invalid", reason=run.setup.guard.storable(reason))}
        )
    )


def _twin(run: Run, tree: str) -> str | None:
    for candidate in run.state.candidates.values():
        if candidate.proposal.fingerprint == tree and candidate.is_entrant:
            return f"the same code as {candidate.name}"
    if tree == run.solvers.fingerprint(run.frozen.champion):
        return "the same code as the champion"
    keys = (key(run.frozen, tree) for key in (verdict_key, small_gain_key, open_key))
    earlier = next(filter(None, map(run.past.history.verdict, keys)), None)
    if run.frozen.revision and earlier and earlier.startswith("confirmed "):
        return None  # A reviewer may ask for earlier code back. It is then confirmed afresh.
    return earlier and f"raced before: {earlier}"
