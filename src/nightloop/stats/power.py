"""What a given noise level lets a night detect, and whether a champion has fallen behind its own record."""

import math
from collections.abc import Sequence

from nightloop.stats.confirmation import FEWEST_PAIRS, PAIRS_PER_NIGHT, alpha_share
from nightloop.stats.gain import finite, mean, spread
from nightloop.stats.intervals import interval, student_tail

__all__ = ["USEFUL_CELLS", "detectable_gain", "interval", "noise", "regressed"]

POWER_QUANTILE = 0.8416  # the standard normal's 80th percentile
LOST_PAIRS = 1.6  # what bounded stakes cost, per unit of log evidence score; fitted to simulations
USEFUL_CELLS = 4 * PAIRS_PER_NIGHT  # a pair is two cells, and the race takes half the night


def noise(gains: Sequence[float]) -> float:
    """The standard deviation of one pair's gain, from pairs of the champion against itself."""
    # The true mean is known to be 0, so it is not estimated.
    return math.hypot(*finite(gains)) / math.sqrt(len(gains)) if gains else 0.0


def detectable_gain(noise: float, cells: int, alpha: float) -> float:
    """The smallest gain that a night of `cells` cells confirms about 80% of the time.

    Half the cells are left to the race, which is taken to find the candidate. `alpha` is the run's.
    The result is infinite if the night is too short to confirm any gain reliably.
    """
    pairs = min(cells, USEFUL_CELLS) // 4
    evidence = -math.log(alpha_share(alpha, 0.0))
    if pairs < max(FEWEST_PAIRS, 2 * LOST_PAIRS * evidence):
        return math.inf
    return noise * (math.sqrt(2 * evidence) + POWER_QUANTILE) / math.sqrt(pairs - LOST_PAIRS * evidence)


def regressed(gains: Sequence[float], alpha: float, min_effect: float) -> bool:
    """Whether a sample of fixed size shows a loss of at least `min_effect`, by a one-sided t-test."""
    gains = finite(gains)
    loss, count = -mean(gains), len(gains)
    if count < 2 or loss <= 0 or loss < min_effect:
        return False
    error = spread(gains) / math.sqrt(count)
    return error == 0 or student_tail(loss / error, count - 1) <= alpha
