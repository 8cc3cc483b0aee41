"""Rechecking the champion: against its predecessor, to catch a wrong promotion, and against the first one."""

import math

from nightloop.engine.cells.draws import champion_goes_first, pair_draw
from nightloop.engine.run import Run
from nightloop.engine.state import rechecks
from nightloop.engine.state.rechecks import Underway
from nightloop.store.events.rechecks import (
    FEWEST_TOTAL_PAIRS,
    TOTAL_PAIRS,
    Against,
    Recheck,
    RecheckOpened,
    RecheckPaired,
    RechecksRecalled,
)
from nightloop.store.measurements import CellRecord, Pair, held_to

OVERDUE_PROMOTIONS = 3
OVERDUE_SHARE = 0.1
CELLS_TO_FIT = 3  # A pair must leave the time of one more cell, so that the run ends before its deadline.


def recall(run: Run) -> None:
    """Copy what earlier rechecks found into the ledger, so that every run's verdict repeats it."""
    if not run.state.rechecks.recalled and (known := run.earlier_champions.known.by_key):
        run.record(RechecksRecalled(rechecks=tuple(known.values())))


def measure_overdue_total(run: Run) -> None:
    """A problem that never has spare time still gets its total progress measured, at the start of a run."""
    if underway := run.state.rechecks.underway.get("first"):
        if underway.opened.overdue:
            _draw_pairs(run, underway)
    elif run.state.cells == 0 and _is_overdue(run) and (total := _unfinished(run, "first")):
        pair_seconds = 2 * run.clock.cell_seconds()
        affordable = int(OVERDUE_SHARE * run.clock.left() * run.jobs.workers() / pair_seconds)
        affordable = int(min(affordable, OVERDUE_SHARE * run.clock.gpu_cells_left() / 2))
        if affordable > 0:
            until = min(total.pairs + affordable, TOTAL_PAIRS)
            run.record(RecheckOpened(recheck=total, until=until, overdue=True))


def use_spare_time(run: Run) -> bool:
    """Start the pairs that are due, once the run's own work is done. Return True if none is left to run."""
    if run.state.winner or not _may_recheck(run):
        return True
    if (_has_a_deadline(run) or run.frozen.mode == "evaluation") and not _advance(run, "first"):
        return False
    return not _has_a_deadline(run) or _advance(run, "predecessor")


def remember(run: Run) -> None:
    for underway in run.state.rechecks.underway.values():
        if underway.so_far.pairs:
            rechecks.keep(run.past.history.journal, run.frozen.uid, underway.so_far)


def _may_recheck(run: Run) -> bool:
    frozen = run.frozen
    if frozen.mode == "calibration" or frozen.is_short or frozen.revision or not run.setup.may_recheck:
        return False
    return run.settings.thorough_pairs > 0 and not run.setup.problem.hunts_records


def _has_a_deadline(run: Run) -> bool:
    return math.isfinite(run.clock.left())


def _is_overdue(run: Run) -> bool:
    if not (_has_a_deadline(run) and _may_recheck(run)):
        return False
    totals = run.state.rechecks.known.totals
    measured = max((each.promotions for each in totals if each.pairs >= FEWEST_TOTAL_PAIRS), default=0)
    return run.earlier_champions.promotions - measured >= OVERDUE_PROMOTIONS


def _unfinished(run: Run, against: Against) -> Recheck | None:
    """The recheck as it stands, if this run can add to it and there is still something to learn."""
    known = run.state.rechecks.known
    if against == "predecessor" and any(each.is_refuted for each in known.retests):
        return None
    new = run.earlier_champions.new_recheck(against)
    recheck = known.by_key.get(new.key, new) if new else None
    return recheck if recheck and not recheck.is_over else None


def _advance(run: Run, against: Against) -> bool:
    """Return True once this run has nothing more to add to the recheck."""
    underway = run.state.rechecks.underway.get(against)
    if underway and not _draw_pairs(run, underway):
        return False
    if underway and not underway.opened.overdue:
        return True
    recheck = _unfinished(run, against) if run.clock.fits(CELLS_TO_FIT) else None
    if recheck is None:
        return True
    until = TOTAL_PAIRS if against == "first" else recheck.pairs + run.settings.thorough_pairs
    run.record(RecheckOpened(recheck=recheck, until=until))
    return False


def _draw_pairs(run: Run, underway: Underway) -> bool:
    """Return True if no pair is running, and none can be started."""
    recheck = underway.so_far
    jobs = f"recheck/{recheck.against}/"
    # A resumed run asks again whether it may run the earlier champion, since its flags may have changed.
    if underway.is_done or not _may_recheck(run) or not run.earlier_champions.new_recheck(recheck.against):
        run.jobs.cancel(jobs)
        return True
    for index in range(recheck.pairs, underway.opened.until):
        if run.jobs.free_workers() <= 0 or not run.clock.fits(CELLS_TO_FIT):
            break
        if index not in underway.waiting and not run.jobs.is_running(f"{jobs}{index}"):
            _start_pair(run, f"{jobs}{index}", recheck, index)
    return not run.jobs.running(jobs)


def _start_pair(run: Run, job: str, recheck: Recheck, index: int) -> None:
    def record(champion: CellRecord, earlier: CellRecord) -> None:
        pair = Pair(index=index, champion=earlier, candidate=held_to(earlier, champion))
        run.record(RecheckPaired(against=recheck.against, pair=pair))

    draw = pair_draw(run.earlier_champions.population, recheck.key, index)
    run.jobs.start_pair(job, recheck.earlier, draw, champion_goes_first(recheck.key, index), record)
