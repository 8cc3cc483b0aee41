"""How a hypothesis ended: a pure function of its run's ledger. Only its own candidates count."""

from nightloop.engine.state.race_table import Candidate
from nightloop.engine.state.run_state import RunState
from nightloop.models.roles import REVIEW
from nightloop.stats.intervals import interval
from nightloop.study.events import Ending

_LIMITS = ("budget", "deadline", "gpu_minutes")
_NEVER_RAN = ("invalid", "failed", "suspect")


def ending_of(state: RunState) -> tuple[Ending, str]:
    """Returns a concluded run's ending and the reason, which is fixed text because it goes into a prompt."""
    own = [one for one in state.candidates.values() if one.proposal.origin == "model"]
    statuses = [one.verdict.status for one in own if one.verdict]
    tested = [one for one in own if one.gains and one.verdict and one.verdict.status not in _NEVER_RAN]
    if _champion_mostly_failed(state):
        return "broken_harness", "The champion failed most of its cells, so no comparison with it holds."
    if state.winner and state.winner.proposal.origin == "model":
        return "confirmed", f"Its candidate {state.winner.name} beat the champion on fresh pairs."
    if "suspect" in statuses:
        return "broken_harness", "A value lay far beyond a record, so the verifier is in doubt."
    if tested and all(_falls_short(state, one) for one in tested):
        return "refuted", "Every candidate for it that ran fell clearly short of the threshold."
    if state.winner:
        return "inconclusive", "A solver that was not written for it won the run before it was decided."
    stop_reason = state.concluded.stop_reason if state.concluded else ""
    if stop_reason == "stopped":
        return "inconclusive", "Its run was stopped before it was decided."
    if (not statuses and stop_reason in _LIMITS) or any(_was_cut_short(state, one) for one in own):
        return "out_of_budget", "Its money or time ran out before it was decided."
    if all(status in _NEVER_RAN for status in statuses):
        return "broken_harness", "No candidate for it ran properly, so the idea was never tested."
    return "inconclusive", "No candidate for it was confirmed, and the measurements do not rule it out."


def _champion_mostly_failed(state: RunState) -> bool:
    cells = [cell for cell in state.all_cells() if cell.solver == state.frozen.champion]
    return 2 * sum(cell.failure is not None for cell in cells) > len(cells)


def _falls_short(state: RunState, candidate: Candidate) -> bool:
    """Tells whether its whole 95% interval is at or below the threshold. Confirmation overrules the race."""
    threshold = state.settings.min_effect
    for confirmation in state.confirmations:
        if confirmation.opened.candidate == candidate.name:
            return state.decision(confirmation).high <= threshold
    return len(candidate.gains) > 1 and interval(candidate.gains)[1] <= threshold


def _was_cut_short(state: RunState, candidate: Candidate) -> bool:
    """Reaching a limit is a normal end, unless it left this candidate's race, review or test unfinished."""
    review = state.conversation.find(REVIEW, candidate.name)
    if review and review.unanswered and review.unanswered.cause in _LIMITS:
        return True
    status = candidate.verdict.status if candidate.verdict else None
    own = (each for each in state.confirmations if each.opened.candidate == candidate.name)
    short_of_pairs = any(len(each.pairs) < each.opened.plan.pairs_per_night for each in own)
    return status == "unfinished" or (status == "undecided" and short_of_pairs)
