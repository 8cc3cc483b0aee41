"""Taking a night's slots in order. A new night and a resumed one take the same path."""

import time
from contextlib import suppress

from nightloop.engine.state.recorder import Watcher
from nightloop.night import shares
from nightloop.night.events import Closed, NightStatus
from nightloop.night.plan import Plan, Planned, begun_slots
from nightloop.night.record import NightRecord
from nightloop.night.slots import Slots
from nightloop.report.text import duration, money, one_line
from nightloop.store.control import Control

LOOK_UP_SECONDS = 0.25


class Driver:
    def __init__(self, record: NightRecord, watcher: Watcher, control: Control) -> None:
        self._record = record
        self._watcher = watcher
        self._control = control
        self._slots = Slots(record, watcher)

    def drive(self, plan: Plan) -> None:
        """Return once the record says how this invocation ended."""
        if self._record.exists:
            self._slots.catch_up()
        self._record.add(plan.opened)
        with suppress(KeyboardInterrupt):
            for planned in plan.slots:
                self._take_turn(planned)
            return self._conclude()
        self._slots.catch_up()
        return self._record.add(Closed(status="interrupted", final=False))

    def abandon(self) -> None:
        """End a night that nobody came back to, so that its runs have their evidence."""
        self._slots.catch_up()
        self._close_for_good("The night was not resumed in time.")

    def _take_turn(self, planned: Planned) -> None:
        """After a pause the slot goes on, with a new share of what is left by then."""
        while not self._record.progress(planned.slot).outcome.final:
            self._wait_while_paused()
            if self._reason_to_end():
                return
            self._run(planned)
            if self._record.progress(planned.slot).outcome.status != "paused":
                return

    def _run(self, planned: Planned) -> None:
        slot, now = planned.slot, time.time()
        grant = shares.grant(self._record, slot, now)
        label = f"Slot {slot.number} of {len(self._record.plan.slots)}, {slot.problem}"
        limits = f"{duration(grant.deadline_epoch - now)} and {money(grant.budget)}"
        self._watcher.note(f"{label}: up to {limits}.")
        self._slots.run(planned, grant, self._control)
        outcome = self._record.progress(slot).outcome
        # A server that did not start is explained by the last lines of its log, so those are not cut off.
        detail = outcome.detail if outcome.status == "provider_unavailable" else one_line(outcome.detail, 300)
        self._watcher.note(f"{label}: {outcome.status.replace('_', ' ')}. {detail}")

    def _wait_while_paused(self) -> None:
        if self._control.paused:
            self._watcher.note("The workspace is paused. The night goes on after `loop resume`.")
        while self._control.paused and not self._reason_to_end():
            time.sleep(LOOK_UP_SECONDS)

    def _reason_to_end(self) -> str | None:
        if self._control.stopped:
            return "The night was stopped."
        if shares.seconds_left(self._record, time.time()) <= 0:
            return "The night had no time left."
        near_deadline = time.time() >= self._record.plan.deadline_epoch - shares.WRAP_UP_SECONDS
        return (
            "The workspace was paused until the deadline." if self._control.paused and near_deadline else None
        )

    def _conclude(self) -> None:
        if why := self._reason_to_end():
            self._close_for_good(why)
        else:
            final = all(self._record.progress(slot).outcome.final for slot in self._record.plan.slots)
            self._record.add(Closed(status=self._status(), final=final))

    def _close_for_good(self, why: str) -> None:
        for planned in begun_slots(self._record):
            self._slots.wrap_up(planned)
        for slot in self._record.plan.slots:
            self._slots.skip(slot, why)
        self._record.add(Closed(status=self._status(), final=True))

    def _status(self) -> NightStatus:
        statuses = {self._record.progress(slot).outcome.status for slot in self._record.plan.slots}
        if statuses == {"completed"}:
            return "completed"
        if "check_failed" in statuses:
            return "check_failed"
        return "stopped" if self._control.stopped else "failed"
