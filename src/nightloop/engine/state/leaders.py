"""The leader: the best solver so far on development results, which one run hands on to the next."""

from itertools import takewhile

from nightloop.engine.state.race_table import Candidate
from nightloop.engine.state.run_state import RunState
from nightloop.stats.gain import mean
from nightloop.stats.leading import Tally, differences
from nightloop.store.events import Leader, LeaderStep

MOST_STEPS = 60
_NOT_JUDGED = ("undecided", "unfinished", "runner_up")


def tally_of(state: RunState, candidate: Candidate) -> Tally:
    """Its gains on the champion: tonight's and, for the leader, those of the nights since it was chosen."""
    earlier = _as_leader(state, candidate)
    return (earlier.tally if earlier else Tally()).plus(candidate.gains)


def nights_in_the_lead(state: RunState, candidate: Candidate) -> int:
    earlier = _as_leader(state, candidate)
    return earlier.nights if earlier else 0


def next_leader(state: RunState) -> Leader | None:
    """The leader that this run leaves behind. Ask before the candidates get their last verdicts."""
    if not state.frozen.keeps_leader:
        return None
    tested = {one.solver for one in state.candidates.values() if one.proposal.solver and _is_out(one)}
    ranked = state.race.best_first(also=[one.name for one in state.candidates.values() if not _is_out(one)])
    best = next((one for one in ranked if one.solver not in tested), None)
    if state.winner:
        return _ahead_of_the_winner(state, best, state.winner) if best else None
    earlier, incumbent = state.frozen.leader, state.race.leader
    if earlier is None or earlier.solver in tested:
        return _leader(state, best) if best else None
    if incumbent is None or len(incumbent.gains) < state.race.rule.full:
        return earlier  # It has not had its chance tonight.
    if best is None and tally_of(state, incumbent).mean > 0:
        best = incumbent
    return _leader(state, best) if best else None


def _as_leader(state: RunState, candidate: Candidate) -> Leader | None:
    return state.frozen.leader if candidate is state.race.leader else None


def _is_out(candidate: Candidate) -> bool:
    """A finalist that nobody was there to review has not been judged, and neither has a second copy."""
    if candidate.verdict is None or candidate.proposal.refused:
        return False
    if candidate.verdict.status == "blocked":
        return candidate.objection is not None
    return candidate.verdict.status not in _NOT_JUDGED


def _leader(state: RunState, best: Candidate) -> Leader:
    """A new leader was chosen for tonight's gains, which flatter it, so its tally starts afterwards."""
    if earlier := _as_leader(state, best):
        tally = tally_of(state, best)
        return earlier.model_copy(update={"gain": tally.mean, "tally": tally, "nights": earlier.nights + 1})
    line = line_of(state, best)[-MOST_STEPS:]
    return Leader(
        proposal=best.proposal, gain=best.mean_gain or 0.0, line=line, rules_hash=state.frozen.rules_hash
    )


def _ahead_of_the_winner(state: RunState, best: Candidate, winner: Candidate) -> Leader | None:
    """While an earlier night's finalist is confirmed, tonight's race may already have improved on it."""
    line = line_of(state, best)
    solvers = [step.solver for step in line]
    if winner.solver not in solvers[:-1]:
        return None
    line = line[solvers.index(winner.solver) + 1 :]
    gain = sum(step.gain for step in line)
    leader = Leader(proposal=best.proposal, gain=gain, line=line, rules_hash=state.frozen.rules_hash)
    return leader if gain > 0 else None


def line_of(state: RunState, candidate: Candidate) -> tuple[LeaderStep, ...]:
    """The changes that lead from the champion to this candidate, with what each seems to add."""
    if earlier := _as_leader(state, candidate):
        return earlier.line
    proposal = candidate.proposal
    before = takewhile(lambda one: one is not candidate, state.candidates.values())
    parent = next((one for one in before if one.is_entrant and one.solver in proposal.parents[:1]), None)
    gain = candidate.mean_gain or 0.0
    if parent and parent.gains and candidate.gains:
        gain = mean(differences(candidate.gains, parent.gains))
    step = LeaderStep(
        solver=candidate.solver,
        run_id=state.frozen.run_id,
        provider=proposal.provider,
        idea=proposal.idea,
        gain=gain,
    )
    return (*line_of(state, parent), step) if parent else (step,)
