"""Following who holds what, and working out which holder should be the champion."""

from nightloop.engine.records.table import HuntTable
from nightloop.engine.run import Run
from nightloop.engine.state.race_table import Candidate
from nightloop.engine.steps import intake, race
from nightloop.store.best.titles import TitlesRead, TitleTaken, holders
from nightloop.store.events import OUTSIDE, FinalistNamed, Proposed, Verdict


def hunt_of(run: Run) -> HuntTable:
    assert run.state.hunt
    return run.state.hunt


def follow(run: Run) -> None:
    """Record each solution that has been stored since the last look."""
    hunt = hunt_of(run)
    if hunt.counted:
        return
    titles = run.stored_titles.read()
    if hunt.opening is None:
        barred = run.stored_titles.barred({title.solver for title in titles})
        run.record(TitlesRead(titles=tuple(titles), barred=barred))
    for title in titles:
        if title != hunt.titles.get(title.target):
            run.record(TitleTaken(title=title))


def passed_over(run: Run) -> dict[str, str]:
    """Why each holder that may not become the champion may not. Its solutions stand all the same."""
    reasons = {solver: _objection(run, solver) for solver in holders(hunt_of(run).titles.values())}
    return {solver: reason for solver, reason in reasons.items() if reason}


def best_solver(run: Run) -> str:
    """The solver that would be the champion if the run ended now and its review, if it needs one, passed."""
    return next(iter(holders(hunt_of(run).titles.values(), passed_over(run))), run.frozen.champion)


def live_candidate(run: Run, solver: str) -> Candidate | None:
    alike = (one for one in run.state.candidates.values() if one.proposal.solver == solver)
    return next((one for one in alike if not one.verdict), None)


def admit_holder(run: Run, solver: str) -> None:
    """A solver from the lab or from an earlier run has to be a candidate in order to be promoted."""
    credit = hunt_of(run).credit_of(solver)
    assert credit
    proposal = Proposed(candidate=intake.next_name(run), origin="carried", **credit.model_dump())
    intake.admit(run, proposal, run.solvers.get(solver))


def name_finalist(run: Run) -> None:
    """Once no more candidates are coming, the best solver is the finalist, and so gets its review."""
    state = run.state
    is_time = race.is_over(run) or (state.proposing_ended and run.clock.left_to_race(run.jobs.workers()) <= 0)
    if not is_time:
        return
    best = best_solver(run)
    if finalist := state.finalist:
        if finalist.solver != best and (finalist.review or not finalist.proposal.family):
            race.dismiss(run, finalist, Verdict(status="runner_up", reason="another solver overtook it"))
    elif best != run.frozen.champion:
        if candidate := live_candidate(run, best):
            run.record(FinalistNamed(candidate=candidate.name))
        else:
            admit_holder(run, best)


def _objection(run: Run, solver: str) -> str | None:
    hunt, live = hunt_of(run), live_candidate(run, solver)
    if solver == run.frozen.champion or (live and live.proposal.origin == "file"):
        return None
    for one in run.state.candidates.values():
        ruled_out = one.verdict and one.verdict.status in ("blocked", "suspect", "invalid")
        if one.proposal.solver == solver and one.verdict and ruled_out:
            return one.verdict.reason
    if hunt.opening and solver in hunt.opening.barred:
        return hunt.opening.barred[solver]
    origin = live.proposal if live else hunt.credit_of(solver)
    if origin is None:
        return "its source was not kept"
    if origin.family not in (None, OUTSIDE) and not run.frozen.models:
        return "a model wrote it, and this run has no model to review it"
    return None if run.solvers.may_run(solver) else "it needs a sandbox"
