"""Ruin and recreate under simulated annealing, after SISR (Christiaens and Vanden Berghe, 2020).

An iteration removes a few strings of customers that lie near each other and reinserts them greedily.
Unlike in the paper, a route may be overloaded for a while, at a price that adapts.

Routes are linked lists. Operators change them only through `remove` and `insert`, which keep the cost
and a journal, so a rejected iteration is undone in a few steps and nothing is copied.
"""

import math
import time
from collections import namedtuple
from collections.abc import Iterator
from typing import Any

import numba
import numpy as np

# Temperatures are fractions of the mean edge of a good solution.
START_TEMPERATURE = 0.5  # tune: 0.05..2.0 log
END_TEMPERATURE = 0.02  # tune: 0.003..0.1 log
MEAN_REMOVED = 10  # tune: 6..20
MAX_STRING = 10  # tune: 5..30
FEASIBLE_SHARE = 0.3  # tune: 0.05..0.9

SPLIT_RATE = 0.5  # how often a string spares some customers in its middle
SPLIT_GROWTH = 0.9  # the chance that it spares one more
BLINK_RATE = 0.01  # how often an insertion overlooks a place
NEIGHBOURS = 64  # how far from its centre a ruin looks for routes
NEAR_ROUTES = 6  # a removed customer may join the routes of this many neighbours
RANDOM_ROUTES = 6  # and this many routes drawn at random
MATRIX_LIMIT = 3000  # with more nodes, computing a distance beats looking it up
NOTHING_YET = 2**62
NODE_BITS = 20  # a place's cost and node share one integer, so finding the best needs no branch

# Node 0 is the depot and 1 to n - 1 are customers. Node n + r is the depot as the head of route r's ring.
NODE = np.dtype([("next", "u4"), ("previous", "u4"), ("route", "u4"), ("edge", "i4")])
ROUTE = np.dtype([("size", "i8"), ("load", "i8"), ("length", "i8"), ("listed", "i8")])
STEP = np.dtype([("customer", "u4"), ("previous", "u4"), ("removed", "?")], align=True)
TOTALS = np.dtype(
    [
        (name, "i8")
        for name in ("length", "excess", "routes", "too_long", "best", "iteration", "steps", "candidates")
    ]
    + [("random", "u8"), ("price", "f8")]
)

Search = namedtuple(
    "Search",
    "n matrix transposed points scale rounding demands capacity max_routes max_length service_time neighbours "
    "nodes routes journal removed keys candidates best totals",
)

# Kernels allocate nothing, so they can do without reference counting (_nrt), which would dominate.
kernel = numba.njit(
    _nrt=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, error_model="numpy"
)
entry = numba.njit(cache=True, _nrt=False, no_cfunc_wrapper=True, error_model="numpy")


# --- Primitives ---


@kernel
def random(totals: Any) -> float:
    """Uniform in [0, 1), from a 64-bit linear congruential generator."""
    totals.random = totals.random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.int64(totals.random >> np.uint64(11)) * 2.0**-53


@kernel
def distance(s: Search, matrix: Any, a: Any, b: Any) -> Any:
    if len(matrix):
        return np.int64(matrix[a, b])
    dx, dy = s.points[a, 0] - s.points[b, 0], s.points[a, 1] - s.points[b, 1]
    return np.int64(math.sqrt(dx * dx + dy * dy) * s.scale + s.rounding)


@kernel
def connect(s: Search, a: Any, b: Any) -> Any:
    """Make b follow a, and return the edge's length."""
    depot = np.uint32(0)
    edge = distance(s, s.matrix, a if a < s.n else depot, b if b < s.n else depot)
    s.nodes[a].next, s.nodes[a].edge, s.nodes[b].previous = b, edge, a
    return edge


@kernel
def account(s: Search, route: Any, size: int, load: int, length: int) -> None:
    s.totals.excess -= max(route.load - s.capacity, 0)
    s.totals.too_long -= (route.size > 1) & (route.length + route.size * s.service_time > s.max_length)
    s.totals.routes += (route.size + size > 0) - (route.size > 0)
    route.size += size
    route.load += load
    route.length += length
    s.totals.length += length
    s.totals.excess += max(route.load - s.capacity, 0)
    s.totals.too_long += (route.size > 1) & (route.length + route.size * s.service_time > s.max_length)


@kernel
def unlink(s: Search, customer: Any) -> None:
    node = s.nodes[customer]
    old = s.nodes[node.previous].edge + node.edge
    account(s, s.routes[node.route], -1, -s.demands[customer], connect(s, node.previous, node.next) - old)
    node.route = 0  # route 0 is never used


@kernel
def link(s: Search, customer: Any, previous: Any) -> None:
    before = s.nodes[previous]
    old, following = before.edge, before.next
    s.nodes[customer].route = before.route
    new = connect(s, previous, customer) + connect(s, customer, following)
    account(s, s.routes[before.route], 1, s.demands[customer], new - old)


@kernel
def record(s: Search, customer: Any, removed: bool) -> None:
    step = s.journal[s.totals.steps]
    step.customer, step.previous, step.removed = customer, s.nodes[customer].previous, removed
    s.totals.steps += 1


@kernel
def remove(s: Search, customer: Any) -> None:
    record(s, customer, np.bool_(True))
    unlink(s, customer)


@kernel
def insert(s: Search, customer: Any, previous: Any) -> None:
    link(s, customer, previous)
    record(s, customer, np.bool_(False))


@kernel
def undo(s: Search) -> None:
    for i in range(s.totals.steps - 1, -1, -1):
        step = s.journal[i]
        if step.removed:
            link(s, step.customer, step.previous)
        else:
            unlink(s, step.customer)


@kernel
def violation(s: Search) -> Any:
    """The load above capacity, and a full load for each route that the fleet lacks."""
    return s.totals.excess + s.capacity * max(s.totals.routes - s.max_routes, 0)


@kernel
def cost(s: Search) -> Any:
    return s.totals.length + s.totals.price * violation(s)


@kernel
def add_candidate(s: Search, route: Any) -> None:
    """List a route, once, among those that this iteration may insert into."""
    s.candidates[s.totals.candidates] = route
    s.totals.candidates += (s.routes[route].listed != s.totals.iteration) & (route != 0)
    s.routes[route].listed = s.totals.iteration


# --- Operators ---


@kernel
def remove_string(s: Search, customer: Any, length: int, count: int) -> int:
    """Remove `length` customers around this one into `removed`, which holds `count`; return its new count."""
    size = s.routes[s.nodes[customer].route].size
    spared = 0
    if 1 < length < size and random(s.totals) < SPLIT_RATE:
        spared = min(size - length, 1 + int(math.log(1 - random(s.totals)) / math.log(SPLIT_GROWTH)))
    span = length + spared
    first = last = customer
    behind = int(random(s.totals) * span)
    for i in range(span - 1):
        if (i < behind and s.nodes[first].previous < s.n) or s.nodes[last].next >= s.n:
            first = s.nodes[first].previous
        else:
            last = s.nodes[last].next
    gap = 1 + int(random(s.totals) * (length - 1))
    for i in range(span):
        following = s.nodes[first].next
        if not gap <= i < gap + spared:
            remove(s, first)
            s.removed[count] = first
            count += 1
        first = following
    return count


@kernel
def ruin(s: Search) -> int:
    """Remove a string from each of a few routes near a random customer; return how many were removed."""
    centre = 1 + int(random(s.totals) * (s.n - 1))
    longest = min(MAX_STRING, max(s.routes[s.nodes[centre].route].size, 3))
    strings = 1 + int(random(s.totals) * (4 * MEAN_REMOVED / (1 + longest) - 1))
    count = np.int64(0)
    for i in range(s.neighbours.shape[1]):
        customer = s.neighbours[centre, i]
        route = s.nodes[customer].route
        if route != 0 and s.routes[route].listed != s.totals.iteration:
            add_candidate(s, route)
            length = 1 + int(random(s.totals) * min(longest, s.routes[route].size))
            count = remove_string(s, customer, length, count)
            if s.totals.candidates >= strings:
                break
    return count


@kernel
def choose_routes(s: Search, count: int) -> None:
    """Add to the ruined routes those near a removed customer, and a few that may pass by from afar."""
    for i in range(count):
        for j in range(1, min(NEAR_ROUTES + 1, s.neighbours.shape[1])):
            add_candidate(s, s.nodes[s.neighbours[s.removed[i], j]].route)
    for _ in range(RANDOM_ROUTES):
        add_candidate(s, s.nodes[1 + int(random(s.totals) * (s.n - 1))].route)


@kernel
def sort_removed(s: Search, count: int) -> None:
    """Order at random, by falling demand, far from the depot first or near first, at odds 4:4:2:1."""
    rule = random(s.totals) * 11
    for i in range(count):
        customer = s.removed[i]
        key = random(s.totals)
        if rule >= 8:
            key += distance(s, s.matrix, np.uint32(0), customer) * (1 if rule >= 10 else -1)
        elif rule >= 4:
            key -= s.demands[customer]
        while i > 0 and s.keys[i - 1] > key:
            s.keys[i], s.removed[i] = s.keys[i - 1], s.removed[i - 1]
            i -= 1
        s.keys[i], s.removed[i] = key, customer


@kernel
def cheapest_place(s: Search, customer: Any, head: Any, overlooked: Any) -> Any:
    """The least detour in one route, packed with the node that the customer would follow."""
    depot = np.uint32(0)
    best = np.int64(1 << 62)
    node, arrival = head, distance(s, s.transposed, customer, depot)
    while True:
        following = s.nodes[node].next
        stop = following if following < s.n else depot
        detour = arrival + distance(s, s.matrix, customer, stop) - s.nodes[node].edge
        best = min(best, (detour << NODE_BITS) + node + ((node == overlooked) << 61))
        if following >= s.n:
            return best
        node, arrival = following, distance(s, s.transposed, customer, stop)


@kernel
def reinsert(s: Search, customer: Any) -> None:
    """Insert the customer where it costs least, which may be a new route."""
    depot = np.uint32(0)
    best = float(distance(s, s.matrix, depot, customer) + distance(s, s.matrix, customer, depot))
    if s.totals.routes >= s.max_routes:
        best += s.totals.price * s.capacity
    place, demand = 0, s.demands[customer]
    overlooked = s.neighbours[
        customer, min(int(random(s.totals) / BLINK_RATE / 4) + 1, s.neighbours.shape[1] - 1)
    ]
    for i in range(s.totals.candidates):
        route = s.routes[s.candidates[i]]
        penalty = s.totals.price * min(max(route.load + demand - s.capacity, 0), demand)
        if penalty < best:
            packed = cheapest_place(s, customer, np.uint32(s.n + s.candidates[i]), overlooked)
            detour = packed >> NODE_BITS
            fits = route.length + detour + (route.size + 1) * s.service_time <= s.max_length
            if fits and detour + penalty < best:
                best, place = detour + penalty, packed & ((1 << NODE_BITS) - 1)
    if place == 0:
        empty = np.int64(customer)
        while s.routes[empty].size:
            empty = empty % (s.n - 1) + 1
        add_candidate(s, np.uint32(empty))
        place = s.n + empty
    insert(s, customer, np.uint32(place))


@kernel
def ruin_and_recreate(s: Search, limit: float) -> bool:
    """One iteration. It gives up once the cost passes the limit, as inserting more would only add to it."""
    count = ruin(s)
    choose_routes(s, count)
    sort_removed(s, count)
    for i in range(count):
        reinsert(s, s.removed[i])
        if cost(s) > limit:
            return False
    return s.totals.too_long == 0


# --- Engine ---


@entry
def anneal(fields: Any, iterations: int, temperature: float) -> int:
    """Iterate at one temperature, keeping the best feasible routes. Returns how often they were feasible."""
    s = Search(*fields)
    feasible = 0
    for _ in range(iterations):
        s.totals.iteration += 1
        s.totals.steps = s.totals.candidates = 0
        if not ruin_and_recreate(s, cost(s) - temperature * math.log(1 - random(s.totals))):
            undo(s)
        if violation(s) == 0:
            feasible += 1
            if s.totals.length < s.totals.best:
                s.totals.best = s.totals.length
                for node in range(len(s.best)):
                    s.best[np.uint32(node)] = s.nodes[np.uint32(node)].next
    return feasible


@entry
def prepare(fields: Any) -> None:
    """Give each customer a route of its own, and its nearest customers in order, itself first."""
    s = Search(*fields)
    last = s.neighbours.shape[1] - 1
    for c in range(1, s.n):
        customer = np.uint32(c)
        link(s, customer, np.uint32(s.n + c))
        for i in range(last + 1):
            s.keys[i] = np.inf
        for other in range(1, s.n):
            key = distance(s, s.matrix, customer, np.uint32(other)) if other != c else -1
            if key < s.keys[last]:
                i = last
                while i > 0 and s.keys[i - 1] > key:
                    s.keys[i], s.neighbours[c, i] = s.keys[i - 1], s.neighbours[c, i - 1]
                    i -= 1
                s.keys[i], s.neighbours[c, i] = key, other


def integer_distances(instance: dict[str, Any]) -> tuple[Any, Any, float, float]:
    """Matrix, points, scale and rounding. Fractions are scaled and rounded up, so route limits still hold."""
    matrix, points = instance["matrix"], instance["coordinates"]
    if matrix is None:
        whole, longest = instance["rounded"], math.hypot(*np.ptp(points, axis=0))
    else:
        whole, longest, points = bool((matrix % 1 == 0).all()), matrix.max(), np.zeros((0, 2))
    scale = 1.0 if whole else 10.0 ** math.floor(math.log10(2e9 / max(longest, 1e-6)))
    rounding = 0.5 if whole else 1 - 1e-6
    if matrix is None and len(points) <= MATRIX_LIMIT:
        x, y = points.T
        matrix = np.sqrt((x[:, None] - x) ** 2 + (y[:, None] - y) ** 2)
    scaled = np.zeros((0, 0)) if matrix is None else matrix * scale + rounding
    return scaled.astype(np.int32, order="C"), np.array(points, dtype=float, order="C"), scale, rounding


def new_search(instance: dict[str, Any], seed: int) -> Search:
    n = len(instance["demands"])
    matrix, points, scale, rounding = integer_distances(instance)
    transposed = matrix if np.array_equal(matrix, matrix.T) else matrix.T.copy()
    nodes = np.zeros(2 * n, NODE)
    nodes["next"] = nodes["previous"] = np.arange(2 * n)
    nodes["route"][n:] = np.arange(n)
    totals = np.zeros(1, TOTALS)[0]
    totals["random"] = np.random.default_rng(seed).integers(2**63)
    limit = instance["max_length"]
    s = Search(
        n=n,
        matrix=matrix,
        transposed=transposed,
        points=points,
        scale=scale,
        rounding=rounding,
        demands=np.array(instance["demands"], dtype=np.int64),
        capacity=int(instance["capacity"]),
        max_routes=instance["max_routes"] or n,
        max_length=2**62 if limit is None else int(min(limit * scale, 2**62)),
        service_time=0 if limit is None else math.ceil(instance["service_time"] * scale),
        neighbours=np.zeros((n, min(NEIGHBOURS, n - 1)), np.uint32),
        nodes=nodes,
        routes=np.zeros(n, ROUTE),
        journal=np.zeros(6 * n, STEP),
        removed=np.zeros(n, np.uint32),
        keys=np.zeros(n),
        candidates=np.zeros(n + 1, np.uint32),
        best=np.zeros(2 * n, np.uint32),
        totals=totals,
    )
    prepare(tuple(s))
    totals["best"] = NOTHING_YET
    return s


def best_routes(s: Search) -> list[list[int]]:
    following = s.best.tolist()
    routes = []
    for node in following[s.n :]:
        route = []
        while node < s.n:
            route.append(node)
            node = following[node]
        if route:
            routes.append(route)
    return routes


def solve(instance: dict[str, Any], seconds: float, seed: int) -> Iterator[list[list[int]]]:
    start = time.monotonic()
    if instance["max_routes"] is None:
        yield [[customer] for customer in range(1, len(instance["demands"]))]
    s = new_search(instance, seed)
    fields, totals = tuple(s), s.totals
    totals["price"] = base_price = (totals["length"] + 1) / max(s.demands.sum(), 1)
    anneal(fields, 10 * s.n, 0.0)
    edge = s.nodes["edge"][1 : s.n][s.nodes["next"][1 : s.n] < s.n].sum() / s.n + 1
    span = seconds - min(0.06 + 0.02 * seconds, 0.4 * seconds, 1.0)
    reported, next_report = NOTHING_YET, 0.0
    while (progress := (time.monotonic() - start) / span) < 1:
        temperature = edge * START_TEMPERATURE * (END_TEMPERATURE / START_TEMPERATURE) ** progress
        share = anneal(fields, 1000, temperature) / 1000
        totals["price"] = min(totals["price"] * math.exp(0.1 * (FEASIBLE_SHARE - share)), 1e6 * base_price)
        if progress >= next_report and totals["best"] < reported:
            reported, next_report = totals["best"], progress + max(0.25 * (1 - progress), 0.02)
            yield best_routes(s)
    if totals["best"] < reported:
        yield best_routes(s)


def warm_up() -> None:
    instance = {"matrix": 1 - np.eye(3), "coordinates": None, "demands": [0, 1, 1], "capacity": 2}
    list(solve(instance | {"max_routes": None, "max_length": None}, 0.001, 0))
