"""Whose turn it is in a slot that rotates providers."""

from collections.abc import Sequence

from nightloop.config.night import SlotSettings
from nightloop.night.events import Slot
from nightloop.night.record import NightRecord


def provider_for_turn(providers: Sequence[str], turn: int, offset: int = 0) -> str:
    """The order is a Latin square: ABC BCA CAB.

    Each round has every provider once, and no provider is always first.
    """
    round_number, place = divmod(turn, len(providers))
    return providers[(place + round_number + offset) % len(providers)]


def turns_taken(slot: SlotSettings, nights: Sequence[NightRecord]) -> int:
    """Turns are counted, not taken from the date. After a skipped night, the same provider goes next."""

    def took_a_turn(night: NightRecord, earlier: Slot) -> bool:
        same = (earlier.problem, earlier.rotate) == (slot.problem, slot.rotate)
        return same and night.progress(earlier).grant is not None

    by_rotation = (night for night in nights if not night.plan.provider)
    return sum(any(took_a_turn(night, each) for each in night.plan.slots) for night in by_rotation)
