"""Deciding that a run is over, and how it ended. What it found is a separate fact."""

from nightloop.engine.results import evaluation
from nightloop.engine.results.claims import claims
from nightloop.engine.run import Run
from nightloop.engine.state import leaders
from nightloop.engine.state.race_table import Candidate
from nightloop.engine.state.run_state import RunState
from nightloop.engine.steps import confirm, measure, race, recheck, reflect, review
from nightloop.engine.steps.proposing import calls
from nightloop.models.roles import GENERATION
from nightloop.stats.racing import Standing
from nightloop.store.events import Concluded, Ended, Leader, Status, Verdict


def when_research_is_done(run: Run) -> None:
    state = run.state
    if state.confirming or state.finalist or not state.proposing_ended:
        return
    if not state.winner:
        carry_on_first = race.is_over(run) and confirm.has_one_to_carry_on(run)
        still_racing = not race.is_over(run) and (review.wants_a_finalist(run) or run.frozen.is_short)
        if carry_on_first or still_racing or review.next_finalist(run):
            return
    run.jobs.cancel("race/")
    reflect.ask(run)
    if measure.run_baseline(run) and not state.conversation.open():
        status, detail = research_status(state)
        if status == "provider_unavailable" and not state.winner and not _has_open_question(state):
            run.record(Ended(status=status, detail=detail))
        elif recheck.use_spare_time(run):
            conclude(run, state.proposing_ended.reason)


def when_reruns_are_done(run: Run) -> None:
    if measure.rerun_champion(run) and recheck.use_spare_time(run):
        conclude(run, "evaluated" if run.clock.fits(1) else run.clock.nearest_limit())


def conclude(run: Run, stop_reason: str) -> None:
    """End the measuring now. An open confirmation is left undecided, to be carried on."""
    state = run.state
    run.jobs.cancel()
    calls.hang_up(run)
    race.judge(run)
    if state.confirming:
        confirm.close(run, state.confirming)
    standings = state.race.standings(closed=state.field_closed).copy()
    leader = leaders.next_leader(state)
    out_of_alpha = run.frozen.mode == "research" and run.past.lifetime_spent >= run.settings.lifetime_alpha
    for candidate in state.candidates.values():
        if not candidate.verdict:
            standing = standings.get(candidate.name)
            leads = leader and leader.solver == candidate.solver and not candidate.is_finalist
            race.dismiss(
                run,
                candidate,
                _as_leader(run, leader) if leader and leads else _final_verdict(run, candidate, standing),
            )
    status, detail = research_status(state) if run.frozen.mode == "research" else _rerun_status(state)
    run.record(
        Concluded(
            status=status,
            stop_reason=stop_reason,
            detail=detail,
            claims=claims(run),
            leader=leader,
            out_of_alpha=out_of_alpha,
        )
    )


def _as_leader(run: Run, leader: Leader) -> Verdict:
    small = ", though it is ahead by less than --min-effect" if leader.gain < run.settings.min_effect else ""
    return Verdict(status="runner_up", reason=f"it is the leader that later runs build on{small}")


def _final_verdict(run: Run, candidate: Candidate, standing: Standing | None) -> Verdict:
    settled = standing and (standing.wanted <= len(candidate.gains) or (run.state.winner and candidate.gains))
    if standing and settled and not candidate.is_finalist:
        if standing.mean <= 0:
            return Verdict(status="lost", reason="not ahead of the champion")
        if standing.mean < run.settings.min_effect:
            return Verdict(status="lost", reason="ahead by less than --min-effect")
        return Verdict(status="runner_up", reason="ahead of the champion in the race")
    return Verdict(status="unfinished", reason="the run ended before it was judged")


def _has_open_question(state: RunState) -> bool:
    """Only a concluded run hands its undecided confirmation on to the next."""
    return any(each.decision and each.decision.verdict == "undecided" for each in state.confirmations)


def research_status(state: RunState) -> tuple[Status, str]:
    ending = state.proposing_ended
    why = ending.detail if ending else ""
    replies = [one for one in state.candidates.values() if one.proposal.origin == "model"]
    asked = any(each.calls for each in state.conversation.about(GENERATION))
    if ending and ending.reason == "prompt_refused" and not replies:
        return "no_work", why
    if asked and not any(one.proposal.fingerprint for one in replies):
        if ending and ending.reason == "provider_unavailable" and not replies:
            return "provider_unavailable", f"No provider answered: {why}"
        labs = (each.lab_ended for each in state.conversation.about(GENERATION))
        if not replies and (reasons := [lab.detail for lab in labs if lab and lab.how == "gave_up"]):
            return "no_work", f"No candidate was submitted. The last author gave up: {reasons[-1]}"
        last = replies[-1].verdict.reason if replies and replies[-1].verdict else why or "none came in time"
        return "no_work", f"No provider gave a usable reply: {last}"
    paired = any(len(each.finished) > len(each.opened.carried) for each in state.confirmations)
    if not paired and not any(one.cells for one in state.candidates.values()):
        return "no_work", f"No candidate was raced. {why or _nothing_raced(state)}"
    return "completed", ""


def _nothing_raced(state: RunState) -> str:
    refusals = [f"{one.name}: {one.verdict.reason}." for one in state.candidates.values() if one.verdict]
    if refusals:
        return refusals[-1]
    return "There was none to race." if state.settings.iters == 0 else "The run ended too soon."


def _rerun_status(state: RunState) -> tuple[Status, str]:
    if not state.measurements:
        return "no_work", "The run ended before any cell had finished."
    if failed := next((each.cell for each in state.measurements if each.cell.failure), None):
        return "check_failed", f"The champion failed a cell: {race.disqualification(failed).reason}"
    if (drift := evaluation.drift(state)) and drift.regressed:
        return "check_failed", f"The champion has regressed: {drift.mean:+.3%} against its own evidence."
    return "completed", ""
