"""The run loop. Each step looks at the state and does what is due, so a resumed run needs no other code."""

from collections.abc import Callable

from nightloop.engine.records import ending
from nightloop.engine.records.steps import HUNT
from nightloop.engine.run import Run
from nightloop.engine.setup import submissions
from nightloop.engine.state.withdrawal import keep_findings
from nightloop.engine.steps import (
    conclude,
    confirm,
    floors,
    intake,
    long_race,
    race,
    recheck,
    reflect,
    review,
)
from nightloop.engine.steps.promote import successor, write_evidence_and_promote
from nightloop.engine.steps.proposing import calls, lab, propose
from nightloop.engine.steps.remember import remember
from nightloop.store.control import Control
from nightloop.store.events import Ended

LOOK_UP_SECONDS = 0.25
"""How often an idle run looks at its clock and for a pause or a stop."""

Step = Callable[[Run], None]

RESEARCH: tuple[Step, ...] = (
    recheck.recall,
    recheck.measure_overdue_total,
    intake.admit_entrants,
    intake.withdraw_submissions,
    race.check_old_cells,
    race.judge,
    lab.advance,
    propose.advance,
    long_race.advance,
    confirm.carry_on,
    review.name_finalist,
    floors.advance,
    review.advance,
    confirm.advance,
    reflect.advance,
    calls.advance,
    race.schedule,
    conclude.when_research_is_done,
)
RERUNS: tuple[Step, ...] = (recheck.recall, conclude.when_reruns_are_done)


def drive(run: Run, control: Control) -> None:
    """Return once the ledger says how this invocation ended."""
    state = run.state
    end = ending.conclude if state.hunt else conclude.conclude
    calls.write_off_lost(run)
    while not state.concluded and not state.ended:
        run.count_gpu_time()
        if control.stopped:
            end(run, "stopped")
        elif control.paused:
            _pause(run)
        elif run.setup.champion.hash != run.frozen.champion:
            end(run, "champion_changed")
        elif run.clock.left() <= 0:
            end(run, "deadline")
        elif run.clock.gpu.used() >= run.clock.gpu.cap:  # A slow build can outlast what was reserved.
            end(run, "gpu_minutes")
        elif _take_due_step(run):
            continue
        elif _waits_for_gpu_time(run):
            end(run, "gpu_minutes")
        else:
            run.in_flight.handle_next(LOOK_UP_SECONDS)
    if state.concluded:
        not_promoted = write_evidence_and_promote(run)
        remember(run)
        recheck.remember(run)
        keep_findings(run.setup.workspace, run.state, run.setup.problem.is_repository)
        submissions.settle(run.setup.workspace, run.folder, state)
        detail = state.concluded.detail or not_promoted
        run.record(Ended(status=state.concluded.status, detail=detail, final=True, successor=successor(run)))


def _take_due_step(run: Run) -> bool:
    """Stop at the first step that records something, so that the order of events never depends on a crash."""
    before = run.state.last
    research = HUNT if run.state.hunt else RESEARCH
    for step in research if run.frozen.mode == "research" else RERUNS:
        step(run)
        if run.state.last is not before:
            return True
    return False


def _waits_for_gpu_time(run: Run) -> bool:
    """Unlike a deadline, a cap that is nearly spent would never arrive by waiting."""
    is_idle = not run.in_flight.keys() and not run.state.conversation.open()
    return is_idle and not run.clock.gpu.fits([run.frozen.seconds] * 2)


def _pause(run: Run) -> None:
    run.jobs.cancel()
    calls.hang_up(run)
    run.record(Ended(status="paused", detail="The workspace is paused. `loop resume` lifts the pause."))
