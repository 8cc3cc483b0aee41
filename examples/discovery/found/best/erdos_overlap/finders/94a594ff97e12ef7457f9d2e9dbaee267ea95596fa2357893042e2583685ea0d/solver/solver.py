"""Move a little height from one random step to another, and keep the move if the overlap falls."""

import json
import time
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

STEPS = 50  # tune: 10..400 log
MOVE = 0.05  # tune: 0.001..0.5 log

GRID = 2.0**-40  # heights on this grid are added and subtracted without rounding

Array = NDArray[np.float64]


def solve(
    instance: dict[str, int], seconds: float, seed: int, start: list[float] | None = None
) -> Iterator[Array]:
    deadline = time.monotonic() + 0.9 * seconds
    rng = np.random.default_rng(seed)
    heights = np.array(start, dtype=float) if start else np.full(STEPS, 0.5)
    yield heights
    heights = on_grid(heights)
    value, counters = overlap(heights), {"moves": 0, "improvements": 0}
    while time.monotonic() < deadline:
        counters["moves"] += 1
        giver, taker = rng.integers(len(heights), size=2)
        amount = min(MOVE * rng.random() // GRID * GRID, heights[giver], 1 - heights[taker])
        moved = heights.copy()
        moved[giver] -= amount
        moved[taker] += amount
        if (moved_value := overlap(moved)) < value:
            heights, value = moved, moved_value
            counters["improvements"] += 1
            yield heights
    print(json.dumps(counters), flush=True)


def on_grid(heights: Array) -> Array:
    """Round the heights, and give what that takes from their sum to the one that is nearest to a half."""
    rounded: Array = np.round(heights / GRID) * GRID
    rounded[np.abs(rounded - 0.5).argmin()] += len(rounded) / 2 - rounded.sum()
    return rounded


def overlap(heights: Array) -> float:
    return 2 * float(np.correlate(heights, 1 - heights, "full").max()) / len(heights)
