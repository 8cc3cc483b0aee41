"""Whether cells that were run again gave what they gave before."""

import math
from collections.abc import Sequence
from statistics import fmean, stdev

STANDARD_ERRORS = 2.0
"""This is low on purpose. A false alarm costs a few cells, but a missed shift can cost a real winner."""


def has_shifted(gains: Sequence[float]) -> bool:
    """`gains` are those of at least two repeats, each on its own earlier result."""
    if not all(map(math.isfinite, gains)):
        return True
    return abs(fmean(gains)) > STANDARD_ERRORS * stdev(gains) / math.sqrt(len(gains))
