"""Admitting candidates. What cannot run, or has been judged before, never costs a cell."""

from nightloop.engine.run import Run
from nightloop.engine.state.history import open_key, small_gain_key, verdict_key
from nightloop.files import write_tree
from nightloop.problem.solver import Solver
from nightloop.search.fingerprint import fingerprint
from nightloop.search.proposal import BadProposal
from nightloop.store.events import Origin, Proposed, Verdict


def next_name(run: Run) -> str:
    return f"c{len(run.state.candidates) + 1}"


def admit_entrants(run: Run) -> None:
    """Before all others: the --candidate files, the challengers, and a finalist left unreviewed."""
    for index, entrant in enumerate(run.frozen.entrants):
        if index >= len(run.state.candidates):
            proposal = Proposed(
                candidate=next_name(run),
                origin=entrant.origin,
                provider=entrant.origin,
                idea=entrant.name,
                kind=entrant.name.removesuffix(".py"),
                island=index,
            )
            admit(run, proposal, run.solver(entrant.solver))
    if (
        (earlier := run.unreviewed)
        and len(run.state.candidates) == len(run.frozen.entrants)
        and not run.state.iterations
    ):
        readmit(run, earlier, "remembered")


def readmit(run: Run, earlier: Proposed, origin: Origin) -> None:
    """A candidate of an earlier run, with its author and lineage."""
    fresh = {"candidate": next_name(run), "origin": origin, "question": None, "replaces": None}
    admit(run, earlier.model_copy(update=fresh), run.solver(earlier.solver or ""))


def admit(run: Run, proposal: Proposed, solver: Solver) -> None:
    if objection := run.problem.objection(solver):
        return refuse(run, proposal, f"out_of_scope: {objection}")
    run.blobs.put_solver(solver)
    write_tree(run.folder.candidate(proposal.candidate), solver.files)
    proposal = proposal.model_copy(update={"solver": solver.hash})
    try:
        tree = fingerprint(solver)
    except BadProposal as error:
        return refuse(run, proposal, f"{error.kind}: {error}")
    twin = None if proposal.origin in ("file", "carried") else _twin(run, tree)
    refused = Verdict(status="duplicate", reason=twin) if twin else None
    return run.record(proposal.model_copy(update={"fingerprint": tree, "refused": refused}))


def refuse(run: Run, proposal: Proposed, reason: str) -> None:
    run.record(
        proposal.model_copy(update={"refused": Verdict(status="invalid", reason=run.storable(reason))})
    )


def _twin(run: Run, tree: str) -> str | None:
    for candidate in run.state.candidates.values():
        if candidate.proposal.fingerprint == tree and candidate.is_entrant:
            return f"the same code as {candidate.name}"
    if tree == run.champion_fingerprint:
        return "the same code as the champion"
    keys = (key(run.frozen, tree) for key in (verdict_key, small_gain_key, open_key))
    earlier = next(filter(None, map(run.history.verdict, keys)), None)
    return earlier and f"raced before: {earlier}"
