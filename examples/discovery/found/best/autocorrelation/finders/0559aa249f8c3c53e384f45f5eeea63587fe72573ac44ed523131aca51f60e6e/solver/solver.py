"""Scale one random height at a time, and keep the change if the value falls."""

import json
import time
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

STEPS = 100  # tune: 10..1000 log
CHANGE = 0.2  # tune: 0.01..2.0 log

Array = NDArray[np.float64]


def solve(
    instance: dict[str, int], seconds: float, seed: int, start: list[float] | None = None
) -> Iterator[Array]:
    began, rng = time.monotonic(), np.random.default_rng(seed)
    best = np.array(start, dtype=float) if start else np.ones(STEPS)
    yield best
    lowest, changes = ratio(best), 0
    while time.monotonic() - began < 0.9 * seconds:
        changed = best.copy()
        changed[rng.integers(len(best))] *= np.exp(CHANGE * rng.normal())
        changes += 1
        if (value := ratio(changed)) < lowest:
            best, lowest = changed, value
            yield best
    print(json.dumps({"changes": changes}), flush=True)


def ratio(heights: Array) -> float:
    convolution = np.fft.irfft(np.fft.rfft(heights, 2 * len(heights)) ** 2)
    return float(2 * len(heights) * convolution.max() / heights.sum() ** 2)
