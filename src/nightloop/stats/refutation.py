"""The test that can refute a promotion. It stays valid however often it is looked at.

It bets against the champion, pair by pair. If the champion's mean gain is not negative, the bets are at best
fair, so the chance that the score ever reaches `1 / ALPHA` is at most ALPHA (Ville's inequality).

Unlike in the confirmation, a loss counts in full, because rare large losses are what this test is for. Only
wins have to be bounded: a part of the score can lose no more than it has. The boldest part therefore counts a
win up to twice the confirmation's cap, and each of the others up to three times as much as the one before.
"""

import math
from dataclasses import dataclass
from typing import Literal

ALPHA = 0.01
STAKES = tuple(0.5 / 3**step for step in range(6))  # The rarer the losses, the smaller the best stake.
FEWEST_TO_UPHOLD = 600  # So many pairs miss a loss on 0.5% of cells one time in twenty.
CLEAR_LEAD = 4.0  # in standard errors
MOST_PAIRS = 3000

Outcome = Literal["open", "refuted", "upheld", "exhausted"]


@dataclass(frozen=True)
class Tally:
    """All that the test needs to remember of its pairs. A gain is the champion's, so a loss is negative."""

    cap: float
    pairs: int = 0
    total: float = 0.0
    squares: float = 0.0
    worst: float = 0.0
    parts: tuple[float, ...] = (1 / len(STAKES),) * len(STAKES)

    @property
    def mean(self) -> float:
        return self.total / self.pairs if self.pairs else 0.0

    @property
    def score(self) -> float:
        return math.fsum(self.parts)

    @property
    def outcome(self) -> Outcome:
        if self.score >= 1 / ALPHA and self.total < 0:
            return "refuted"
        if self.pairs >= FEWEST_TO_UPHOLD and self.mean >= CLEAR_LEAD * self._standard_error():
            return "upheld"
        return "exhausted" if self.pairs >= MOST_PAIRS else "open"

    def after(self, gain: float) -> "Tally":
        """Add the next pair in the order drawn. An infinite gain counts as the cap."""
        if math.isinf(gain):
            gain = math.copysign(self.cap, gain)
        parts = tuple(
            min(part * max(1 - stake * gain / self.cap, 0.0), 1e300)  # stays finite, for JSON
            for part, stake in zip(self.parts, STAKES, strict=True)
        )
        total, squares = self.total + gain, self.squares + gain * gain
        return Tally(self.cap, self.pairs + 1, total, squares, min(self.worst, gain), parts)

    def _standard_error(self) -> float:
        return math.sqrt(max(self.squares / self.pairs - self.mean**2, 0.0) / self.pairs)
