"""Handing what a run learned to the runs after it."""

from nightloop.engine.cells import old_cells, race_cells
from nightloop.engine.run import Run
from nightloop.engine.state.history import (
    Lessons,
    OpenConfirmation,
    cell_setting,
    leader_key,
    open_key,
    pair_setting,
    small_gain_key,
    verdict_key,
)
from nightloop.engine.state.race_table import Candidate
from nightloop.engine.state.run_state import Confirmation
from nightloop.search.diffs import diff
from nightloop.search.memory import TUNING_KIND, Archived, Attempt, archived
from nightloop.store.events import Leader, Promoted, Proposed
from nightloop.store.measurements import Pair

FINAL_STATUSES = ("failed", "suspect", "gate_failed", "blocked", "rejected")


def remember(run: Run) -> None:
    state, frozen = run.state, run.frozen
    if frozen.mode != "research":
        return
    attempts = [attempt.replace(racing=False) for attempt in run.development.attempts()]
    # Only a solver that can still be a parent, or show in a prompt as a diff, is worth keeping.
    for miss in run.development.snapshot().memory.near_misses:
        for solver in filter(run.solvers.has, (miss.solver, miss.champion, *miss.parents)):
            run.past.history.blobs.put_solver(run.solvers.get(solver))
    champion_cells, replaced = (
        ([], []) if frozen.race_salt else old_cells.to_keep(state, run.past.champion_cells)
    )
    lessons = Lessons(
        attempts=tuple(attempts),
        archive=tuple(_archived(run, attempt) for attempt in attempts if attempt.kind != TUNING_KIND),
        retrospective=state.retrospective,
        verdicts={
            _key(run, one): f"{one.verdict.status} in run {frozen.run_id}"
            for one in state.candidates.values()
            if one.proposal.fingerprint and one.verdict and _is_final(one, state.promoted)
        },
        families={
            one.solver: one.proposal.family
            for one in state.candidates.values()
            if one.cells and one.proposal.family
        },
        unreviewed={frozen.champion: _unreviewed(run)}
        if frozen.authors and run.settings.iters and not frozen.revision
        else {},
        leaders=_leaders(run),
        setting=cell_setting(frozen),
        champion_cells=tuple(
            cell.model_copy(update={"reused": True, "solution": None, "log": None})
            for cell in champion_cells
            if not frozen.imported  # Its authors need the log, which holds the evaluator's artefacts.
        ),
        replaces_cells=tuple(replaced),
        found_mismatch=any(check.mismatch for check in state.old_cells.values()),
        lost_to_old_cells=tuple(
            _key(run, one)
            for one in state.candidates.values()
            if one.verdict
            and one.verdict.status == "lost"
            and any(cell.reused for cell in one.champion_cells)
        ),
        left_open=tuple(
            _left_open(run, each)
            for each in state.confirmations
            if state.decision(each).verdict == "undecided"
        ),
    )
    run.past.history.add(frozen, lessons)


def _leaders(run: Run) -> dict[str, Leader | None]:
    """After a promotion, the old champion has no leader any more, and the new one may have."""
    state, frozen, history = run.state, run.frozen, run.past.history
    if not state.concluded:
        return {}
    leader, key = state.concluded.leader, leader_key(frozen.champion, run.settings.targets, frozen.seconds)
    if leader:
        history.blobs.put_solver(run.solvers.get(leader.solver))
    if frozen.keeps_leader and state.winner:
        next_key = leader_key(state.winner.solver, run.settings.targets, frozen.seconds)
        return {key: None, next_key: leader} if leader else {key: None}
    stored = history.leader(key)
    if stored and not history.blobs.has_solver(stored.solver):
        stored = None
    if frozen.keeps_leader and _may_replace(stored, frozen.leader, leader):
        return {key: leader}
    # A run that could not race the leader may still have carried on its confirmation.
    decided = (each for each in state.confirmations if state.decision(each).verdict != "undecided")
    judged = {state.candidates[each.opened.candidate].solver for each in decided}
    return {key: None} if stored and stored.solver in judged else {}


def _may_replace(stored: Leader | None, at_start: Leader | None, at_end: Leader | None) -> bool:
    """If another run has changed the leader meanwhile, that stands, unless this one found a better one."""
    now, before, after = (leader.solver if leader else None for leader in (stored, at_start, at_end))
    if now == before:
        return True
    return at_end is not None and after != before and (stored is None or at_end.gain > stored.gain)


def _archived(run: Run, attempt: Attempt) -> Archived:
    parent = attempt.parents[0] if attempt.parents else attempt.champion
    changes = (
        diff(run.solvers.get(parent), run.solvers.get(attempt.solver)) if run.solvers.has(parent) else ""
    )
    return archived(attempt, run.setup.guard.scrub(changes), run.development.output(attempt.solver))


def _key(run: Run, candidate: Candidate) -> str:
    tests = [each for each in run.state.confirmations if each.opened.candidate == candidate.name]
    gain = run.state.decision(tests[-1]).mean if tests else candidate.mean_gain or 0
    outscored = candidate.verdict and candidate.verdict.status in ("lost", "rejected")
    key = small_gain_key if outscored and 0 < gain < run.settings.min_effect else verdict_key
    return key(run.frozen, candidate.proposal.fingerprint or "")


def _unreviewed(run: Run) -> Proposed | None:
    """A finalist that was paid for gets its chance on the next night that has a reviewer."""
    for one in run.state.candidates.values():
        if (
            one.is_finalist
            and one.proposal.family
            and (one.review is None or one.review.verdict == "none")
            and not one.objection
            and not one.failed_cell
        ):
            run.past.history.blobs.put_solver(run.solvers.get(one.solver))
            return one.proposal
    return None


def _is_final(candidate: Candidate, promoted: Promoted | None) -> bool:
    """A finalist that nobody was there to review has not been judged."""
    if promoted and promoted.candidate == candidate.name:
        return True  # This matters after a rollback, and while a branch waits to be merged.
    if candidate.verdict and candidate.verdict.status == "blocked":
        return candidate.review is not None and candidate.review.verdict != "none"
    if candidate.verdict and candidate.verdict.status == "lost":
        return not race_cells.was_starved(candidate)
    return candidate.verdict is not None and candidate.verdict.status in FINAL_STATUSES


def _left_open(run: Run, confirmation: Confirmation) -> OpenConfirmation:
    opened = confirmation.opened
    candidate = run.state.candidates[opened.candidate]
    run.past.history.blobs.put_solver(run.solvers.get(candidate.solver))
    carried = {
        "carried": tuple(_keep(run, pair) for pair in confirmation.pairs),
        "carried_from": opened.carried_from or run.frozen.run_id,
        "carried_review": candidate.review,
        "carried_siblings": tuple(_keep(run, pair) for pair in candidate.siblings),
    }
    return OpenConfirmation(
        setting=pair_setting(run.frozen),
        verdict_key=open_key(run.frozen, candidate.proposal.fingerprint or ""),
        proposal=candidate.proposal,
        opened=opened.model_copy(update=carried),
        score=run.state.decision(confirmation).wealth,
    )


def _keep(run: Run, pair: Pair) -> Pair:
    """Keep a pair with its solutions, so that the night that decides can be verified in full."""
    for solution in filter(None, (pair.champion.solution, pair.candidate.solution)):
        run.past.history.blobs.put(run.folder.blobs.get(solution))
    champion, candidate = (cell.model_copy(update={"log": None}) for cell in (pair.champion, pair.candidate))
    return Pair(index=pair.index, champion=champion, candidate=candidate)
