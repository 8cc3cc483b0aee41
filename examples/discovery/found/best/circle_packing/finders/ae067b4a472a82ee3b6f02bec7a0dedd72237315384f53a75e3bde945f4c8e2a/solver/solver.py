"""Basin hopping on soft circles, from lattice starts, in knock-out tournaments.

Circles may overlap at a quadratic cost, so L-BFGS moves centres and radii together. A hop disturbs a layout
and relaxes it at rising stiffness. A new best is made rigid by the method of multipliers. A layout is three
rows (x, y, r) in a square of side sqrt(N), so that the constants mean the same at every N.
"""

import json
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import NDArray

SOFT_STIFFNESS = 6.0  # tune: 2..30 log
TEMPERATURE = 0.002  # tune: 0.0002..0.02 log
SHAKE = 0.3  # tune: 0.1..0.8
RELOCATE_SHARE = 0.6  # tune: 0.1..0.9
ENTRANTS = 16  # tune: 4..64 log
STARTS_PER_ENTRANT = 6  # tune: 1..30 log
FIRST_HOPS = 6  # tune: 2..60 log

SKIN = 0.6  # circles with a smaller gap are neighbours
ESTIMATE_ERROR = 3e-4  # a basin this close to the best may overtake it once rigid
RIGID_STIFFNESS = 300.0
MEMORY = 6  # of L-BFGS
MARGIN = 2e-15  # taken off every radius, since the verifier forgives no rounding

Array = NDArray[np.float64]
Pairs = NDArray[np.int64]


@dataclass(frozen=True)
class Basin:
    layout: Array
    value: float  # the estimated sum of radii once the circles are rigid


def warm_up() -> None:
    search = Search(5, math.inf, 0)
    search.finish(search.hop(search.start()))


def solve(instance: dict[str, int], seconds: float, seed: int) -> Iterator[Array]:
    count = instance["n"]
    deadline = time.monotonic() + seconds - min(0.15 * seconds, 1.0)
    best = grid(count)
    yield best
    search = Search(count, deadline, seed)
    best_estimate, finished = -math.inf, set()
    for basin in search.basins():
        if basin.value > best_estimate - ESTIMATE_ERROR and round(basin.value, 5) not in finished:
            best_estimate = max(best_estimate, basin.value)
            finished.add(round(basin.value, 5))
            packing = search.finish(basin)
            if packing[:, 2].min() > 0 and packing[:, 2].sum() > best[:, 2].sum():
                best = packing
                yield best
        if search.out_of_time():
            print(json.dumps(search.counters | {"basins_finished": len(finished)}), flush=True)
            return


def grid(count: int) -> Array:
    across = math.ceil(math.sqrt(count))
    centres = (np.column_stack(np.divmod(np.arange(count), across)) + 0.5) / across
    return np.column_stack([centres, np.full(count, 0.5 / across - MARGIN)])


class Search:
    def __init__(self, count: int, deadline: float, seed: int) -> None:
        self.count, self.side, self.deadline = count, math.sqrt(count), deadline
        self.rng = np.random.default_rng(seed)
        self.counters = {"starts": 0, "hops": 0, "hops_accepted": 0}

    def out_of_time(self) -> bool:
        return time.monotonic() > self.deadline

    def basins(self) -> Iterator[Basin]:
        """Every basin visited, without end. Each tournament is longer than the one before."""
        hops = FIRST_HOPS
        while True:
            yield from self.tournament(hops)
            hops *= 2

    def tournament(self, hops: int) -> Iterator[Basin]:
        """The better half of the entrants go on to the next round, with twice as many hops."""
        entrants = []
        for _ in range(ENTRANTS * STARTS_PER_ENTRANT):
            entrants.append(self.start())
            yield entrants[-1]
        places = ENTRANTS
        while places:
            distinct = {round(basin.value, 4): basin for basin in entrants}
            entrants = sorted(distinct.values(), key=lambda basin: -basin.value)[:places]
            for place, current in enumerate(entrants):
                for _ in range(hops):
                    current = self.hop(current)
                    entrants[place] = max(entrants[place], current, key=lambda basin: basin.value)
                    yield current
            places, hops = places // 2, hops * 2

    def start(self) -> Basin:
        """Staggered rows with about the right number of circles; the surplus is dropped, a lack filled."""
        rows = max(1, round(self.side * self.rng.uniform(0.95, 1.2)))
        across = max(1.0, round(2 * self.count / rows + self.rng.uniform(-1, 1)) / 2)
        row, step = np.divmod(np.arange(rows * int(2 * across)), int(2 * across))
        sites = np.array(
            [(step + 1) / (2 * across + 1), (row + 0.5) / rows, np.full(len(row), 0.5 / self.side)]
        )
        sites = sites[:, (row + step) % 2 == self.rng.integers(2 if across > 1 else 1)] * self.side
        layout = sites[:, self.rng.permutation(sites.shape[1])[: self.count]]
        while layout.shape[1] < self.count:
            layout = np.column_stack([layout, self.hole(layout)])
        layout[:2] += self.rng.normal(0, self.rng.uniform(0.02, 0.2), (2, self.count))
        self.counters["starts"] += 1
        return self.relax(layout, -math.inf)

    def hole(self, layout: Array) -> Array:
        """A circle in the widest gap among a few random places."""
        places = self.rng.uniform(0.1, self.side - 0.1, (int(self.rng.integers(5, 200)), 2))
        circle: Array = widest_gap(np.ascontiguousarray(layout), places, self.side)
        return circle

    def hop(self, current: Basin) -> Basin:
        """Move a small circle to a gap, or shake a region; keep the result by Metropolis's rule."""
        layout = current.layout.copy()
        if self.rng.random() < RELOCATE_SHARE:
            mover = np.argsort(layout[2])[int(self.count * self.rng.random() ** 3)]
            layout[:, mover] = self.hole(layout)
        else:
            offsets = layout[:2] - self.rng.uniform(0, self.side, (2, 1))
            near = np.hypot(*offsets) < self.rng.uniform(1.5, 4)
            layout[:2] += near * (
                self.rng.normal(0, SHAKE, (2, self.count)) + self.rng.normal(0, SHAKE, (2, 1))
            )
        floor = current.value - TEMPERATURE * self.rng.exponential()
        basin = self.relax(layout, floor)
        self.counters["hops"] += 1
        self.counters["hops_accepted"] += int(basin.value > floor)
        return basin if basin.value > floor else current

    def relax(self, layout: Array, floor: float) -> Basin:
        """Settle at rising stiffness, giving up once the layout is unlikely to end above `floor`."""
        layout = np.ascontiguousarray(layout)
        # Soft circles settle fast, but some of the best basins exist only among stiff ones.
        for stiffness in SOFT_STIFFNESS * np.array([1, 8, 64])[self.rng.choice([0, 0, 0, 0, 1, 2]) :]:
            overlaps = self.settle(layout, stiffness)
            # To first order, removing an overlap costs its depth times the force across it.
            value = layout[2].sum() - stiffness * (overlaps @ overlaps)
            if value < floor or self.out_of_time():
                break
        return Basin(layout, value)

    def settle(self, layout: Array, stiffness: float) -> Array:
        """Descend in place, listing neighbours anew whenever circles have moved far. Returns the overlaps."""
        for _ in range(40):
            pairs = neighbours(layout)
            overlaps = np.zeros(len(pairs) + 4 * self.count)
            if not descend(layout, pairs, self.side, stiffness, overlaps, 1e-3, 400) or self.out_of_time():
                break
        return overlaps

    def finish(self, basin: Basin) -> Array:
        """A feasible packing of the unit square, as rows [x, y, r]."""
        layout, listed = basin.layout.copy(), np.full_like(basin.layout, np.inf)
        if not self.out_of_time():
            self.settle(layout, RIGID_STIFFNESS)
        steps = min(1000, 500_000 // self.count)
        for tolerance in np.geomspace(1e-4, 1e-11, 15):
            if self.out_of_time():
                break
            if np.abs(layout - listed).max() > SKIN / 8:
                pairs, listed = neighbours(layout), layout.copy()
                shifts = np.zeros(len(pairs) + 4 * self.count)
            descend(layout, pairs, self.side, RIGID_STIFFNESS, shifts, tolerance, steps)
        return shrink_to_fit(layout / self.side, neighbours(layout))


def shrink_to_fit(layout: Array, pairs: Pairs) -> Array:
    x, y, r = layout
    r = np.minimum.reduce([r, x, y, 1 - x, 1 - y])
    i, j = pairs.T
    factors = np.ones(len(r))
    np.minimum.at(factors, pairs.ravel(), np.repeat(np.hypot(x[i] - x[j], y[i] - y[j]) / (r[i] + r[j]), 2))
    return np.column_stack([x, y, r * factors - MARGIN])


@njit(cache=True)
def widest_gap(layout: Array, places: Array, side: float) -> Array:
    best = np.full(3, -np.inf)
    for place in range(len(places)):
        x, y = places[place, 0], places[place, 1]
        gap = min(x, y, side - x, side - y)
        for i in range(layout.shape[1]):
            gap = min(gap, math.sqrt((layout[0, i] - x) ** 2 + (layout[1, i] - y) ** 2) - layout[2, i])
        if gap > best[2]:
            best[0], best[1], best[2] = x, y, gap
    best[2] = max(best[2], 0.1)
    return best


@njit(cache=True)
def neighbours(layout: Array) -> Pairs:
    x, y, r = layout[0], layout[1], layout[2]
    pairs, found = np.empty((40 * len(x), 2), np.int64), 0
    for i in range(len(x)):
        for j in range(i):
            if (x[i] - x[j]) ** 2 + (y[i] - y[j]) ** 2 < (r[i] + r[j] + SKIN) ** 2 and found < len(pairs):
                pairs[found, 0], pairs[found, 1] = i, j
                found += 1
    return pairs[:found]


@njit(cache=True, fastmath=True, error_model="numpy")
def energy(
    z: Array, pairs: Pairs, side: float, stiffness: float, shifts: Array, overlaps: Array, gradient: Array
) -> float:
    """The cost of the shifted overlaps less the sum of radii, for a flattened layout. Fills the last two."""
    n = len(z) // 3
    total = 0.0
    for i in range(n):
        total -= z[2 * n + i]
        gradient[i], gradient[n + i], gradient[2 * n + i] = 0.0, 0.0, -1.0
        for axis in range(2):
            at, k = axis * n + i, len(pairs) + 4 * i + 2 * axis
            low = overlaps[k] = max(z[2 * n + i] - z[at] + shifts[k], 0.0)
            high = overlaps[k + 1] = max(z[2 * n + i] + z[at] - side + shifts[k + 1], 0.0)
            total += 0.5 * stiffness * (low * low + high * high)
            gradient[at] += stiffness * (high - low)
            gradient[2 * n + i] += stiffness * (high + low)
    for k in range(len(pairs)):
        i, j = pairs[k, 0], pairs[k, 1]
        dx, dy = z[i] - z[j], z[n + i] - z[n + j]
        distance = math.sqrt(dx * dx + dy * dy + 1e-30)
        depth = overlaps[k] = max(z[2 * n + i] + z[2 * n + j] - distance + shifts[k], 0.0)
        if depth > 0:
            force = stiffness * depth
            total += 0.5 * force * depth
            gradient[i] -= force / distance * dx
            gradient[j] += force / distance * dx
            gradient[n + i] -= force / distance * dy
            gradient[n + j] += force / distance * dy
            gradient[2 * n + i] += force
            gradient[2 * n + j] += force
    return total


@njit(cache=True, fastmath=True)
def dot(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@njit(cache=True, fastmath=True)
def combine(out: Array, a: Array, factor: float, b: Array) -> None:
    for i in range(len(out)):
        out[i] = a[i] + factor * b[i]


@njit(cache=True, fastmath=True)
def accumulate(out: Array, factor: float, a: Array) -> None:
    for i in range(len(out)):
        out[i] += factor * a[i]


@njit(cache=True, fastmath=True, error_model="numpy")
def descend(
    layout: Array, pairs: Pairs, side: float, stiffness: float, shifts: Array, tolerance: float, steps: int
) -> bool:
    """L-BFGS, in place. True if it stopped because the layout strayed from its list of neighbours.

    The final overlaps replace `shifts`, which is the update of the method of multipliers.
    """
    z = layout.reshape(-1)
    origin, before, overlaps = z.copy(), z.copy(), shifts.copy()
    gradient, old_gradient, uphill = z.copy(), z.copy(), z.copy()
    moves, changes = np.empty((MEMORY, len(z))), np.empty((MEMORY, len(z)))
    curvatures, weights = np.empty(MEMORY), np.empty(MEMORY)
    value = energy(z, pairs, side, stiffness, shifts, overlaps, gradient)
    stored, scale, drift = 0, 0.2 / stiffness, 0.0
    for _ in range(steps):
        if drift > SKIN / 3 or dot(gradient, gradient) < tolerance**2:
            break
        for i in range(len(z)):
            before[i], old_gradient[i], uphill[i] = z[i], gradient[i], scale * gradient[i]
        for age in range(min(stored, MEMORY)):
            k = (stored - 1 - age) % MEMORY
            weights[k] = dot(moves[k], uphill) / curvatures[k]
            accumulate(uphill, -weights[k], changes[k])
        for age in range(min(stored, MEMORY) - 1, -1, -1):
            k = (stored - 1 - age) % MEMORY
            accumulate(uphill, weights[k] / scale - dot(changes[k], uphill) / curvatures[k], moves[k])

        slope, old_value = dot(gradient, uphill), value
        length = min(1.0, 1 / math.sqrt(dot(uphill, uphill)))
        for _ in range(30):
            combine(z, before, -length, uphill)
            value = energy(z, pairs, side, stiffness, shifts, overlaps, gradient)
            # Near the optimum, values differ by less than their rounding, and only the slope can tell.
            level = value < old_value + 1e-12 and dot(gradient, uphill) > -0.9 * slope
            if level or value < old_value - 1e-4 * length * slope - 1e-12:
                break
            length *= 0.3

        combine(before, z, -1.0, before)
        combine(old_gradient, gradient, -1.0, old_gradient)
        curvature, change = dot(before, old_gradient), dot(old_gradient, old_gradient)
        if curvature > 1e-8 * dot(before, before) and change > 0:
            k = stored % MEMORY
            for i in range(len(z)):
                moves[k, i], changes[k, i] = before[i], old_gradient[i]
            curvatures[k], scale, stored = curvature, curvature / change, stored + 1
        for i in range(len(z)):
            drift = max(drift, abs(z[i] - origin[i]))
    for k in range(len(shifts)):
        shifts[k] = overlaps[k]
    return drift > SKIN / 3
