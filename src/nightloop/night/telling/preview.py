"""What a night would do and could cost, without doing any of it."""

from pydantic import BaseModel

from nightloop.night.events import Slot
from nightloop.night.plan import Plan, Planned
from nightloop.night.record import NightRecord
from nightloop.night.telling.wording import slot_label, spoken
from nightloop.report.resuming import clock
from nightloop.report.text import duration, money


class SlotPreview(Slot):
    asks: str
    seconds_per_cell: float | None
    status: str
    fault: str | None
    worst_case_usd: float


class NightPreview(BaseModel):
    dry_run: bool = True
    id: str
    finished: bool
    deadline_epoch: float
    seconds: float
    budget_usd: float
    worst_case_usd: float
    slots: list[SlotPreview]
    notices: list[str]

    def lines(self) -> list[str]:
        lines = [f"Dry run of {self.id}: nothing is run, sent or written."]
        lines += [f"  {slot_label(slot)}: {_intention(slot, self.budget_usd)}" for slot in self.slots]
        if self.finished:
            return [*lines, "This night has finished, so `loop night` would only print its result."]
        cut = self.seconds < 60 * sum(slot.minutes for slot in self.slots if slot.status == "waiting") - 1
        remark = "; the slots ask for more, so each is cut in proportion" if cut else ""
        return [
            *lines,
            f"Time       {duration(self.seconds)} of work, ending by {clock(self.deadline_epoch)}{remark}",
            f"Worst case {money(self.worst_case_usd)}, with a budget of {money(self.budget_usd)}",
            *(f"Note       {notice}" for notice in self.notices),
        ]


def preview(record: NightRecord, plan: Plan, now: float) -> NightPreview:
    opened = plan.opened
    worked = record.summary().seconds if record.exists else 0
    return NightPreview(
        id=record.id,
        finished=record.finished,
        deadline_epoch=opened.deadline_epoch,
        seconds=max(min(opened.minutes * 60 - worked, opened.deadline_epoch - now), 0),
        budget_usd=opened.budget,
        worst_case_usd=min(opened.budget, sum(map(_worst_case, plan.slots))),
        notices=list(dict.fromkeys(notice for each in plan.slots for notice in each.notices)),
        slots=[
            SlotPreview(
                **dict(each.slot),
                asks=each.asks,
                seconds_per_cell=each.seconds,
                status=record.standing(each.slot)[0].status,
                fault=each.fault,
                worst_case_usd=_worst_case(each),
            )
            for each in plan.slots
        ],
    )


def _worst_case(planned: Planned) -> float:
    return planned.slot.budget if planned.worst_case_usd is None else planned.worst_case_usd


def _intention(slot: SlotPreview, budget: float) -> str:
    if slot.fault:
        return f"CANNOT RUN. {slot.fault}"
    if slot.seconds_per_cell is None:
        return f"has begun, and is {spoken(slot.status)}."
    asks = "" if slot.eval_only else f", asks {slot.asks}, at most {money(min(slot.worst_case_usd, budget))}"
    return f"{duration(slot.minutes * 60)}, {slot.seconds_per_cell:g} s a cell{asks}."
