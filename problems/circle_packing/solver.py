"""Start from a grid, then grow circles from random centres while they push each other apart."""

import json
import math
import time
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

STEPS = 400  # tune: 100..3000 log
PUSH = 0.3  # tune: 0.05..0.6
GROWTH = 0.05  # tune: 0.005..0.3 log

MARGIN = 1e-14  # taken off every radius, since the verifier forgives no rounding
MOST_CIRCLES = 1000  # beyond this the table of all distances is too slow, and the grid is the answer

Array = NDArray[np.float64]


def solve(instance: dict[str, int], seconds: float, seed: int) -> Iterator[Array]:
    deadline = time.monotonic() + 0.9 * seconds
    count, rng = instance["n"], np.random.default_rng(seed)
    best = grid(count)
    yield best
    counters = {"starts": 0, "improvements": 0}
    while count <= MOST_CIRCLES and time.monotonic() < deadline:
        packing = shrink_to_fit(*grow(rng.uniform(0.05, 0.95, (count, 2)), deadline))
        counters["starts"] += 1
        if packing[:, 2].min() > 0 and packing[:, 2].sum() > best[:, 2].sum():
            best = packing
            counters["improvements"] += 1
            yield best
    print(json.dumps(counters), flush=True)


def grid(count: int) -> Array:
    across = math.ceil(math.sqrt(count))
    centres = (np.column_stack(np.divmod(np.arange(count), across)) + 0.5) / across
    return np.column_stack([centres, np.full(count, 0.5 / across - MARGIN)])


def grow(centres: Array, deadline: float) -> tuple[Array, Array]:
    """Radii grow ever more slowly; each overlap moves its circles apart and shrinks them."""
    radii = np.zeros(len(centres))
    for growth in np.geomspace(GROWTH, GROWTH / 100, STEPS) / math.sqrt(len(centres)):
        if time.monotonic() > deadline:
            break
        distances = distance_table(centres)
        overlaps = np.maximum(radii[:, None] + radii - distances, 0)
        weights = overlaps / distances
        low, high = np.maximum(radii[:, None] - centres, 0), np.maximum(radii[:, None] + centres - 1, 0)
        centres = centres + PUSH * (weights.sum(axis=1)[:, None] * centres - weights @ centres + low - high)
        radii = radii + growth - PUSH / 3 * (overlaps.sum(axis=1) + (low + high).sum(axis=1))
    return centres, radii


def shrink_to_fit(centres: Array, radii: Array) -> Array:
    radii = np.minimum(radii, np.minimum(centres, 1 - centres).min(axis=1))
    overlaps = np.maximum(radii[:, None] + radii - distance_table(centres), 0)
    return np.column_stack([centres, radii - overlaps.max(axis=1) / 2 - MARGIN])


def distance_table(centres: Array) -> Array:
    x, y = centres.T
    distances: Array = np.sqrt((x[:, None] - x) ** 2 + (y[:, None] - y) ** 2)
    np.fill_diagonal(distances, np.inf)
    return distances
