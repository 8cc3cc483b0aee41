"""With a deadline, the race goes on in rounds for as long as there is time and something left to learn."""

import math
from statistics import fmean

from nightloop.engine.run import Run
from nightloop.engine.state import leaders
from nightloop.engine.state.race_table import RaceTable
from nightloop.engine.steps import confirm, race, review
from nightloop.stats import leading, long_race
from nightloop.stats.weighing import Weighing, weigh
from nightloop.store.events import RoundPlanned


def advance(run: Run) -> None:
    """This comes before a finalist is named, which happens only once no round is left to plan."""
    state, table = run.state, run.state.race
    if math.isinf(run.clock.left()) or not run.frozen.race_salt or not run.clock.fits(1):
        return
    if state.finalist or state.confirming or not race.is_over(run) or not review.wants_a_finalist(run):
        return
    if not table.live_gains():
        return
    weighing = table.weighing or _weigh(table, list(run.frozen.targets), run.jobs.running("race/"))
    workers = run.jobs.workers()
    in_all, spare = run.clock.cells_in_all(workers), run.clock.cells_left(workers)
    if _is_a_test_due(run):
        spare = run.clock.cells_to_race(workers)
    cells = long_race.round_size(spare, in_all, state.cells, workers)
    wanted = long_race.next_round(table.live_gains(), weighing.by_position, cells, run.settings.min_effect)
    if wanted:
        run.record(RoundPlanned(wanted=wanted, weighing=None if table.weighing else weighing))


def _is_a_test_due(run: Run) -> bool:
    if confirm.has_one_to_carry_on(run):
        return True
    best = next(iter(run.state.race.best_first()), None)
    if best is None:
        return False
    tally, nights = leaders.tally_of(run.state, best), leaders.nights_in_the_lead(run.state, best)
    return leading.is_worth_racing_time(tally, run.settings.min_effect, nights)


def _weigh(table: RaceTable, targets: list[str], running: list[str]) -> Weighing:
    """The new order of targets begins beyond every position that has been run or started."""
    candidates = [one for one in table.candidates.values() if one.is_entrant]
    cells = [cell for one in candidates for cell in one.cells.values()]
    seconds = {
        target: fmean([cell.seconds_held for cell in cells if cell.draw.target == target] or [math.inf])
        for target in targets
    }
    taken = [*table.champion_cells, *(position for one in candidates for position in one.cells)]
    taken += [int(job.rpartition("/")[2]) for job in running]
    by_target = [one.gains_by_target() for one in candidates if not one.verdict]
    return weigh(by_target, seconds, start=max(*taken, len(targets) - 1) + 1)
