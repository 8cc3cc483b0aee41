"""Ruin and recreate under simulated annealing, after SISR (Christiaens and Vanden Berghe, 2020).

An iteration removes a few strings of customers that lie near each other and reinserts them greedily.
Unlike in the paper, some iterations first swap two routes' tails, and a route may be overloaded for a
while, at a price that adapts. Given time, several chains cool side by side and the worst are dropped.

Routes are linked lists. Operators change them only through `remove` and `insert`, which update the cost
and keep a journal, so that accepting or undoing an iteration copies only what it touched.
"""

import contextlib
import json
import math
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import numba
import numpy as np

START_TEMPERATURE = 1.0  # tune: 0.2..4.0 log
END_TEMPERATURE = 0.07  # tune: 0.02..0.2 log
MEAN_REMOVED = 9  # tune: 6..20
MAX_STRING = 10  # tune: 5..20
SWAP_RATE = 0.2  # tune: 0.0..0.6
FEASIBLE_SHARE = 0.3  # tune: 0.1..0.9

SPLIT_RATE = 0.5  # how often a string spares some customers in its middle
SPLIT_GROWTH = 0.9  # the chance that it spares one more
SWAP_TRIES = 4  # how many partners a tail swap tries,
SWAP_NEIGHBOURS = 16  # from among this many neighbours
SWAP_OVERLOAD = 0.1  # the share of a load by which a swap may overload a route, for the ruin to mend
NEIGHBOURS = 64  # how far from its centre a ruin looks for routes
NEAR_ROUTES = 6  # a removed customer may join the routes of this many neighbours,
RANDOM_ROUTES = 10  # and this many routes drawn at random
BLINK_NEIGHBOURS = 25  # an insertion overlooks the place after one of this many neighbours
LONG_ROUTE = 100  # in a longer route, only places beside neighbours and the depot are tried
PRICE_STEP = 0.4  # how fast the price of overload moves to keep FEASIBLE_SHARE of the iterations feasible
PRICE_RANGE = 1e6  # how far it may move either way
CHAIN_SECONDS = 0.03  # per customer: beyond this, more chains gain more than a slower cooling
MAX_CHAINS = 12
CULL_FROM, CULL_UNTIL = 0.55, 0.9  # the stretch of the time in which the worst chains are dropped
QUENCH = 0.06  # the last share of the time
BATCH = 1000  # iterations between looks at the clock
MATRIX_LIMIT = 3000  # with more nodes, distances are computed when needed
NODE_BITS = 20  # a place's cost and node share one integer, so finding the best needs no branch
NOTHING_YET = 2**62

# Node 0 is the depot and 1 to n - 1 are customers. Node n + r is the depot as the head of route r's ring.
NODE = np.dtype([("next", "u4"), ("previous", "u4"), ("route", "u4"), ("edge", "i4")])  # edge: to the next
ROUTE = np.dtype([("size", "i8"), ("load", "i8"), ("length", "i8"), ("listed", "i8")])
STEP = np.dtype([("previous", "u4"), ("customer", "u4"), ("next", "u4"), ("route", "u4")])
TOTALS = np.dtype(
    [(name, "i8") for name in ("length", "excess", "routes", "best", "iteration", "steps", "candidates")]
    + [("random", "u8"), ("price", "f8")]
)


class Search(NamedTuple):
    """All the state. Indices are mostly unsigned, which spares numba's test for negative ones."""

    n: int
    matrix: Any  # integer distances; empty if they are computed from points, scale and rounding
    transposed: Any
    points: Any
    scale: float
    rounding: float
    demands: Any
    capacity: int
    max_routes: int
    max_length: float
    service_time: float
    neighbours: Any
    nodes: Any
    routes: Any
    kept_nodes: Any  # nodes and routes as they were before this iteration
    kept_routes: Any
    journal: Any
    removed: Any
    keys: Any  # scratch space for sorting
    candidates: Any  # the routes that this iteration may insert into
    best: Any  # each node's successor in the best solution
    totals: Any


# Kernels allocate nothing, so they can do without reference counting (_nrt), which would dominate.
kernel = numba.njit(
    _nrt=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, error_model="numpy"
)
# Entries take the Search as a plain tuple, since the cache cannot hold a class of this file.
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
    s.totals.length += length
    s.totals.excess += max(route.load + load, s.capacity) - max(route.load, s.capacity)
    s.totals.routes += (route.size + size > 0) - (route.size > 0)
    route.size += size
    route.load += load
    route.length += length


@kernel
def record(s: Search, customer: Any) -> None:
    node, step = s.nodes[customer], s.journal[np.uint32(s.totals.steps)]
    step.previous, step.customer, step.next, step.route = node.previous, customer, node.next, node.route
    s.totals.steps += 1


@kernel
def remove(s: Search, customer: Any) -> None:
    record(s, customer)
    node = s.nodes[customer]
    old = s.nodes[node.previous].edge + node.edge
    account(s, s.routes[node.route], -1, -s.demands[customer], connect(s, node.previous, node.next) - old)
    node.route = 0  # route 0 is never used


@kernel
def insert(s: Search, customer: Any, previous: Any) -> None:
    before = s.nodes[previous]
    old, following = before.edge, before.next
    s.nodes[customer].route = before.route
    new = connect(s, previous, customer) + connect(s, customer, following)
    account(s, s.routes[before.route], 1, s.demands[customer], new - old)
    record(s, customer)


@kernel
def copy_changes(s: Search, nodes: Any, routes: Any, to_nodes: Any, to_routes: Any) -> None:
    """Copy what this iteration touched, to keep it or to undo it."""
    for i in range(s.totals.steps):
        step = s.journal[i]
        to_nodes[step.previous] = nodes[step.previous]
        to_nodes[step.customer] = nodes[step.customer]
        to_nodes[step.next] = nodes[step.next]
        to_routes[step.route] = routes[step.route]


@kernel
def within_length(s: Search) -> bool:
    """Whether the touched routes keep their limit. Even a removal can break it, where detours are shorter."""
    for i in range(s.totals.steps):
        route = s.routes[s.journal[i].route]
        if route.size > 1 and route.length + route.size * s.service_time > s.max_length:
            return False
    return True


@kernel
def beside(s: Search, node: Any, forward: bool) -> Any:
    return s.nodes[node].next if forward else s.nodes[node].previous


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
def list_tail(s: Search, node: Any, forward: bool, count: int) -> tuple[int, int]:
    """Add to `removed` the customers from this node to the depot; return its new count and their load."""
    load = 0
    while node < s.n:
        s.removed[count] = node
        load += s.demands[node]
        count, node = count + 1, beside(s, node, forward)
    return count, load


@kernel
def swap_tails(s: Search, a: Any) -> None:
    """Join a to a neighbour on another route by swapping tails (2-opt*), if the loads nearly allow it."""
    for _ in range(SWAP_TRIES):
        b = s.neighbours[a, int(random(s.totals) * min(SWAP_NEIGHBOURS, s.neighbours.shape[1]))]
        if s.nodes[a].route == s.nodes[b].route:
            continue
        a_forward, b_forward = random(s.totals) < 0.5, random(s.totals) < 0.5
        split, a_load = list_tail(s, beside(s, a, a_forward), a_forward, np.int64(0))
        count, b_load = list_tail(s, b, b_forward, split)
        gain = b_load - a_load
        heavier = max(s.routes[s.nodes[a].route].load + gain, s.routes[s.nodes[b].route].load - gain)
        if heavier <= s.capacity * (1 + SWAP_OVERLOAD):
            stump = beside(s, b, not b_forward)
            for i in range(count):
                remove(s, s.removed[i])
            for i in range(count - 1, -1, -1):
                anchor, forward = (stump, b_forward) if i < split else (a, a_forward)
                insert(s, s.removed[i], anchor if forward else s.nodes[anchor].previous)
            return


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
def ruin(s: Search, centre: Any) -> Any:
    """Remove a string from each of a few routes near the centre; return how many were removed."""
    longest = min(MAX_STRING, max(s.routes[s.nodes[centre].route].size, 3))
    strings = 1 + int(random(s.totals) * (4 * MEAN_REMOVED / (1 + longest) - 1))
    count: Any = np.int64(0)  # a plain 0 would make numba compile the callee twice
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
def cheapest_place(s: Search, customer: Any, head: Any) -> Any:
    """The least detour in one route, packed with the node that the customer would follow."""
    depot = np.uint32(0)
    best = np.int64(1 << 62)
    node, arrival = head, distance(s, s.transposed, customer, depot)
    while s.nodes[node].next < s.n:
        following = s.nodes[node].next
        detour = arrival + distance(s, s.matrix, customer, following) - s.nodes[node].edge
        best = min(best, detour << NODE_BITS | node)
        node, arrival = following, distance(s, s.transposed, customer, following)
    detour = arrival + distance(s, s.matrix, customer, depot) - s.nodes[node].edge
    return min(best, detour << NODE_BITS | node)


@kernel
def place_after(s: Search, customer: Any, node: Any) -> Any:
    """The detour of one place, packed with its node."""
    depot, following = np.uint32(0), s.nodes[node].next
    arrival = distance(s, s.transposed, customer, node if node < s.n else depot)
    departure = distance(s, s.matrix, customer, following if following < s.n else depot)
    return (arrival + departure - s.nodes[node].edge) << NODE_BITS | node


@kernel
def cheapest_near_place(s: Search, customer: Any, head: Any) -> Any:
    """As `cheapest_place`, for a route too long to walk."""
    best = np.int64(1 << 62)
    for i in range(s.neighbours.shape[1] // 2):
        node = s.neighbours[customer, i] if i else head
        if s.nodes[node].route == s.nodes[head].route:
            best = min(best, place_after(s, customer, node), place_after(s, customer, s.nodes[node].previous))
    return best


@kernel
def best_place(s: Search, customer: Any, bound: float) -> Any:
    """The node after which the customer costs least, or 0 if no place costs less than the bound."""
    place, demand = 0, s.demands[customer]
    for i in range(s.totals.candidates):
        route = s.routes[s.candidates[i]]
        penalty = s.totals.price * min(max(route.load + demand - s.capacity, 0), demand)
        if penalty < bound:
            head = np.uint32(s.n + s.candidates[i])
            if route.size <= LONG_ROUTE:
                packed = cheapest_place(s, customer, head)
            else:
                packed = cheapest_near_place(s, customer, head)
            detour = packed >> NODE_BITS
            fits = route.length + detour + (route.size + 1) * s.service_time <= s.max_length
            better = fits & (detour + penalty < bound)
            bound = detour + penalty if better else bound
            place = packed & ((1 << NODE_BITS) - 1) if better else place
    return place


@kernel
def reinsert(s: Search, customer: Any, allowance: float) -> bool:
    """Insert the customer where it costs least, even on a new route, unless that passes the allowance."""
    depot = np.uint32(0)
    alone = float(distance(s, s.matrix, depot, customer) + distance(s, s.matrix, customer, depot))
    if s.totals.routes >= s.max_routes:
        alone += s.totals.price * s.capacity
    # A blink: now and then the place after a near neighbour is made to look too dear.
    hidden = s.nodes[
        s.neighbours[customer, min(int(random(s.totals) * BLINK_NEIGHBOURS), s.neighbours.shape[1] - 1)]
    ]
    edge, hidden.edge = hidden.edge, -(2**31)
    place = best_place(s, customer, min(alone, allowance))
    hidden.edge = edge
    if place == 0:
        if alone > allowance:
            return False
        empty = np.int64(customer)
        while s.routes[empty].size:
            empty = empty % (s.n - 1) + 1
        add_candidate(s, np.uint32(empty))
        place = s.n + empty
    insert(s, customer, np.uint32(place))
    return True


@kernel
def ruin_and_recreate(s: Search, limit: float) -> bool:
    """One iteration. It gives up once the cost passes the limit, as inserting more would only add to it."""
    centre = np.uint32(1 + random(s.totals) * (s.n - 1))
    if random(s.totals) < SWAP_RATE:
        swap_tails(s, centre)
    count = ruin(s, centre)
    choose_routes(s, count)
    sort_removed(s, count)
    for i in range(count):
        if not reinsert(s, s.removed[i], limit - cost(s)):
            return False
    return cost(s) <= limit and (s.max_length == math.inf or within_length(s))


# --- Engine ---


@entry
def anneal(fields: Any, iterations: int, temperature: float) -> int:
    """Iterate at one temperature, keeping the best feasible routes. Returns how often they were feasible."""
    s = Search(*fields)
    feasible = 0
    for _ in range(iterations):
        s.totals.iteration += 1
        s.totals.steps = s.totals.candidates = 0
        before = s.totals.length, s.totals.excess, s.totals.routes
        if ruin_and_recreate(s, cost(s) - temperature * math.log(1 - random(s.totals))):
            copy_changes(s, s.nodes, s.routes, s.kept_nodes, s.kept_routes)
        else:
            copy_changes(s, s.kept_nodes, s.kept_routes, s.nodes, s.routes)
            s.totals.length, s.totals.excess, s.totals.routes = before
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
        insert(s, customer, np.uint32(s.n + c))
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
        max_length=(instance["max_length"] or math.inf) * scale,
        service_time=instance["service_time"] * scale,
        neighbours=np.zeros((n, min(NEIGHBOURS, n - 1)), np.uint32),
        nodes=nodes,
        routes=np.zeros(n, ROUTE),
        kept_nodes=nodes.copy(),
        kept_routes=np.zeros(n, ROUTE),
        journal=np.zeros(6 * n, STEP),
        removed=np.zeros(n, np.uint32),
        keys=np.zeros(n),
        candidates=np.zeros(n + 1, np.uint32),
        best=np.zeros(2 * n, np.uint32),
        totals=totals,
    )
    prepare(tuple(s))
    s.kept_nodes[:], s.kept_routes[:] = s.nodes, s.routes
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


def descend(s: Search, price: float, deadline: float) -> None:
    """Merge the first routes greedily. Nearly every step improves, so none is saved until the last."""
    s.totals["price"], s.totals["best"] = price, 0
    while s.totals["iteration"] < 3 * s.n and time.monotonic() < deadline:
        anneal(tuple(s), min(s.n, BATCH), 0.0)
    s.totals["best"] = NOTHING_YET
    anneal(tuple(s), 1, 0.0)


def mean_edge(s: Search) -> float:
    """The unit of temperature. Legs to the depot are left out: they say little about the cost of a move."""
    customers = s.nodes[1 : s.n]
    return float(customers["edge"][customers["next"] < s.n].sum() / s.n) or 1.0


def temperature_at(progress: float) -> float:
    """In mean edges: geometric cooling, and a quench to zero at the very end."""
    cooled: float = START_TEMPERATURE * (END_TEMPERATURE / START_TEMPERATURE) ** progress
    return cooled * min(1, (1 - progress) / QUENCH)


def survivors_at(progress: float, chains: int) -> int:
    """All the chains while routes are still taking shape, then fewer and fewer, down to one."""
    left = min(max((CULL_UNTIL - progress) / (CULL_UNTIL - CULL_FROM), 0), 1)
    return 1 + math.ceil((chains - 1) * left)


def take_turn(s: Search, batches: int, temperature: float, base_price: float) -> None:
    for _ in range(batches):
        feasible = anneal(tuple(s), BATCH, temperature)
        price = s.totals["price"] * math.exp(PRICE_STEP * (FEASIBLE_SHARE - feasible / BATCH))
        s.totals["price"] = min(max(price, base_price / PRICE_RANGE), base_price * PRICE_RANGE)


def solve(instance: dict[str, Any], seconds: float, seed: int) -> Iterator[list[list[int]]]:
    start, n = time.monotonic(), len(instance["demands"])
    span = seconds - min(0.06 + 0.02 * seconds, 0.4 * seconds, 1.0)  # the rest is for the answer to arrive
    if instance["max_routes"] is None:
        yield [[customer] for customer in range(1, n)]

    count = min(max(int(seconds / (CHAIN_SECONDS * max(n, 100))), 1), MAX_CHAINS)
    chains = all_chains = [new_search(instance, seed + (number << 31)) for number in range(count)]
    s = chains[0]
    base_price = (s.totals["length"] + 1) / max(s.demands.sum(), 1)  # about that of a route for each customer
    for chain in chains:
        descend(chain, base_price * PRICE_RANGE, start + span)
        chain.totals["price"] = 10 * base_price
    edge = mean_edge(s)
    reported, next_report = NOTHING_YET, 0.0
    while True:
        progress = (time.monotonic() - start) / span
        chains = sorted(chains, key=lambda chain: chain.totals["best"])[: survivors_at(progress, count)]
        if progress >= min(next_report, 1) and chains[0].totals["best"] < reported:
            reported, next_report = chains[0].totals["best"], progress + max(0.25 * (1 - progress), 0.02)
            yield best_routes(chains[0])
        if progress >= 1:
            iterations = sum(int(chain.totals["iteration"]) for chain in all_chains)
            print(json.dumps({"iterations": iterations, "chains": count}), flush=True)
            return
        for chain in chains:
            take_turn(chain, len(chains), edge * temperature_at(progress), base_price)


def warm_up() -> None:
    instance = {"matrix": 1 - np.eye(3), "coordinates": None, "demands": [0, 1, 1], "capacity": 2}
    limits = {"max_routes": None, "max_length": None, "service_time": 0.0}
    with contextlib.redirect_stdout(None):  # these counters are not the cell's
        list(solve(instance | limits, 0.001, 0))
