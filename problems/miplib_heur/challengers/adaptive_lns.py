"""A short HiGHS start, then adaptive large neighbourhood search with HiGHS on the sub-MIPs.

Each step fixes most integer columns at their current values and solves for the rest. A neighbourhood
grows while its sub-MIPs are solved and shrinks when they hit their limit. Those that found improvements
lately get more of the time. When the search stalls, it is kicked by a step on a distorted objective.
"""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any

import highspy
import numpy as np
from numpy.typing import NDArray

START_SHARE = 0.1  # tune: 0.02..0.5 log
STEP_SECONDS = 0.4  # tune: 0.05..3.0 log
STEP_NODES = 300  # tune: 20..3000 log
FIRST_SIZE = 0.25  # tune: 0.05..0.6
GROWTH = 1.15  # tune: 1.03..1.5
MEMORY = 0.8  # tune: 0.5..0.98
PATIENCE = 40  # tune: 10..300 log
TIME_SHARE = 0.97
TOLERANCE = 5e-7  # half of the verifier's
ARRAYS = ("cost", "lower", "upper", "row_lower", "row_upper", "start", "index", "value")

Instance = dict[str, Any]
Vector = NDArray[np.float64]

# HiGHS's own neighbourhood searches and set-up work cost more than they bring in a small sub-MIP.
STEP_OPTIONS = {
    "mip_allow_restart": False,
    "mip_detect_symmetry": False,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_allow_cut_separation_at_nodes": False,
    "mip_pscost_minreliable": 0,
}


def solve(instance: Instance, seconds: float, seed: int) -> Iterator[Vector]:
    found: SimpleQueue[Vector | None] = SimpleQueue()
    search = Search(instance, seconds, seed, found.put)
    # A callback cannot yield, so the search runs beside this generator, which sleeps between answers.
    with ThreadPoolExecutor(1) as executor:
        run = executor.submit(search.run)
        run.add_done_callback(lambda _: found.put(None))
        while (point := found.get()) is not None:
            yield point
        run.result()


@dataclass
class Neighbourhood:
    choose: Callable[[float], NDArray[np.bool_]]
    """The columns to free, given the size."""
    size: float = FIRST_SIZE
    success: float = 0.5
    seconds: float = 0.05


class Search:
    def __init__(
        self, instance: Instance, seconds: float, seed: int, report: Callable[[Vector], None]
    ) -> None:
        self.instance, self.seconds, self.report = instance, seconds, report
        self.began = time.monotonic()
        self.rng = np.random.default_rng(seed)
        self.integer = instance["integer"] & (instance["lower"] < instance["upper"])
        self.binary = self.integer & (instance["upper"] - instance["lower"] <= 1)
        self.columns = len(self.integer)
        self.entry_column = np.repeat(np.arange(self.columns), np.diff(instance["start"]))
        self.best = self.current = self.relaxation = np.zeros(self.columns)
        self.best_value = np.inf

    def left(self) -> float:
        return max(0.0, self.began + TIME_SHARE * self.seconds - time.monotonic())

    def highs(self, changes: Instance, seconds: float, **options: float) -> Any:
        limit, seed = min(seconds, self.left()), int(self.rng.integers(2**31 - 1))
        return new_highs(self.instance | changes, time_limit=limit, random_seed=seed, **options)

    def value(self, point: Vector) -> float:
        return float((self.instance["cost"] * point).sum())

    def offer(self, point: Vector | None) -> None:
        if point is not None and self.value(point) < self.best_value:
            self.best, self.best_value = point, self.value(point)
            self.report(point)

    def run(self) -> None:
        if self.start() or self.best_value == np.inf:
            return
        self.current, self.relaxation = self.best, self.relax()
        choices = (self.scattered, self.connected, self.consecutive, self.unlike_relaxation, self.reassigned)
        neighbourhoods = [Neighbourhood(choose) for choose in choices]
        stalled = 0
        while self.left():
            weights = np.array([(each.success + 0.03) / each.seconds**0.5 for each in neighbourhoods])
            chosen = neighbourhoods[self.rng.choice(len(weights), p=weights / weights.sum())]
            stalled = 0 if self.step(chosen) else stalled + 1
            if stalled >= PATIENCE:
                self.kick(chosen)
                stalled = 0

    def start(self) -> bool:
        """Runs HiGHS for its share of the time, or until it has a solution. True if that is optimal."""

        def improved(event: Any) -> None:
            self.offer(accepted(self.instance, np.array(event.data_out.mip_solution)))

        def poll(event: Any) -> None:
            if self.best_value < np.inf and self.left() < (TIME_SHARE - START_SHARE) * self.seconds:
                event.interrupt()

        highs = self.highs({}, self.seconds, mip_heuristic_effort=0.3)
        highs.cbMipImprovingSolution.subscribe(improved)
        highs.cbMipInterrupt.subscribe(poll)
        highs.run()
        self.offer(self.answer(highs))
        return bool(highs.getModelStatus() == highspy.HighsModelStatus.kOptimal)

    def answer(self, highs: Any) -> Vector | None:
        solution = highs.getSolution()
        return accepted(self.instance, solution.col_value) if solution.value_valid else None

    def relax(self) -> Vector:
        highs = self.highs({}, 0.05 * self.seconds, solve_relaxation=True)
        highs.run()
        return np.array(highs.getSolution().col_value) if highs.getSolution().value_valid else self.best

    def solve_around(self, free: NDArray[np.bool_], cost: Vector) -> Any:
        fixed = self.integer & ~free
        bounds = {side: np.where(fixed, self.current, self.instance[side]) for side in ("lower", "upper")}
        # A large model needs time to be presolved at all, and a short run needs many steps.
        seconds = min(STEP_SECONDS, self.seconds / 20) + 5e-6 * len(self.entry_column)
        highs = self.highs(bounds | {"cost": cost}, seconds, mip_max_nodes=STEP_NODES, **STEP_OPTIONS)
        highs.setSolution(self.columns, np.arange(self.columns, dtype=np.int32), self.current)
        highs.run()
        return highs

    def step(self, neighbourhood: Neighbourhood) -> bool:
        """Solves one sub-MIP and learns from it. True if it improved the current point."""
        began, before = time.monotonic(), self.value(self.current)
        highs = self.solve_around(neighbourhood.choose(neighbourhood.size), self.instance["cost"])
        point = self.answer(highs)
        if point is not None and self.value(point) <= before:
            self.current = point
            self.offer(point)
        improved = self.value(self.current) < before - 1e-7 * max(1.0, abs(before))
        if highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            neighbourhood.size = max(0.005, neighbourhood.size / GROWTH**2)
        elif not improved:
            neighbourhood.size = min(1.0, neighbourhood.size * GROWTH)
        neighbourhood.success += (1 - MEMORY) * (improved - neighbourhood.success)
        neighbourhood.seconds += (1 - MEMORY) * (time.monotonic() - began - neighbourhood.seconds)
        return improved

    def kick(self, neighbourhood: Neighbourhood) -> None:
        """Moves from the best point to one whose freed binary columns differ from it."""
        self.current = self.best
        away = (
            self.binary
            * np.where(self.best > self.instance["lower"], 1.0, -0.1)
            * self.rng.random(self.columns)
        )
        strength = 0.1 * max(abs(self.best_value), 1e-3) / max(1, np.count_nonzero(away > 0)) ** 0.5
        highs = self.solve_around(
            neighbourhood.choose(neighbourhood.size), self.instance["cost"] + strength * away
        )
        if (point := self.answer(highs)) is not None:
            self.current = point
            self.offer(point)

    def highest(self, priority: NDArray[Any], size: float) -> NDArray[np.bool_]:
        """The share `size` of the integer columns with the highest priority."""
        pool = self.integer
        if self.binary.sum() > self.integer.sum() / 2 and self.rng.random() < 0.8:
            pool = self.binary  # general integers, such as start times, mostly follow from the binary choices
        candidates = np.flatnonzero(pool)
        free = ~pool
        free[candidates[np.argsort(-priority[candidates])[: 2 + int(size * len(candidates))]]] = True
        return np.asarray(free)

    def scattered(self, size: float) -> NDArray[np.bool_]:
        return self.highest(self.rng.random(self.columns), size)

    def consecutive(self, size: float) -> NDArray[np.bool_]:
        """Two runs of columns: modellers write related columns next to each other."""
        place = np.cumsum(self.integer) / max(1, self.integer.sum())
        first, second = self.rng.random(2)
        return self.highest(np.maximum((place - first) % 1, (place - second) % 1), size)

    def connected(self, size: float) -> NDArray[np.bool_]:
        """The columns that a random walk over shared rows reaches most from a few that are in use."""
        rows, columns = self.instance["index"], self.entry_column
        row_length, column_length = np.bincount(rows)[rows], np.diff(self.instance["start"])[columns]
        heat = np.zeros(self.columns)
        heat[np.argsort(self.rng.random(self.columns) + (self.integer & (self.current != 0)))[-2:]] = 1
        for _ in range(4):
            row_heat = np.bincount(rows, heat[columns] / column_length)
            heat += np.bincount(columns, row_heat[rows] / row_length, self.columns)
        return self.highest((heat + 1e-12) * self.rng.uniform(0.5, 1, self.columns), size)

    def unlike_relaxation(self, size: float) -> NDArray[np.bool_]:
        difference = np.minimum(np.abs(self.current - self.relaxation), 0.5)
        return self.highest((difference + 0.1) * self.rng.random(self.columns), size)

    def reassigned(self, size: float) -> NDArray[np.bool_]:
        """Keeps only some of the columns in use, so that the others can move anywhere."""
        in_use = self.current != 0
        return np.asarray(
            ~in_use | (self.scattered(size) if self.rng.random() < 0.5 else self.connected(size))
        )


def accepted(instance: Instance, values: Any) -> Vector | None:
    """The point with its integers rounded. If that breaks a row, the other columns are solved again."""
    point = rounded(instance, values)
    if is_feasible(instance, point):
        return point
    bounds = {side: np.where(instance["integer"], point, instance[side]) for side in ("lower", "upper")}
    highs = new_highs(instance | bounds, time_limit=1.0, mip_feasibility_tolerance=1e-8)
    highs.run()
    if not highs.getSolution().value_valid:
        return None
    point = rounded(instance, highs.getSolution().col_value)
    return point if is_feasible(instance, point) else None


def is_feasible(instance: Instance, point: Vector) -> bool:
    terms = instance["value"] * np.repeat(point, np.diff(instance["start"]))
    activity = np.bincount(instance["index"], terms, len(instance["row_lower"]))
    rows = np.maximum(instance["row_lower"] - activity, activity - instance["row_upper"])
    bounds = np.maximum(instance["lower"] - point, point - instance["upper"])
    bounds = np.where(instance["semicontinuous"], np.minimum(bounds, np.abs(point)), bounds)
    return bool((rows <= TOLERANCE).all() and (bounds <= TOLERANCE).all())


def rounded(instance: Instance, values: Any) -> Vector:
    return np.where(instance["integer"], np.round(values), values)


def new_highs(instance: Instance, **options: float) -> Any:
    highs = highspy.Highs()
    for name, value in {"output_flag": False, "threads": 1, "mip_rel_gap": 0.0, **options}.items():
        highs.setOptionValue(name, value)
    sizes = [len(instance[key]) for key in ("cost", "row_lower", "value")]
    arrays = [instance[key] for key in ARRAYS]
    kinds = (instance["integer"] + 2 * instance["semicontinuous"]).astype(np.int32)
    highs.passModel(*sizes, highspy.MatrixFormat.kColwise, highspy.ObjSense.kMinimize, 0.0, *arrays, kinds)
    return highs
