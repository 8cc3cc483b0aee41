"""Whose turn it is in a slot that rotates providers."""

from collections.abc import Sequence

from nightloop.config.night import SlotSettings
from nightloop.night.events import Slot
from nightloop.night.record import NightRecord


def arm(arms: Sequence[str], turn: int, offset: int = 0) -> str:
    """A Latin square, ABC BCA CAB: each round has every arm once, and no arm is always first."""
    round_number, place = divmod(turn, len(arms))
    return arms[(place + round_number + offset) % len(arms)]


def turns_taken(slot: SlotSettings, nights: Sequence[NightRecord]) -> int:
    """Counted, not taken from the date, so that a night that is missed costs no arm its turn."""

    def took_a_turn(night: NightRecord, earlier: Slot) -> bool:
        same = (earlier.problem, earlier.rotate) == (slot.problem, slot.rotate)
        return same and night.progress(earlier).grant is not None

    by_rotation = (night for night in nights if not night.plan.provider)
    return sum(any(took_a_turn(night, each) for each in night.plan.slots) for night in by_rotation)
