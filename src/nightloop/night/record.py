"""A night's own hash-chained record, runs/<night-id>/night.jsonl, and the summary that it gives."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from nightloop.engine.state.run_state import RunState, read_state
from nightloop.errors import DamagedError
from nightloop.night.events import Closed, Event, Granted, NightStatus, Opened, Outcome, Returned, Slot
from nightloop.night.outcome import outcome_of
from nightloop.store.chain import Chain
from nightloop.store.control import Control
from nightloop.store.formats import NewerFormatError
from nightloop.store.locks import holder
from nightloop.store.workspace import Workspace

RECORD = "night.jsonl"


class SlotSummary(Outcome, Slot):
    seconds: float


class NightSummary(BaseModel):
    id: str
    evening: date
    status: NightStatus
    resumable: bool
    started_at: float
    deadline_epoch: float
    seconds: float
    budget_usd: float
    spent_usd: float
    slots: list[SlotSummary]

    @property
    def exit_code(self) -> int:
        return 0 if self.status == "completed" else 1


@dataclass
class Progress:
    """One slot's part of the record."""

    outcome: Outcome = field(default_factory=Outcome)
    seconds: float = 0
    grant: Granted | None = None
    out_since: float | None = None
    """When it was granted the machine, if it has not handed it back."""


class NightRecord:
    """A night's state, rebuilt from its events. Only the holder of the night's lock may add to it."""

    plan: Opened

    def __init__(self, workspace: Workspace, night_id: str) -> None:
        self.workspace = workspace
        self.id = night_id
        self.started_at: float | None = None
        self.closed: Closed | None = None
        self._progress: dict[int, Progress] = {}
        self._chain = Chain(workspace.runs() / night_id / RECORD)
        for line in self._chain.read():
            try:
                event = _events().validate_python(line.values)
            except ValidationError as error:
                raise self._chain.damage(line.number, "it is not an event that this version knows") from error
            self._apply(event, line.at)

    @property
    def exists(self) -> bool:
        return self.started_at is not None

    @property
    def finished(self) -> bool:
        return self.closed is not None and self.closed.final

    @property
    def holder(self) -> str | None:
        return holder(night_lock(self.workspace, self.id))

    def add(self, event: Event) -> None:
        self._apply(event, self._chain.append(event.model_dump(mode="json")).at)

    def progress(self, slot: Slot) -> Progress:
        return self._progress.get(slot.number) or Progress()

    def run_state(self, slot: Slot) -> RunState | None:
        """Return None if the slot's run has recorded nothing readable.

        Running the slot reports any damage.
        """
        with suppress(DamagedError, NewerFormatError):
            return read_state(self.workspace.run_folder(slot.run_id, slot.problem))
        return None

    def standing(self, slot: Slot) -> tuple[Outcome, float]:
        """The slot's outcome, and the seconds that it has used.

        If its run was killed, or was finished by hand, the run's ledger is more up to date than this record.
        """
        progress = self.progress(slot)
        state = self.run_state(slot) if progress.grant and not progress.outcome.final else None
        if progress.out_since is None:
            return outcome_of(state) if state and state.finished else progress.outcome, progress.seconds
        if state is None:
            return Outcome(status="interrupted"), progress.seconds
        return outcome_of(state), progress.seconds + max(state.last.at - progress.out_since, 0)

    def seconds(self, slot: Slot) -> float:
        """The seconds that the slot has used.

        This is cheap enough to call all through a pause, because it reads a ledger only for a slot that has
        not handed the machine back.
        """
        progress = self.progress(slot)
        return self.standing(slot)[1] if progress.out_since else progress.seconds

    def summary(self) -> NightSummary:
        live = self.closed is None and self.holder is not None
        slots = [self._slot_summary(slot, live) for slot in self.plan.slots]
        at_work: NightStatus = "paused" if Control(self.workspace).paused else "running"
        return NightSummary(
            id=self.id,
            evening=self.plan.evening,
            status=self.closed.status if self.closed else at_work if live else "interrupted",
            resumable=not self.finished and not live,
            started_at=self.started_at or 0,
            deadline_epoch=self.plan.deadline_epoch,
            seconds=round(sum(slot.seconds for slot in slots), 1),
            budget_usd=self.plan.budget,
            spent_usd=round(sum(slot.spent_usd for slot in slots), 8),
            slots=slots,
        )

    def _slot_summary(self, slot: Slot, live: bool) -> SlotSummary:
        outcome, seconds = self.standing(slot)
        if live and self.progress(slot).out_since and not outcome.final:
            outcome = outcome.model_copy(update={"status": "running", "detail": ""})
        return SlotSummary(**dict(slot), **dict(outcome), seconds=round(seconds, 1))

    def _apply(self, event: Event, at: float) -> None:
        match event:
            case Opened():
                self.plan, self.closed = event, None
                self.started_at = self.started_at or at
            case Granted():
                progress = self._progress.setdefault(event.slot, Progress())
                progress.grant, progress.out_since = event, at
            case Returned():
                progress = self._progress.setdefault(event.slot, Progress())
                progress.outcome, progress.out_since = event.outcome, None
                progress.seconds += event.seconds
            case Closed():
                self.closed = event


def night_lock(workspace: Workspace, night_id: str) -> Path:
    return workspace.signals / "nights" / f"{night_id}.lock"


def read_nights(workspace: Workspace) -> tuple[list[NightRecord], list[str]]:
    """The nights, oldest first, and what is wrong with those that cannot be read."""
    nights, faults = [], []
    for path in workspace.runs().glob(f"*/{RECORD}"):
        try:
            nights.append(NightRecord(workspace, path.parent.name))
        except (DamagedError, NewerFormatError) as error:
            faults.append(workspace.portable(str(error)))
    return sorted((night for night in nights if night.exists), key=lambda n: n.started_at or 0), faults


def last_night(workspace: Workspace) -> NightSummary | None:
    nights, _ = read_nights(workspace)
    return nights[-1].summary() if nights else None


@cache
def _events() -> TypeAdapter[Event]:
    return TypeAdapter(Event)
