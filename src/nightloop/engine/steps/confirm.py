"""The one test that can promote: finalist against champion, on pairs that the race never saw."""

import secrets
from dataclasses import replace

from nightloop.engine.cells import jobs
from nightloop.engine.cells.draws import champion_goes_first, pair_draw
from nightloop.engine.run import Run
from nightloop.engine.state.history import OpenConfirmation
from nightloop.engine.state.race_table import Candidate
from nightloop.engine.state.run_state import Confirmation
from nightloop.engine.steps import floors, intake, race, review
from nightloop.stats.confirmation import Decision, plan_confirmation
from nightloop.store.events import ConfirmationOpened, Decided, Paired, Verdict
from nightloop.store.measurements import CellRecord, Pair

FEWEST_FOR_INTERVAL = 6


def carry_on(run: Run) -> None:
    """An earlier night's undecided confirmation goes before tonight's finalist."""
    if review.is_time_for_a_finalist(run) and not run.state.confirmations and run.parked:
        _reopen(run, run.parked)


def advance(run: Run) -> None:
    state = run.state
    finalist = None if state.confirming else state.finalist
    if finalist and floors.are_measured(run, finalist) and review.is_cleared(finalist):
        _open(run, finalist)
    confirmation = state.confirming
    if confirmation is None:
        return
    jobs.cancel(run, "race/")
    failed = any(pair.candidate.failure for pair in confirmation.finished.values())
    if not failed and state.decision(confirmation).verdict == "undecided":
        _draw_pairs(run, confirmation)
        if jobs.running(run, "pair/") or (run.pool.capacity() == 0 and run.clock.fits(2)):
            return
    close(run, confirmation)


def close(run: Run, confirmation: Confirmation) -> None:
    jobs.cancel(run, "pair/")
    decision = run.state.decision(confirmation)
    failed = next((pair.candidate for pair in confirmation.finished.values() if pair.candidate.failure), None)
    if failed:
        verdict = race.disqualification(failed)
        decision = replace(decision, verdict="rejected")
    elif decision.verdict == "confirmed" and (
        missed := floors.missed_floor(run.frozen, confirmation.pairs[: decision.pairs])
    ):
        verdict, decision = Verdict(status="rejected", reason=missed), replace(decision, verdict="rejected")
    else:
        verdict = Verdict(status=decision.verdict, reason=describe(decision))
    run.record(Decided(candidate=confirmation.opened.candidate, decision=decision, verdict=verdict))


def describe(decision: Decision) -> str:
    if decision.pairs < FEWEST_FOR_INTERVAL:
        return f"{decision.pairs} fresh pairs so far"
    return (
        f"{decision.mean:+.3%} (95% interval {decision.low:+.3%} to {decision.high:+.3%}) "
        f"over {decision.pairs} fresh pairs"
    )


def _open(run: Run, finalist: Candidate) -> None:
    settings = run.settings
    plan = plan_confirmation(
        finalist.gains,
        alpha=review.next_alpha(run),
        min_effect=settings.min_effect,
        seed_count=settings.seed_count,
        targets=len(run.frozen.targets),
    )
    earlier = run.history.spend_alpha(run.frozen, finalist.name, plan.alpha)
    secret = secrets.token_hex(16)
    run.record(
        ConfirmationOpened(candidate=finalist.name, plan=plan, secret=secret, earlier_confirmations=earlier)
    )


def _reopen(run: Run, parked: OpenConfirmation) -> None:
    carried = [one.name for one in run.state.candidates.values() if one.proposal.origin == "carried"]
    name = carried[0] if carried else intake.next_name(run)
    if not carried:
        intake.readmit(run, parked.proposal, "carried")
    for pair in (*parked.opened.carried, *parked.opened.carried_siblings):
        for solution in filter(None, (pair.champion.solution, pair.candidate.solution)):
            run.blobs.put(run.history.blobs.get(solution))
    run.record(parked.opened.model_copy(update={"candidate": name}))


def _draw_pairs(run: Run, confirmation: Confirmation) -> None:
    opened = confirmation.opened
    for index in range(len(confirmation.pairs), len(opened.carried) + opened.plan.pairs_per_night):
        if jobs.free_workers(run) <= 0 or not run.clock.fits(2):
            return
        if index not in confirmation.finished and not jobs.is_running(
            run, f"pair/{opened.candidate}/{index}"
        ):
            _start_pair(run, opened, index)


def _start_pair(run: Run, opened: ConfirmationOpened, index: int) -> None:
    def record(champion: CellRecord, candidate: CellRecord) -> None:
        pair = Pair(index=index, champion=champion, candidate=candidate)
        run.record(Paired(candidate=opened.candidate, pair=pair))

    job, finalist = f"pair/{opened.candidate}/{index}", run.state.candidates[opened.candidate].solver
    draw = pair_draw(run.frozen.population, opened.secret, index)
    jobs.start_pair(run, job, finalist, draw, champion_goes_first(opened.secret, index), record)
