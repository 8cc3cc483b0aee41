"""Move one random point at a time, and keep the move if the smallest triangle does not shrink."""

import json
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

STEP = 0.05  # tune: 0.002..0.5 log
PATIENCE = 2000  # tune: 100..50000 log

MOST_POINTS = 100  # beyond this the table of all triangles is too slow, and the start is the answer

Array = NDArray[np.float64]


def solve(instance: dict[str, Any], seconds: float, seed: int) -> Iterator[Array]:
    deadline = time.monotonic() + 0.9 * seconds
    count, rng = instance["n"], np.random.default_rng(seed)
    best = points = random_points(count, rng)
    yield best
    counters = {"moves": 0, "starts": 1}
    best_value = value = 0.0
    failures = 0
    while count <= MOST_POINTS and time.monotonic() < deadline:
        counters["moves"] += 1
        moved, which = points.copy(), rng.integers(count)
        moved[which] += STEP * rng.random() * rng.normal(size=2)
        moved_value = score(moved, instance["region"])
        failures = 0 if moved_value > value else failures + 1
        if moved_value > value:
            points, value = moved, moved_value
        if value > best_value:
            best, best_value = points, value
            yield best
        if failures > PATIENCE:
            points, value, failures = random_points(count, rng), 0.0, 0
            counters["starts"] += 1
    print(json.dumps(counters), flush=True)


def random_points(count: int, rng: np.random.Generator) -> Array:
    return 0.999 * rng.dirichlet([1, 1, 1], count)[:, :2]


def score(points: Array, region: str) -> float:
    """The smallest triangle's share of the region, or 0 if a point is outside it."""
    if region == "triangle" and (points.min() < 0 or points.sum(axis=1).max() > 1 - 1e-15):
        return 0.0
    cross = np.outer(points[:, 0], points[:, 1]) - np.outer(points[:, 1], points[:, 0])
    twice_areas = cross[:, :, None] + cross[None, :, :] + cross.T[:, None, :]
    i, j, k = np.ogrid[: len(points), : len(points), : len(points)]
    smallest = float(np.abs(twice_areas[(i < j) & (j < k)]).min())
    if region == "triangle":
        return smallest
    is_hull_edge = (twice_areas > -1e-14).all(axis=2)  # no point lies to the right of it
    return smallest / float(cross[is_hull_edge].sum())
