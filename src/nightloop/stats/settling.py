"""What a small experiment of fixed size shows, and how large it would have to be to show more."""

import math
from collections.abc import Sequence
from typing import Literal

from nightloop.stats.gain import finite, mean, spread
from nightloop.stats.intervals import interval
from nightloop.stats.power import POWER_QUANTILE

Finding = Literal["better", "worse", "tie", "open"]

INTERVAL_QUANTILE = 1.96  # the standard normal's 97.5th percentile
SMALL_SAMPLE_PAIRS = 2  # about what it costs that the noise has to be estimated too
FEWEST_TO_FORECAST = 4
HOPELESS_PAIRS = 10_000


def finding(gains: Sequence[float]) -> Finding:
    """The question is open until the 95% interval excludes zero, or every gain is zero."""
    if len(gains) < 2:
        return "open"
    if not any(gains):
        return "tie"
    low, high = interval(gains)
    if low > 0:
        return "better"
    return "worse" if high < 0 else "open"


def pairs_to_settle(gains: Sequence[float]) -> int | None:
    """How many pairs exclude zero four times in five, if the true gain and noise are those seen so far.

    The result is None if there are too few gains to tell, or if their mean is too near zero.
    """
    gains = finite(gains)
    needed_noise = (INTERVAL_QUANTILE + POWER_QUANTILE) * spread(gains)
    if len(gains) < FEWEST_TO_FORECAST or needed_noise >= abs(mean(gains)) * math.sqrt(HOPELESS_PAIRS):
        return None
    return max(math.ceil((needed_noise / mean(gains)) ** 2) + SMALL_SAMPLE_PAIRS, len(gains) + 1)
