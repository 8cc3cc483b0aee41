"""A dive and HiGHS's root node, then adaptive large neighbourhood search.

Each move fixes most integer columns at their current values and finds the rest, by a sub-MIP or by an LP
dive. A neighbourhood grows while its sub-MIPs are solved and shrinks when they hit their limit. Moves that
gained lately get more of the time. A search that stalls is kicked by a sub-MIP with a distorted objective.
"""

import json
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
ROOT_SHARE = 0.5  # tune: 0.1..0.8
STEP_SECONDS = 0.4  # tune: 0.05..3.0 log
STEP_NODES = 300  # tune: 20..3000 log
FIRST_SIZE = 0.15  # tune: 0.05..0.6
GROWTH = 1.25  # tune: 1.03..1.6
MEMORY = 0.8  # tune: 0.5..0.98
DIVE_BATCHES = 5  # tune: 2..30 log
SLOPE_ROUNDS = 8  # tune: 0..30
DIVE_SHARE = 0.2  # tune: 0.02..2.0 log
PATIENCE = 6.0  # tune: 2.0..50.0 log
KICK = 0.5  # tune: 0.02..5.0 log
TIME_SHARE = 0.97
TOLERANCE = 5e-7  # half of the verifier's
ARRAYS = ("cost", "lower", "upper", "row_lower", "row_upper", "start", "index", "value")

Instance = dict[str, Any]
Vector = NDArray[np.float64]
Mask = NDArray[np.bool_]
OPTIMAL = highspy.HighsModelStatus.kOptimal

# Proving bounds is of no use here: keep few cuts, and round cheaply instead.
QUICK_OPTIONS = {
    "mip_find_analytic_centre": False,
    "mip_heuristic_run_shifting": True,
    "mip_heuristic_run_zi_round": True,
    "mip_lp_age_limit": 2,
    "mip_pool_age_limit": 2,
    "mip_pool_soft_limit": 1,
}
# HiGHS's own neighbourhood searches and set-up work cost more than they bring in a small sub-MIP.
STEP_OPTIONS = QUICK_OPTIONS | {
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
            print(json.dumps(search.counters), flush=True)  # HiGHS may overrun, and the end never come
        run.result()
    print(json.dumps(search.counters), flush=True)


@dataclass
class Move:
    choose: Callable[[float], Mask]
    """The columns to free, given the size."""
    dives: bool
    size: float = FIRST_SIZE
    gain: float = 0.0
    seconds: float = 0.0

    def resize(self, solved: bool) -> None:
        self.size = min(1.0, self.size * GROWTH) if solved else max(0.005, self.size / GROWTH**2)

    def remember(self, gain: float, seconds: float) -> None:
        self.gain += (1 - MEMORY) * (gain - self.gain)
        self.seconds += (1 - MEMORY) * (seconds - self.seconds) if self.seconds else seconds


class Search:
    def __init__(self, instance: Instance, seconds: float, seed: int, report: Callable[[Vector], None]):
        self.instance, self.seconds, self.report = instance, seconds, report
        self.began = time.monotonic()
        self.rng = np.random.default_rng(seed)
        self.counters = {"dives": 0, "sub_mips": 0, "improvements": 0, "kicks": 0}
        self.integer = instance["integer"] & (instance["lower"] < instance["upper"])
        self.binary = self.integer & (instance["upper"] - instance["lower"] <= 1)
        self.columns = len(self.integer)
        self.entry_column = np.repeat(np.arange(self.columns), np.diff(instance["start"]))
        self.best = self.current = self.relaxation = np.zeros(self.columns)
        self.best_value = np.inf
        self.promise = np.zeros(self.columns)  # from 0 to 1 as the relaxation's reduced cost falls
        # A short run needs many steps, but a large model needs time to be presolved at all.
        self.step_seconds = min(STEP_SECONDS, seconds / 15) + 5e-6 * len(self.entry_column)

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
            self.counters["improvements"] += 1
            self.report(point)

    def answer(self, highs: Any) -> Vector | None:
        solution = highs.getSolution()
        return accepted(self.instance, solution.col_value) if solution.value_valid else None

    def run(self) -> None:
        self.offer(self.dive({}, START_SHARE * self.seconds))
        if self.start() or self.best_value == np.inf:
            return
        self.current = self.best
        choices = (self.scattered, self.connected, self.consecutive, self.unlike_relaxation, self.reassigned)
        moves = [Move(choose, dives) for dives in (True, False) for choose in choices]
        last_gain = self.left()
        while self.left():
            move = self.pick(moves)
            if self.step(move):
                last_gain = self.left()
            elif last_gain - self.left() > PATIENCE * self.step_seconds and not move.dives:
                self.kick(move)
                last_gain = self.left()

    def pick(self, moves: list[Move]) -> Move:
        """Shares out the time: some evenly, the rest by recent gain per second."""
        seconds = np.array([move.seconds for move in moves])
        if not seconds.all():
            return moves[seconds.argmin()]
        rate = np.array([move.gain for move in moves]) / seconds
        even = np.array([DIVE_SHARE if move.dives else 1.0 for move in moves])
        weights = (0.3 * even + rate / (rate.max() + 1e-6)) / seconds
        return moves[self.rng.choice(len(moves), p=weights / weights.sum())]

    def start(self) -> bool:
        """Runs HiGHS for its share of the time, or until it has a solution. True if that is optimal."""

        def improved(event: Any) -> None:
            self.offer(accepted(self.instance, np.array(event.data_out.mip_solution)))

        def poll(event: Any) -> None:
            # The root's best heuristics run only after its cuts, and are worth waiting for.
            share = START_SHARE if event.data_out.mip_node_count else ROOT_SHARE
            if self.best_value < np.inf and time.monotonic() - self.began > share * self.seconds:
                event.interrupt()

        highs = self.highs({}, self.seconds, mip_heuristic_effort=0.3, **QUICK_OPTIONS)
        highs.cbMipImprovingSolution.subscribe(improved)
        highs.cbMipInterrupt.subscribe(poll)
        highs.run()
        self.offer(self.answer(highs))
        return bool(highs.getModelStatus() == OPTIMAL)

    def dive(self, changes: Instance, seconds: float) -> Vector | None:
        """Solves the LP, rounds up the columns closest to their ceiling, and repeats."""
        self.counters["dives"] += 1
        none, end = np.zeros(self.columns, dtype=bool), max(0.0, self.left() - seconds)
        highs = self.highs(changes | {"integer": none, "semicontinuous": none}, seconds)
        lower, upper = ((self.instance | changes)[side].copy() for side in ("lower", "upper"))
        highs.run()
        if not changes and highs.getModelStatus() == OPTIMAL:
            self.relaxation = np.array(highs.getSolution().col_value)
            reduced = np.abs(highs.getSolution().col_dual)
            self.promise = 1 - np.searchsorted(np.sort(reduced), reduced) / self.columns
        self.scale_slopes(highs)
        while highs.getModelStatus() == OPTIMAL and self.left() > end:
            point = np.array(highs.getSolution().col_value)
            open_ = np.flatnonzero(self.integer & (np.abs(point - np.round(point)) > 1e-6)).astype(np.int32)
            if not len(open_):
                return accepted(self.instance, point)
            order = np.argsort(-(point[open_] % 1) * self.rng.uniform(0.7, 1, len(open_)))
            batch, floor = open_[order[: 1 + len(open_) // DIVE_BATCHES]], np.floor(point)
            # If the batch makes the LP infeasible, try its first column alone, up and then down.
            for columns, up in ((batch, True), (batch[:1], True), (batch[:1], False)):
                bounds = (floor[columns] + 1, upper[columns]) if up else (lower[columns], floor[columns])
                highs.changeColsBounds(len(batch), batch, lower[batch], upper[batch])
                highs.changeColsBounds(len(columns), columns, *bounds)
                highs.run()
                if highs.getModelStatus() == OPTIMAL:
                    lower[columns], upper[columns] = bounds
                    break
        return None

    def scale_slopes(self, highs: Any) -> None:
        """Makes the LP feel fixed charges: a column used in part is priced as if it were rounded up."""
        charged = self.integer & (self.instance["cost"] > 0)
        for _ in range(SLOPE_ROUNDS if charged.any() else 0):
            if highs.getModelStatus() != OPTIMAL:
                return
            point = np.array(highs.getSolution().col_value)
            used = np.flatnonzero(charged & (point > 1e-6)).astype(np.int32)
            slopes = self.instance["cost"][used] * np.ceil(point[used] - 1e-6) / point[used]
            highs.changeColsCost(len(used), used, slopes)
            highs.run()

    def around(self, free: Mask) -> Instance:
        fixed = self.integer & ~free
        return {side: np.where(fixed, self.current, self.instance[side]) for side in ("lower", "upper")}

    def sub_mip(self, changes: Instance) -> Any:
        self.counters["sub_mips"] += 1
        highs = self.highs(changes, self.step_seconds, mip_max_nodes=STEP_NODES, **STEP_OPTIONS)
        highs.setSolution(self.columns, np.arange(self.columns, dtype=np.int32), self.current)
        highs.run()
        return highs

    def step(self, move: Move) -> bool:
        """Makes one move and learns from it. True if it improved the current point."""
        began, before = time.monotonic(), self.value(self.current)
        if move.dives:
            size = 0.05 ** self.rng.random()  # a dive is quick at any size
            point = self.dive(self.around(move.choose(size)), self.step_seconds)
        else:
            highs = self.sub_mip(self.around(move.choose(move.size)))
            point = self.answer(highs)
            move.resize(solved=highs.getModelStatus() == OPTIMAL)
        if point is not None and self.value(point) <= before:
            self.current = point
            self.offer(point)
        gain = (before - self.value(self.current)) / max(1e-3, abs(before))
        move.remember(gain, time.monotonic() - began + 1e-6)
        return gain >= 1e-7

    def kick(self, move: Move) -> None:
        """Leaves the best point by making the binary columns that it uses dearer, for one sub-MIP."""
        self.counters["kicks"] += 1
        self.current = self.best
        in_use = self.binary & (self.best > self.instance["lower"])
        strength = KICK * max(abs(self.best_value), 1e-3) / max(1, in_use.sum()) ** 0.5
        cost = self.instance["cost"] + strength * in_use * self.rng.random(self.columns)
        point = self.answer(self.sub_mip(self.around(move.choose(move.size)) | {"cost": cost}))
        if point is not None:
            self.current = point
            self.offer(point)

    def highest(self, priority: NDArray[Any], size: float) -> Mask:
        """The share `size` of the integer columns with the highest priority."""
        pool = self.integer
        if self.binary.sum() > self.integer.sum() / 2 and self.rng.random() < 0.8:
            pool = self.binary  # general integers, such as start times, mostly follow from the binary choices
        candidates = np.flatnonzero(pool)
        free = ~pool
        free[candidates[np.argsort(-priority[candidates])[: 2 + int(size * len(candidates))]]] = True
        return np.asarray(free)

    def scattered(self, size: float) -> Mask:
        return self.highest(self.rng.random(self.columns), size)

    def consecutive(self, size: float) -> Mask:
        """Two runs of columns: modellers write related columns next to each other."""
        place = np.cumsum(self.integer) / max(1, self.integer.sum())
        first, second = self.rng.random(2)
        return self.highest(np.maximum((place - first) % 1, (place - second) % 1), size)

    def connected(self, size: float) -> Mask:
        """The columns that a random walk over shared rows reaches most from a few that are in use."""
        rows, columns = self.instance["index"], self.entry_column
        row_length, column_length = np.bincount(rows)[rows], np.diff(self.instance["start"])[columns]
        heat = np.zeros(self.columns)
        heat[np.argsort(self.rng.random(self.columns) + (self.integer & (self.current != 0)))[-2:]] = 1
        for _ in range(4):
            row_heat = np.bincount(rows, heat[columns] / column_length)
            heat += np.bincount(columns, row_heat[rows] / row_length, self.columns)
        return self.highest((heat + 1e-12) * self.rng.uniform(0.5, 1, self.columns), size)

    def unlike_relaxation(self, size: float) -> Mask:
        difference = np.minimum(np.abs(self.current - self.relaxation), 0.5)
        return self.highest((difference + 0.02 + 0.3 * self.promise**2) * self.rng.random(self.columns), size)

    def reassigned(self, size: float) -> Mask:
        """Keeps only some of the columns in use, so that the others can move to any promising one."""
        movable = (self.current == 0) & (self.promise >= self.rng.uniform(-0.5, 0.6))
        return np.asarray(
            movable | (self.scattered(size) if self.rng.random() < 0.5 else self.connected(size))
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
    return np.asarray(np.where(instance["integer"], np.round(values), values))


def new_highs(instance: Instance, **options: float) -> Any:
    highs = highspy.Highs()
    for name, value in {"output_flag": False, "threads": 1, "mip_rel_gap": 0.0, **options}.items():
        highs.setOptionValue(name, value)
    sizes = [len(instance[key]) for key in ("cost", "row_lower", "value")]
    arrays = [instance[key] for key in ARRAYS]
    kinds = (instance["integer"] + 2 * instance["semicontinuous"]).astype(np.int32)
    highs.passModel(*sizes, highspy.MatrixFormat.kColwise, highspy.ObjSense.kMinimize, 0.0, *arrays, kinds)
    return highs
