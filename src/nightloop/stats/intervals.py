"""95% intervals for a mean gain. Both are exact for normal gains and approximate otherwise."""

import math
from collections.abc import Sequence

from nightloop.stats.gain import finite, mean, spread

MISS_RATE = 0.05
PRIOR_PAIRS = 2  # makes the anytime interval narrowest for a few dozen pairs
WHOLE_RANGE = 2.0  # no gain relative to the larger magnitude lies beyond this


def interval(gains: Sequence[float]) -> tuple[float, float]:
    """Student's interval, for a sample whose size was fixed beforehand. One gain gives a single point."""
    gains = finite(gains)
    centre, count = mean(gains), len(gains)
    if count < 2:
        return centre, centre
    radius = _student_quantile(MISS_RATE / 2, count - 1) * spread(gains) / math.sqrt(count)
    return centre - radius, centre + radius


def anytime_interval(gains: Sequence[float]) -> tuple[float, float]:
    """An interval that holds at every sample size at once, so also where a sequential test stopped.

    It is the set of means that a sequential t-test, with a normal mixture over the effect size, has not
    excluded. Fewer than six gains exclude nothing.
    """
    centre, count = mean(gains), len(gains)
    weight = count + PRIOR_PAIRS
    shrink = (MISS_RATE**2 * PRIOR_PAIRS / weight) ** (1 / count) if count else 0.0
    if weight * shrink <= PRIOR_PAIRS:
        bound = max([WHOLE_RANGE, *map(abs, gains)])
        return -bound, bound
    variance = spread(gains) ** 2 * (count - 1) / count
    radius = math.sqrt(variance * weight * (1 - shrink) / (weight * shrink - PRIOR_PAIRS))
    return centre - radius, centre + radius


def student_tail(t: float, degrees: int) -> float:
    """The chance that Student's t exceeds `t`."""
    from scipy.special import stdtr

    return float(stdtr(degrees, -t))


def _student_quantile(tail: float, degrees: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(degrees, 1 - tail))
