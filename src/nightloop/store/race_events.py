"""What a ledger records of the long race."""

from typing import Literal

from nightloop.stats.weighing import Weighing
from nightloop.store.formats import Fact


class RoundPlanned(Fact):
    type: Literal["round_planned"] = "round_planned"
    wanted: dict[str, int]
    """How many positions each of these candidates is to have."""
    weighing: Weighing | None = None
    """The first round fixes how the targets are weighed from then on."""
