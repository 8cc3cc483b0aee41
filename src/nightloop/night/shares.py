"""How much of the night's time and money the next slot gets."""

from nightloop.night.events import Granted, Slot
from nightloop.night.record import NightRecord, SlotSummary

WRAP_UP_SECONDS = 20.0
WRAP_UP_SHARE = 0.1
"""A run writes its evidence and its report after its deadline, so that deadline is set a little early."""


def time_share(available: float, wanted: float, wanted_later: float) -> float:
    """A slot gets all that later slots do not need. If there is too little, each is cut in proportion."""
    if not wanted_later:
        return max(available, 0)
    return max(available - wanted_later, available * wanted / (wanted + wanted_later), 0)


def money_share(available: float, wanted: float, wanted_later: float) -> float:
    """A slot can get more minutes than it asked for, but never more money."""
    return min(wanted, time_share(available, wanted, wanted_later))


def seconds_left(record: NightRecord, now: float) -> float:
    worked = sum(map(record.seconds, record.plan.slots))
    return min(record.plan.minutes * 60 - worked, record.plan.deadline_epoch - now)


def grant(record: NightRecord, slot: Slot, now: float) -> Granted:
    """Work out the slot's deadline and budget.

    A resumed run refuses lower limits, so a run that has begun keeps its budget, and its deadline can only
    move later.
    """
    slots = {each.number: each for each in record.summary().slots}
    own = slots.pop(slot.number)
    later = [each for each in slots.values() if each.number > slot.number and not each.final]
    seconds = time_share(seconds_left(record, now), _seconds_wanted(own), sum(map(_seconds_wanted, later)))
    deadline = now + seconds - min(WRAP_UP_SECONDS, WRAP_UP_SHARE * seconds)
    if state := record.run_state(slot):
        earlier = state.limits.deadline_epoch or deadline
        deadline = max(deadline, earlier) if seconds else earlier
        return Granted(slot=slot.number, deadline_epoch=deadline, budget=state.limits.budget)
    held = {each.number: _held(record, each) for each in slots.values()}
    wanted_later = sum(each.budget for each in later if not held[each.number])
    budget = money_share(record.plan.budget - sum(held.values()), slot.budget, wanted_later)
    return Granted(slot=slot.number, deadline_epoch=deadline, budget=round(budget, 10))


def _seconds_wanted(slot: SlotSummary) -> float:
    """A slot that has used more than its own minutes still needs a moment to conclude."""
    return max(slot.minutes * 60 - slot.seconds, slot.minutes * 60 * WRAP_UP_SHARE)


def _held(record: NightRecord, slot: SlotSummary) -> float:
    """A run that can be resumed may yet spend all that it was granted."""
    state = None if slot.final else record.run_state(slot)
    return max(slot.spent_usd, state.limits.budget if state else 0)
