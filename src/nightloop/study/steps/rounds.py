"""Which runs a hypothesis gets: a short one first, and a second if that shows promise.

Half of the study's alpha is split between the first runs, and half between the second runs. Those are chosen
before they draw any pair, so the sum still bounds the chance of any wrong confirmation.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from nightloop.engine.state.race_table import Candidate
from nightloop.engine.state.run_state import RunState
from nightloop.stats.leading import Tally, is_worth_a_test
from nightloop.study.events import Ending, Hypothesis, Tested, Tried
from nightloop.study.state import StudyState

_SECOND = "b"
_UNTRUSTED = ("invalid", "failed", "suspect", "gate_failed", "blocked")
# A hypothesis is refuted only if no run of it left the question open.
_PRECEDENCE: tuple[Ending, ...] = ("confirmed", "inconclusive", "out_of_budget", "refuted", "broken_harness")


@dataclass(frozen=True)
class Stage:
    """One run of a hypothesis."""

    hypothesis: Hypothesis
    key: str
    """It names the run in the study's log, its budget and its paper, such as `h1` or `h1b`."""
    run_id: str
    alpha: float
    iters: int


def first_stage(state: StudyState, hypothesis: Hypothesis) -> Stage:
    iters = state.first_iters or state.flags["iters"]
    return Stage(hypothesis, hypothesis.id, hypothesis.run_id, hypothesis.alpha, iters)


def second_stages(state: StudyState) -> list[Stage]:
    """The most promising comes first."""
    if not (state.registered and state.shortlist):
        return []
    by_id = {each.id: each for each in state.hypotheses}
    alpha = state.registered.second_alpha / len(state.shortlist)
    iters = state.flags["iters"] - state.first_iters
    return [
        Stage(by_id[name], name + _SECOND, by_id[name].run_id + _SECOND, alpha, iters)
        for name in state.shortlist
    ]


def stages_of(state: StudyState, hypothesis: Hypothesis) -> list[Stage]:
    """Its first run, and its second once that has been given money."""
    later = (each for each in second_stages(state) if each.hypothesis == hypothesis)
    return [first_stage(state, hypothesis), *(each for each in later if each.key in state.budgets)]


def share_of_money(state: StudyState, stage: Stage) -> float:
    """Its part of what is left. Every iteration that may still be run gets the same."""
    if state.shortlist is not None:
        waiting = [each for each in second_stages(state) if each.key not in state.tried]
        return 1 / len(waiting[waiting.index(stage) :])
    first_runs = sum(each.id not in {*state.tested, *state.tried} for each in state.hypotheses)
    second_iters: int = (state.flags["iters"] - stage.iters) * len(state.hypotheses)
    return stage.iters / (stage.iters * first_runs + second_iters)


def promise_of(run: RunState, ending: Ending) -> float | None:
    """The best gain of its candidates that are ahead of the champion, or None if it deserves no more."""
    if ending in ("confirmed", "broken_harness"):
        return None
    own = (one for one in run.candidates.values() if one.proposal.origin == "model")
    gains = [gain for one in own if (gain := _lead(run, one)) is not None]
    # One whose first budget was too small to tell has not had its chance yet.
    return max(gains, default=0.0 if ending == "out_of_budget" else None)


def _lead(run: RunState, candidate: Candidate) -> float | None:
    if candidate.failed_cell or (candidate.verdict and candidate.verdict.status in _UNTRUSTED):
        return None
    for confirmation in run.confirmations:
        if confirmation.opened.candidate == candidate.name:
            decision = run.decision(confirmation)
            return decision.mean if decision.mean > 0 or decision.verdict == "undecided" else None
    tally = Tally().plus(candidate.gains)
    return tally.mean if is_worth_a_test(tally, 0) else None


def winners_origin(run: RunState) -> str | None:
    """If the run was won in a confirmation that an earlier run had left open, that run's id."""
    won = (
        each.opened for each in run.confirmations if run.winner and each.opened.candidate == run.winner.name
    )
    return next((opened.carried_from for opened in won), None)


def outcome(hypothesis: Hypothesis, runs: Sequence[Tried]) -> Tested:
    """How the hypothesis ends, given how each of its runs did."""
    decisive = min(reversed(runs), key=lambda each: _PRECEDENCE.index(each.ending))
    where = "" if decisive.key == hypothesis.id else f" That was in its second run, {decisive.key}."
    return Tested(
        hypothesis=hypothesis.id,
        ending=decisive.ending,
        reason=decisive.reason + where,
        detail=decisive.detail,
        spent_usd=sum(each.spent_usd for each in runs),
    )
