"""The one test that can promote: finalist against champion, on pairs that the race never saw."""

import math
import secrets
from dataclasses import replace
from functools import partial

from nightloop.engine.cells.draws import champion_goes_first, pair_draw
from nightloop.engine.run import Run
from nightloop.engine.state.history import OpenConfirmation
from nightloop.engine.state.race_table import Candidate
from nightloop.engine.state.run_state import Confirmation
from nightloop.engine.steps import floors, intake, race, review
from nightloop.stats.confirmation import Decision, plan_confirmation
from nightloop.stats.leading import thorough_pairs
from nightloop.store.events import ConfirmationOpened, Decided, Paired, Verdict
from nightloop.store.measurements import CellRecord, Pair, held_to

FEWEST_FOR_INTERVAL = 6


def carry_on(run: Run) -> None:
    """An earlier night's undecided confirmation goes before tonight's finalist."""
    if review.is_time_for_a_finalist(run) and has_one_to_carry_on(run):
        claimed = run.past.history.claim_open_confirmation(run.frozen, partial(_may_carry_on, run))
        if claimed:
            _reopen(run, claimed)


def has_one_to_carry_on(run: Run) -> bool:
    if run.state.confirmations or run.frozen.is_short:
        return False
    return run.past.history.can_carry_on(run.frozen, partial(_may_carry_on, run))


def advance(run: Run) -> None:
    state = run.state
    finalist = None if state.confirming else state.finalist
    if finalist and floors.are_measured(run, finalist) and review.is_cleared(run, finalist):
        _open(run, finalist)
    confirmation = state.confirming
    if confirmation is None:
        return
    run.jobs.cancel("race/")
    failed = any(pair.candidate.failure for pair in confirmation.finished.values())
    if not failed and state.decision(confirmation).verdict == "undecided":
        _draw_pairs(run, confirmation)
        if run.jobs.running("pair/") or (run.jobs.workers() == 0 and run.clock.fits(2)):
            return
    close(run, confirmation)


def close(run: Run, confirmation: Confirmation) -> None:
    run.jobs.cancel("pair/")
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
    settings, frozen = run.settings, run.frozen
    most = review.run_share_of_alpha(run)
    spending = run.past.history.spend_alpha(frozen, finalist.name, most, settings.lifetime_alpha)
    if not spending.alpha:  # Another run has spent it since this one looked.
        run.past.lifetime_spent = spending.spent_before
        race.dismiss(run, finalist, Verdict(status="unfinished", reason="--lifetime-alpha is used up"))
        return
    plan = plan_confirmation(
        finalist.gains,
        alpha=spending.alpha,
        min_effect=settings.min_effect,
        seed_count=settings.seed_count,
        targets=len(frozen.targets),
        thorough_pairs=thorough_pairs(settings.thorough_pairs, run.clock.cells_left(run.jobs.workers()) / 2),
        one_instance=len(frozen.targets) == len(frozen.population.targets) == 1
        and not frozen.population.generated,
    )
    plan = replace(
        plan,
        lifetime_alpha=settings.lifetime_alpha,
        spent_before=spending.spent_before,
        journal_entry=spending.journal_entry,
    )
    run.record(
        ConfirmationOpened(
            candidate=finalist.name,
            plan=plan,
            secret=secrets.token_hex(16),
            earlier_confirmations=spending.earlier_confirmations,
        )
    )


def _may_carry_on(run: Run, earlier: OpenConfirmation) -> bool:
    plan, settings = earlier.opened.plan, run.settings
    # The first release had no --lifetime-alpha, so its confirmations are not held to one.
    lifetime = plan.spent_before + plan.alpha if plan.lifetime_alpha else 0
    strict_enough = (
        plan.min_effect >= settings.min_effect
        and plan.alpha <= settings.alpha
        and lifetime <= settings.lifetime_alpha
    )
    return strict_enough and run.solvers.may_run(earlier.proposal.solver or "")


def _reopen(run: Run, earlier: OpenConfirmation) -> None:
    carried = [one.name for one in run.state.candidates.values() if one.proposal.origin == "carried"]
    name = carried[0] if carried else intake.next_name(run)
    if not carried:
        intake.readmit(run, earlier.proposal, "carried")
    for pair in (*earlier.opened.carried, *earlier.opened.carried_siblings):
        for solution in filter(None, (pair.champion.solution, pair.candidate.solution)):
            run.folder.blobs.put(run.past.history.blobs.get(solution))
    run.record(earlier.opened.model_copy(update={"candidate": name}))


def _draw_pairs(run: Run, confirmation: Confirmation) -> None:
    opened = confirmation.opened
    tonight = len(opened.carried) + opened.plan.pairs_per_night
    for index in range(
        len(confirmation.pairs), tonight if math.isinf(run.clock.left()) else opened.plan.max_pairs
    ):
        if run.jobs.free_workers() <= 0 or not run.clock.fits(2):
            return
        if index not in confirmation.finished and not run.jobs.is_running(f"pair/{opened.candidate}/{index}"):
            _start_pair(run, opened, index)


def _start_pair(run: Run, opened: ConfirmationOpened, index: int) -> None:
    def record(champion: CellRecord, candidate: CellRecord) -> None:
        pair = Pair(index=index, champion=champion, candidate=held_to(champion, candidate))
        run.record(Paired(candidate=opened.candidate, pair=pair))

    job, finalist = f"pair/{opened.candidate}/{index}", run.state.candidates[opened.candidate].solver
    draw = pair_draw(run.frozen.population, opened.secret, index)
    run.jobs.start_pair(job, finalist, draw, champion_goes_first(opened.secret, index), record)
