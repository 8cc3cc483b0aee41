"""Ending a record hunt: counting the titles, and saying what may be claimed."""

from nightloop.engine.records import cells, titles
from nightloop.engine.records.titles import hunt_of
from nightloop.engine.results.claims import release_objection
from nightloop.engine.run import Run
from nightloop.engine.state.race_table import Candidate
from nightloop.engine.steps import race, reflect, review
from nightloop.engine.steps.conclude import research_status
from nightloop.engine.steps.proposing import calls
from nightloop.models.roles import GENERATION
from nightloop.store.best.titles import TitlesCounted, holders
from nightloop.store.events import Claims, Concluded, Ended, Status, Verdict
from nightloop.store.measurements import gap_to_record


def when_counted(run: Run) -> None:
    """A run that was cut off after its count has only to finish concluding."""
    if counted := hunt_of(run).counted:
        conclude(run, counted.stop_reason)


def when_done(run: Run) -> None:
    state = run.state
    if not state.proposing_ended or not state.field_closed or not cells.first_cells_are_done(run):
        return
    if state.finalist and not review.is_cleared(run, state.finalist):
        return
    reflect.ask(run)
    if state.conversation.open() or run.jobs.running() or cells.spare_target(run):
        return
    status, detail = _status(run)
    if status == "provider_unavailable" and not state.finalist:
        run.record(Ended(status=status, detail=detail))
    else:
        conclude(run, state.proposing_ended.reason)


def conclude(run: Run, stop_reason: str) -> None:
    run.jobs.cancel()
    calls.hang_up(run)
    titles.follow(run)
    cells.judge(run)
    if not hunt_of(run).counted:
        _remember_blocks(run)
        run.record(_count(run, stop_reason))
    for candidate in run.state.candidates.values():
        if not candidate.verdict:
            race.dismiss(run, candidate, _final_verdict(run, candidate))
    status, detail = _status(run)
    run.record(Concluded(status=status, stop_reason=stop_reason, detail=detail, claims=_claims(run)))


def _remember_blocks(run: Run) -> None:
    for one in run.state.candidates.values():
        is_judged = one.verdict and (one.objection or one.verdict.status == "suspect")
        if one.verdict and is_judged and hunt_of(run).held_by(one.solver):
            run.stored_titles.finders.block(one.solver, one.verdict.reason)


def _count(run: Run, stop_reason: str) -> TitlesCounted:
    may_promote = stop_reason not in ("stopped", "champion_changed")
    hunt, passed_over, winner = hunt_of(run), titles.passed_over(run), None
    for solver in holders(hunt.titles.values(), passed_over) if may_promote else ():
        if solver == run.frozen.champion:
            break
        if not titles.live_candidate(run, solver):
            titles.admit_holder(run, solver)
        candidate = titles.live_candidate(run, solver)
        if candidate and review.is_cleared(run, candidate):
            winner = candidate.name
            break
        passed_over[solver] = "the run ended before it had passed a review"
    return TitlesCounted(
        titles=tuple(hunt.titles.values()), passed_over=passed_over, winner=winner, stop_reason=stop_reason
    )


def _final_verdict(run: Run, candidate: Candidate) -> Verdict:
    hunt = hunt_of(run)
    if hunt.counted and candidate.solver in hunt.counted.passed_over:
        return Verdict(status="unfinished", reason=hunt.counted.passed_over[candidate.solver])
    if len(candidate.gains) < len(hunt.targets) and not hunt.held_by(candidate.solver):
        return Verdict(status="unfinished", reason="the run ended before it was judged")
    is_ahead = hunt.held_by(candidate.solver) or (candidate.mean_gain or 0) > 0
    return Verdict(status="runner_up" if is_ahead else "lost", reason=hunt.outcome(candidate))


def _status(run: Run) -> tuple[Status, str]:
    """The champion's own cells are work here. They do not make up for models or files that were no use."""
    state = run.state
    status, detail = research_status(state)
    refused = state.proposing_ended and state.proposing_ended.reason == "prompt_refused"
    broken = any(one.verdict and one.verdict.status == "invalid" for one in state.candidates.values())
    if state.conversation.about(GENERATION) or refused or broken or not state.cells:
        return status, detail
    return "completed", ""


def _claims(run: Run) -> Claims:
    hunt, frozen, winner = hunt_of(run), run.frozen, run.state.winner
    records = {
        target: title
        for target, title in hunt.taken.items()
        if target in frozen.records
        and gap_to_record(frozen.metric, frozen.records[target].value, title.value) < 0
    }
    held = [title for title in hunt.titles.values() if winner and title.solver == winner.solver]
    claimed = [title.cell for title in (*records.values(), *held)]
    why_not = (
        release_objection(run, claimed) if claimed else "there is no new champion, and no record was beaten"
    )
    beaten = {target: title.value for target, title in records.items()}
    return Claims(beats_record=beaten, publishable=not why_not, why_not=why_not)
