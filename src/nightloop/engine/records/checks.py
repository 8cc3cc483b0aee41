"""What `loop verify` asks of a record hunt, besides recomputing each solution's value."""

from nightloop.store.best.champions import Champion
from nightloop.store.best.solutions import BestSolution
from nightloop.store.best.titles import holders, targets_of
from nightloop.store.events import OUTSIDE
from nightloop.store.evidence import Evidence
from nightloop.store.measurements import gain_between


def flaw_in_count(champion: Champion, evidence: Evidence, predecessor: str | None) -> str | None:
    """Count the titles again, from the evidence alone."""
    count, winner, solver = evidence.titles, evidence.winner, champion.solver.hash
    if count is None or winner is None or winner.proposal.solver != solver:
        return "it names no such solver"
    beaten = evidence.frozen.champion
    if beaten != champion.provenance.parent or predecessor not in (None, beaten):
        return "it replaces another champion"
    if holders(count.titles, count.passed_over)[:1] != [solver]:
        return "the solver does not hold the most targets"
    if targets_of(count.titles, solver) != list(champion.provenance.holds):
        return "the solver holds other targets than those stated"
    family = winner.proposal.family
    needs_review = family is not None and (family != OUTSIDE or bool(evidence.frozen.models))
    if needs_review and not (winner.review and winner.review.verdict == "pass"):
        return "a model wrote the solver, and it passed no review"
    return None


def contradiction(best: BestSolution, evidence: Evidence) -> str | None:
    """A title changes hands only to a better solution, so the store must agree with earlier counts."""
    for title in evidence.titles.titles if evidence.titles else ():
        if (title.target, title.instance, evidence.frozen.rules_hash) != (
            best.target,
            best.instance,
            best.rules_hash,
        ):
            continue
        gain = gain_between(evidence.frozen.metric, title.value, best.value)
        if gain < 0:
            return f"is worse than the {title.value!r} that the run {evidence.run_id} counted"
        if gain == 0 and best.solver != title.solver:
            return f"names another solver than the run {evidence.run_id} did for the same value"
    return None
