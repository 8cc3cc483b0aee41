"""Giving the machine to one slot, and recording what came of it."""

import time
import traceback
from dataclasses import dataclass

from nightloop.engine.setup.resolve import RunRequest
from nightloop.engine.state.recorder import Watcher
from nightloop.errors import DamagedError, NightloopError
from nightloop.night.events import Granted, Outcome, Returned, Slot
from nightloop.night.interrupts import noticing_interrupts
from nightloop.night.outcome import outcome_of
from nightloop.night.plan import Planned
from nightloop.night.record import NightRecord
from nightloop.running import run_and_report
from nightloop.store.control import Control
from nightloop.store.events import Status
from nightloop.store.workspace import Workspace


class WrapUp(Control):
    """Makes a run conclude at once and write its evidence, even in a paused workspace."""

    def __init__(self, workspace: Workspace, deadline_epoch: float) -> None:
        super().__init__(workspace)
        self._deadline_epoch = deadline_epoch

    @property
    def paused(self) -> bool:
        return False

    @property
    def stopped(self) -> bool:
        """After its deadline a run concludes by itself, and then names the deadline as the reason."""
        return time.time() < self._deadline_epoch


@dataclass(frozen=True)
class Slots:
    record: NightRecord
    watcher: Watcher

    def run(self, planned: Planned, grant: Granted, control: Control) -> None:
        request = planned.request.with_values(budget=grant.budget, deadline_epoch=grant.deadline_epoch)
        self.record.add(grant)
        started = time.monotonic()
        with noticing_interrupts() as interrupted:
            outcome = self._outcome(planned.slot, request, control)
        self.record.add(Returned(slot=grant.slot, seconds=time.monotonic() - started, outcome=outcome))
        if interrupted.is_set():
            raise KeyboardInterrupt

    def wrap_up(self, planned: Planned) -> None:
        """Conclude the slot's run, if it has one that is still open."""
        state = self.record.run_state(planned.slot)
        if state and not state.finished:
            deadline = state.limits.deadline_epoch or time.time()
            grant = Granted(slot=planned.slot.number, deadline_epoch=deadline, budget=state.limits.budget)
            self.run(planned, grant, WrapUp(self.record.workspace, deadline))

    def skip(self, slot: Slot, why: str) -> None:
        """Record why a slot never ran. A slot that was tried keeps the reason that it gave itself."""
        if self.record.progress(slot).outcome.status == "waiting":
            self.record.add(
                Returned(slot=slot.number, seconds=0, outcome=Outcome(status="skipped", detail=why))
            )

    def catch_up(self) -> None:
        """Copy the work of any slot that was killed from its run's ledger into the night's record."""
        for slot in self.record.plan.slots:
            progress, (outcome, seconds) = self.record.progress(slot), self.record.standing(slot)
            if progress.out_since or outcome != progress.outcome:
                self.record.add(
                    Returned(slot=slot.number, seconds=seconds - progress.seconds, outcome=outcome)
                )

    def _outcome(self, slot: Slot, request: RunRequest, control: Control) -> Outcome:
        status: Status
        try:
            result = run_and_report(self.record.workspace, request, self.watcher, control).result
            status, detail = result.status, result.detail
        except (NightloopError, OSError) as error:
            status, detail = "check_failed" if isinstance(error, DamagedError) else "error", str(error)
        except Exception as error:  # noqa: BLE001 - even a bug of ours must not cost the other slots their night
            self.watcher.note(traceback.format_exc())
            status, detail = "error", f"nightloop itself failed: {type(error).__name__}: {error}"
        state = self.record.run_state(slot)
        ending = {"status": status, "detail": self.record.workspace.portable(detail)}
        known = outcome_of(state) if state else self.record.progress(slot).outcome
        return known.model_copy(update=ending)
