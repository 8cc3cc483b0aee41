"""Candidates from the tuner: the leader with other constants."""

from nightloop.engine.run import Run
from nightloop.engine.state import development
from nightloop.engine.steps import intake
from nightloop.problem.solver import sha256
from nightloop.search import population, tuner
from nightloop.store.events import Proposed


def count(run: Run) -> int:
    return sum(candidate.proposal.origin == "tuner" for candidate in run.state.candidates.values())


def knows_the_leader(run: Run) -> bool:
    """Whether the challengers and the user's files have been screened."""
    early = (one for one in run.state.candidates.values() if one.proposal.origin in ("bundled", "file"))
    return all(one.verdict or len(one.gains) >= run.state.race.rule.screen for one in early)


def propose(run: Run) -> bool:
    """False if there is nothing left to tune."""
    eligible = [each for each in development.possible_parents(run) if _may_build_on(run, each.solver)]
    parent = population.leader(eligible, run.frozen.champion)
    waiting = [one for one in run.state.candidates.values() if one.proposal.solver and not one.gains]
    pending = [tuning for one in waiting if (tuning := run.tuning(one.solver))]
    observed = [*run.past_memory.observations, *development.attempts(run)]
    seed = int(sha256(f"{run.frozen.run_id}/{count(run)}".encode())[:8], 16)
    tuned = tuner.propose(run.solver(parent), observed, pending, seed)
    if tuned is None:
        return False
    proposal = Proposed(
        candidate=intake.next_name(run),
        origin="tuner",
        provider="tuner",
        idea=tuned.idea,
        kind=tuned.kind,
        parents=(parent,),
        family=_family(run, parent),
        island=next((each.island for each in eligible if each.solver == parent), 0),
        iteration=count(run),
    )
    intake.admit(run, proposal, tuned.solver)
    return True


def _family(run: Run, solver: str) -> str | None:
    """Tuning a model's code does not excuse it from review, unless it is the champion's already."""
    if solver == run.frozen.champion:
        return None
    tonight = (one.proposal for one in run.state.candidates.values() if one.proposal.solver == solver)
    proposal = next(tonight, None)
    return proposal.family if proposal else run.history.family(solver)


def _may_build_on(run: Run, solver: str) -> bool:
    if not run.frozen.authors and _family(run, solver):
        return False  # nobody could review it
    return run.may_run(solver)
