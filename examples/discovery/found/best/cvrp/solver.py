"""Adaptive iterated local search, after AILS-II (Maximo, Cordeau and Nascimento, 2024).

An iteration takes out some customers that lie near each other, puts them back elsewhere, and descends to a
local optimum. The number taken out adapts so that successive optima differ by a set number of edges, and a
falling threshold decides whether the new one is kept. Routes may be overloaded, at a price that adapts.

The descent looks only at customers whose neighbours on the route have changed. Its moves are relocation,
swap, moving a pair, 2-opt, 2-opt* and SWAP* (Vidal, 2022). They are screened by formulas that assume
symmetry, then written out and measured exactly, so asymmetric matrices and length limits need no more code.
Unless a route is overloaded, it skips customers that are back where they were in the last accepted optimum,
and pairs whose new edge would be well longer than any edge that it could replace.

The best solution is an elite: it takes from accepted optima each group of routes that serves the same
customers for less. The threshold falls several times, and each time the search starts again from the elite.
"""

import contextlib
import json
import math
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import numba
import numpy as np

START_THRESHOLD = 1.2  # tune: 0.2..4.0 log
END_THRESHOLD = 0.18  # tune: 0.03..0.5 log
RESTART_THRESHOLD = 0.8  # tune: 0.3..2.5 log
CYCLE_SECONDS = 0.0022  # tune: 0.0006..0.01 log
REPAIR_RATE = 0.2  # tune: 0.0..0.8
START_DISTANCE = 12.0  # tune: 4..30 log
END_DISTANCE = 7.0  # tune: 3..20 log
GRANULARITY = 12  # tune: 6..24
STAR_NEIGHBOURS = 5  # tune: 0..12
FEASIBLE_SHARE = 0.45  # tune: 0.15..0.9
REACH = 1.1  # tune: 0.9..2.5 log
ORDERED_SHARE = 0.65  # tune: 0.0..1.0

NEIGHBOURS = 41  # each customer's list, itself first
INSERT_NEIGHBOURS = 16  # in untouched routes, only places beside this many neighbours are tried
MAX_STRING = 8
MIN_STRENGTH, MAX_STRENGTH = 3.0, 30.0  # the range of the mean number of customers taken out
STRENGTH_STEP = 0.1
STAR_ROUTE = 60  # SWAP* is not tried on longer routes
MAX_CYCLES = 40
STALL_GROWTH, STALL_LIMIT = 1.5, 2.5  # after a fruitless cycle the next starts higher, up to this many times
POLISH = 0.07  # the share of the time for a last, low cycle
REPAIR_PRICE = 8.0  # how many times dearer overload is during a repair
PRICE_STEP = 0.3
PRICE_RANGE = 1e5
BATCH = 40  # iterations between looks at the clock
MATRIX_LIMIT = 3000  # with more nodes, distances are computed when needed
TINY = 1e-6
NOTHING_YET = 2**62

# Rows of Search.work: two routes as they are, the two that would replace them, and the log for undoing.
OLD_U, OLD_V, NEW_U, NEW_V, LOG = 0, 1, 2, 3, 4
# The same rows between iterations, when the current solution is compared with the elite.
PARENT, SAVING, FLEET, BLOCKED, FIRSTS = 0, 1, 2, 3, 4

# Node 0 is the depot, and its record is only scratch space. Route 0 stands for no route.
# head: the load from the start of the route up to and including this customer.
# reach: the longer of its two edges. was: its two adjacent nodes before this iteration, as one number.
NODE = np.dtype(
    [(name, "i8") for name in ("next", "previous", "route", "position", "head", "demand", "was")]
    + [("reach", "i4"), ("awake", "i4")]
)
ROUTE = np.dtype([(name, "i8") for name in ("first", "size", "load", "length", "stamp", "log_start", "log_size")])
TOTALS = np.dtype(
    [(name, "i8") for name in ("length", "excess", "routes", "best", "iteration", "touched", "logged", "waiting")]
    + [("broken", "i8"), ("accepted", "i8"), ("moves", "i8"), ("random", "u8"), ("price", "f8")]
)


class Search(NamedTuple):
    n: int
    matrix: Any  # integer distances; empty if they are computed from points, scale and rounding
    points: Any
    scale: float
    rounding: float
    capacity: int
    max_routes: int
    max_length: float
    service_time: float
    neighbours: Any
    nodes: Any
    routes: Any
    work: Any
    touched: Any  # the routes that this iteration has changed
    stack: Any  # the customers that the descent has yet to look at
    removed: Any  # rows: the customers taken out, and the two nodes that each lay between
    best: Any  # each customer's successor in the best solution, then each route's first customer
    totals: Any


# Nothing below allocates, so it can do without reference counting (_nrt).
OPTIONS = {"_nrt": False, "no_cfunc_wrapper": True, "error_model": "numpy"}
kernel = numba.njit(forceinline=True, no_cpython_wrapper=True, **OPTIONS)
# Entries take the Search as a plain tuple, since the cache cannot hold a class of this file.
entry = numba.njit(cache=True, **OPTIONS)


# --- Primitives ---


@kernel
def random(totals):
    """Uniform in [0, 1), from a 64-bit linear congruential generator."""
    totals.random = totals.random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.int64(totals.random >> np.uint64(11)) * 2.0**-53


@kernel
def d(s, a, b):
    """The distance from a to b."""
    i, j = np.uint64(a), np.uint64(b)
    if len(s.matrix):
        return np.int64(s.matrix[i, j])
    dx, dy = s.points[i, 0] - s.points[j, 0], s.points[i, 1] - s.points[j, 1]
    return np.int64(math.sqrt(dx * dx + dy * dy) * s.scale + s.rounding)


@kernel
def overload(s, load):
    return max(load - s.capacity, 0)


@kernel
def too_long(s, length, size):
    return size > 1 and length + size * s.service_time > s.max_length


@kernel
def violation(s):
    """The load above capacity, and a full load for each route that the fleet lacks."""
    return s.totals.excess + s.capacity * max(s.totals.routes - s.max_routes, 0)


@kernel
def wake(s, customer):
    if customer != 0 and s.nodes[customer].awake == 0:
        s.nodes[customer].awake = 1
        s.stack[s.totals.waiting] = customer
        s.totals.waiting += 1


@kernel
def read(s, number, row, start):
    """List a route's customers in a row of the work space, and return where they end."""
    at = start
    customer = s.routes[number].first
    while customer != 0:
        s.work[row, at] = customer
        at += 1
        customer = s.nodes[customer].next
    return at


@kernel
def adjacency(s, customer):
    """The two nodes beside a customer, in either order, as one number."""
    node = s.nodes[customer]
    return min(node.previous, node.next) * s.n + max(node.previous, node.next)


@kernel
def touch(s, number):
    """Log a route before its first change in this iteration."""
    route = s.routes[number]
    if route.stamp != s.totals.iteration:
        route.stamp = s.totals.iteration
        route.log_start = s.totals.logged
        s.totals.logged = read(s, number, np.int64(LOG), s.totals.logged)
        route.log_size = s.totals.logged - route.log_start
        for k in range(route.log_start, s.totals.logged):
            customer = s.work[LOG, k]
            s.nodes[customer].was = adjacency(s, customer)
        s.touched[s.totals.touched] = number
        s.totals.touched += 1


@kernel
def refresh(s, number):
    """Recompute from its links all else that is known of a route, and the totals."""
    route = s.routes[number]
    size, load, length, before = np.int64(0), np.int64(0), np.int64(0), np.int64(0)
    customer = route.first
    arrival = d(s, before, customer)
    length += arrival
    while customer != 0:
        node = s.nodes[np.uint64(customer)]
        load += node.demand
        departure = d(s, customer, node.next)
        length += departure
        node.reach = max(arrival, departure)
        arrival = departure
        node.route = number
        node.position = size
        node.head = load
        size += 1
        customer = node.next
    s.totals.length += length - route.length
    s.totals.excess += overload(s, load) - overload(s, route.load)
    s.totals.routes += np.int64(size > 0) - np.int64(route.size > 0)
    route.size = size
    route.load = load
    route.length = length


@kernel
def write(s, number, row, start, size, waking):
    """Make a route of these customers; if `waking`, queue those that get a new neighbour."""
    before = np.int64(0)
    s.routes[number].first = s.work[row, start] if size > 0 else np.int64(0)
    for i in range(size):
        customer = s.work[row, start + i]
        after = s.work[row, start + i + 1] if i + 1 < size else np.int64(0)
        node = s.nodes[customer]
        if waking and (min(before, after) != min(node.previous, node.next) or before + after != node.previous + node.next):
            wake(s, customer)
        node.previous = before
        node.next = after
        before = customer
    refresh(s, number)


@kernel
def append(s, row, at, source, start, end):
    """Copy a stretch of one row to another, and return where it ends there."""
    for i in range(start, end):
        s.work[row, at + i - start] = s.work[source, i]
    return at + max(end - start, 0)


@kernel
def reverse(s, row, start, end):
    """Reverse the entries of a row from start up to, but not including, end."""
    for k in range((end - start) // 2):
        kept = s.work[row, start + k]
        s.work[row, start + k] = s.work[row, end - 1 - k]
        s.work[row, end - 1 - k] = kept


@kernel
def settle(s, u_route, u_size, v_route, v_size):
    """Replace two routes by rows NEW_U and NEW_V if that is allowed and truly cheaper. v_route may be 0."""
    change, excess = np.int64(0), np.int64(0)
    for side in range(2):
        number = v_route if side else u_route
        size = v_size if side else u_size
        length, load, before = np.int64(0), np.int64(0), np.int64(0)
        for i in range(size):
            customer = s.work[NEW_U + side, i]
            length += d(s, before, customer)
            load += s.nodes[customer].demand
            before = customer
        length += d(s, before, np.int64(0))
        if too_long(s, length, size):
            return False
        change += length - s.routes[number].length
        excess += overload(s, load) - overload(s, s.routes[number].load)
    if change + s.totals.price * excess > -TINY:
        return False
    touch(s, u_route)
    if v_route != 0:
        touch(s, v_route)
    for side in range(2):
        number = v_route if side else u_route
        if number != 0:
            write(s, number, NEW_U + side, np.int64(0), v_size if side else u_size, True)
    s.totals.moves += 1
    return True


# --- Moves. Each writes a promising candidate to NEW_U and NEW_V and returns their sizes, or else -1, -1. ---


@kernel
def shift_cost(s, u_load, v_load, moved):
    """What it costs in overload to move this much load from u's route to v's."""
    after = overload(s, u_load - moved) + overload(s, v_load + moved)
    return s.totals.price * (after - overload(s, u_load) - overload(s, v_load))


@kernel
def between_routes(s, u, v, flipped):
    """The best exchange of stretches that puts u beside v. If `flipped`, v's route is read backwards."""
    a, b = s.nodes[u], s.nodes[v]
    pu, nu, i = a.previous, a.next, a.position
    u_load, u_size = s.routes[a.route].load, s.routes[a.route].size
    v_load, v_size = s.routes[b.route].load, s.routes[b.route].size
    if flipped:
        pv, nv, j, v_head = b.next, b.previous, v_size - 1 - b.position, v_load - b.head + b.demand
    else:
        pv, nv, j, v_head = b.previous, b.next, b.position, b.head
    into_u, from_u, into_v, from_v = d(s, pu, u), d(s, u, nu), d(s, pv, v), d(s, v, nv)
    uv, vu = d(s, u, v), d(s, v, u)

    # u after v.
    best = vu + d(s, u, nv) - from_v + d(s, pu, nu) - into_u - from_u + shift_cost(s, u_load, v_load, a.demand)
    i0, i1, j0, j1 = i, i + 1, j + 1, j + 1
    if nv != 0:  # u in exchange for v's successor
        w = s.nodes[nv]
        beyond = w.previous if flipped else w.next
        gain = d(s, pu, nv) + d(s, nv, nu) - into_u - from_u + vu + d(s, u, beyond) - from_v - d(s, nv, beyond)
        change = gain + shift_cost(s, u_load, v_load, a.demand - w.demand)
        if change < best:
            best, i0, i1, j0, j1 = change, i, i + 1, j + 1, j + 2
    if nu != 0:  # u and its successor after v
        beyond = s.nodes[nu].next
        gain = d(s, pu, beyond) - into_u - d(s, nu, beyond) + vu + d(s, nu, nv) - from_v
        change = gain + shift_cost(s, u_load, v_load, a.demand + s.nodes[nu].demand)
        if change < best:
            best, i0, i1, j0, j1 = change, i, i + 2, j + 1, j + 1
    if pu != 0:  # u and its predecessor before v
        beyond = s.nodes[pu].previous
        gain = d(s, beyond, nu) - d(s, beyond, pu) - from_u + d(s, pv, pu) + uv - into_v
        change = gain + shift_cost(s, u_load, v_load, a.demand + s.nodes[pu].demand)
        if change < best:
            best, i0, i1, j0, j1 = change, i - 1, i + 1, j, j
    # Tails swapped so that v follows u, or u follows v.
    moved = (u_load - a.head) - (v_load - v_head)
    change = uv + d(s, pv, nu) - from_u - into_v + shift_cost(s, u_load, v_load, moved - b.demand)
    if change < best:
        best, i0, i1, j0, j1 = change, i + 1, u_size, j, v_size
    change = vu + d(s, pu, nv) - into_u - from_v + shift_cost(s, u_load, v_load, moved + a.demand)
    if change < best:
        best, i0, i1, j0, j1 = change, i, u_size, j + 1, v_size
    if best > -TINY:
        return np.int64(-1), np.int64(-1)

    zero, old_u, old_v, new_u, new_v = np.int64(0), np.int64(OLD_U), np.int64(OLD_V), np.int64(NEW_U), np.int64(NEW_V)
    read(s, a.route, old_u, zero)
    read(s, b.route, old_v, zero)
    if flipped:
        reverse(s, old_v, zero, v_size)
    first = append(s, new_u, zero, old_u, zero, i0)
    first = append(s, new_u, first, old_v, j0, j1)
    first = append(s, new_u, first, old_u, i1, u_size)
    second = append(s, new_v, zero, old_v, zero, j0)
    second = append(s, new_v, second, old_u, i0, i1)
    second = append(s, new_v, second, old_v, j1, v_size)
    return first, second


@kernel
def within_route(s, u, v):
    """The best relocation of u or reversal that puts u beside v on their common route."""
    a, b = s.nodes[u], s.nodes[v]
    pu, nu, pv, nv, i, j = a.previous, a.next, b.previous, b.next, a.position, b.position
    into_u, from_u, into_v, from_v, uv = d(s, pu, u), d(s, u, nu), d(s, pv, v), d(s, v, nv), d(s, u, v)
    saved = into_u + from_u - d(s, pu, nu)
    best, kind = np.int64(0), np.int64(0)
    if v != pu:
        change = d(s, v, u) + d(s, u, nv) - from_v - saved
        if change < best:
            best, kind = change, np.int64(1)
    if v != nu:
        change = d(s, pv, u) + uv - into_v - saved
        if change < best:
            best, kind = change, np.int64(2)
    if v != pu and v != nu:
        change = uv + d(s, nu, nv) - from_u - from_v
        if change < best:
            best, kind = change, np.int64(3)
        change = uv + d(s, pu, pv) - into_u - into_v
        if change < best:
            best, kind = change, np.int64(4)
    if kind == 0:
        return np.int64(-1), np.int64(-1)

    row = np.int64(NEW_U)
    size = read(s, a.route, row, np.int64(0))
    if kind == 3:
        reverse(s, row, min(i, j) + 1, max(i, j) + 1)
    elif kind == 4:
        reverse(s, row, min(i, j), max(i, j))
    else:
        gap = j + 1 if kind == 1 else j  # u goes before the customer that now has this position
        if gap > i:
            for k in range(i, gap - 1):
                s.work[row, k] = s.work[row, k + 1]
            s.work[row, gap - 1] = u
        else:
            for k in range(i, gap, -1):
                s.work[row, k] = s.work[row, k - 1]
            s.work[row, gap] = u
    return size, np.int64(0)


@kernel
def best_gap(s, customer, leaving):
    """The least detour for a customer in the route of one that leaves it, and the position that it would take."""
    best, place, index, before = np.int64(NOTHING_YET), np.int64(0), np.int64(0), np.int64(0)
    after = s.routes[s.nodes[leaving].route].first
    while True:
        if after == leaving:
            after = s.nodes[leaving].next
        detour = d(s, before, customer) + d(s, customer, after) - d(s, before, after)
        if detour < best:
            best, place = detour, index
        if after == 0:
            break
        before = after
        after = s.nodes[after].next
        index += 1
    return best, place


@kernel
def substitute(s, row, leaving, customer, place):
    """List a route without the leaving customer, and with another at this position."""
    at = np.int64(0)
    other = s.routes[s.nodes[leaving].route].first
    while other != 0:
        if other != leaving:
            s.work[row, at + np.int64(at >= place)] = other
            at += 1
        other = s.nodes[other].next
    s.work[row, place] = customer
    return at + 1


@kernel
def removal_saving(s, customer):
    node = s.nodes[customer]
    return d(s, node.previous, customer) + d(s, customer, node.next) - d(s, node.previous, node.next)


@kernel
def swap_star(s, u, v):
    """Swap u and v between their routes, each to its best place."""
    u_route, v_route = s.routes[s.nodes[u].route], s.routes[s.nodes[v].route]
    change = shift_cost(s, u_route.load, v_route.load, s.nodes[u].demand - s.nodes[v].demand)
    change -= removal_saving(s, u) + removal_saving(s, v)
    if change < 0 and max(u_route.size, v_route.size) <= STAR_ROUTE:
        u_detour, u_place = best_gap(s, u, v)
        if change + u_detour < 0:
            v_detour, v_place = best_gap(s, v, u)
            if change + u_detour + v_detour < -TINY:
                return substitute(s, np.int64(NEW_U), u, v, v_place), substitute(s, np.int64(NEW_V), v, u, u_place)
    return np.int64(-1), np.int64(-1)


@kernel
def improve(s, u):
    """Make the first improving move between u and one of its neighbours, if there is one."""
    a = s.nodes[u]
    u_route = a.route
    overloaded = s.routes[u_route].load > s.capacity
    settled = a.was == adjacency(s, u)
    if settled and not overloaded:
        return False
    for k in range(1, min(GRANULARITY + 1, s.neighbours.shape[1])):
        v = np.int64(s.neighbours[u, k])
        b = s.nodes[np.uint64(v)]
        v_route = b.route
        together = u_route == v_route
        near = d(s, u, v) <= REACH * max(a.reach, b.reach)
        if together:
            if settled or not near:
                continue
        elif not near and not overloaded and s.routes[np.uint64(v_route)].load <= s.capacity:
            continue
        for attempt in range(1 if together else 3 if k <= STAR_NEIGHBOURS else 2):
            if together:
                u_size, v_size = within_route(s, u, v)
            elif attempt < 2:
                u_size, v_size = between_routes(s, u, v, attempt == 1)
            else:
                u_size, v_size = swap_star(s, u, v)
            if u_size >= 0 and settle(s, u_route, u_size, np.int64(0) if together else v_route, v_size):
                return True
    return False


@kernel
def descend(s):
    while s.totals.waiting > 0:
        # A random one of the waiting customers, so that equal starts can end in different optima.
        k = int(random(s.totals) * s.totals.waiting)
        u = s.stack[k]
        s.totals.waiting -= 1
        s.stack[k] = s.stack[s.totals.waiting]
        s.nodes[u].awake = 0
        if improve(s, u):
            wake(s, u)


# --- Perturbation ---


@kernel
def take_out(s, customer, count):
    """Unlink a customer and list it. Its route's figures are stale until it is refreshed."""
    node = s.nodes[customer]
    touch(s, node.route)
    if node.previous == 0:
        s.routes[node.route].first = node.next
    s.nodes[node.previous].next = node.next
    s.nodes[node.next].previous = node.previous
    s.removed[0, count] = customer
    s.removed[1, count] = node.previous
    s.removed[2, count] = node.next
    wake(s, node.previous)
    wake(s, node.next)
    node.route = 0
    return count + 1


@kernel
def place_cost(s, customer, number, before, after, left, right):
    """The cost of a place; infinite if it breaks the length limit or is the old one, between left and right."""
    route = s.routes[number]
    detour = d(s, before, customer) + d(s, customer, after) - d(s, before, after)
    if (before == left and after == right) or too_long(s, route.length + detour, route.size + 1):
        return np.inf
    return detour + s.totals.price * (overload(s, route.load + s.nodes[customer].demand) - overload(s, route.load))


@kernel
def put_back(s, customer, left, right):
    """Insert a customer at its cheapest new place: in a touched route, beside a neighbour, or alone."""
    depot = np.int64(0)
    best = float(d(s, depot, customer) + d(s, customer, depot))
    if s.totals.routes >= s.max_routes:
        best += s.totals.price * s.capacity
    chosen, previous = depot, depot
    demand = s.nodes[customer].demand
    for t in range(s.totals.touched):
        number = s.touched[t]
        route = s.routes[number]
        if route.size == 0 or s.totals.price * (overload(s, route.load + demand) - overload(s, route.load)) >= best:
            continue
        before, after = depot, route.first
        for _ in range(route.size + 1):
            cost = place_cost(s, customer, number, before, after, left, right)
            if cost < best:
                best, chosen, previous = cost, number, before
            before = after
            after = s.nodes[after].next
    for k in range(1, min(INSERT_NEIGHBOURS + 1, s.neighbours.shape[1])):
        v = np.int64(s.neighbours[customer, k])
        number = s.nodes[v].route
        if number != 0 and s.routes[number].stamp != s.totals.iteration:
            for side in range(2):
                before = v if side else s.nodes[v].previous
                after = s.nodes[v].next if side else v
                cost = place_cost(s, customer, number, before, after, left, right)
                if cost < best:
                    best, chosen, previous = cost, number, before
    if chosen == 0:
        chosen = np.int64(1)
        while s.routes[chosen].size > 0:  # there is an empty one, since this customer has no route
            chosen += 1
    touch(s, chosen)
    following = s.nodes[previous].next if previous != 0 else s.routes[chosen].first
    if previous == 0:
        s.routes[chosen].first = customer
    s.nodes[previous].next = customer
    s.nodes[following].previous = customer
    s.nodes[customer].previous = previous
    s.nodes[customer].next = following
    refresh(s, chosen)
    wake(s, customer)
    wake(s, previous)
    wake(s, following)


@kernel
def perturb(s, strength):
    """Take out a disc of customers or a few strings; put them back at random, heaviest first or farthest first."""
    centre = 1 + int(random(s.totals) * (s.n - 1))
    wanted = max(int(strength * (0.5 + random(s.totals)) + 0.5), 1)
    strings = random(s.totals) < 0.6
    count = np.int64(0)
    for k in range(s.neighbours.shape[1]):
        customer = np.int64(s.neighbours[centre, k])
        number = s.nodes[customer].route
        if number == 0 or (strings and s.routes[number].stamp == s.totals.iteration):
            continue
        length = 1 + int(random(s.totals) * min(MAX_STRING, wanted - count)) if strings else 1
        forward = random(s.totals) < 0.5
        while length > 0 and customer != 0:
            following = s.nodes[customer].next if forward else s.nodes[customer].previous
            count = take_out(s, customer, count)
            customer = following
            length -= 1
        if count >= wanted:
            break
    for t in range(s.totals.touched):
        refresh(s, s.touched[t])
    rule = random(s.totals)
    while count > 0:
        k = int(random(s.totals) * count)
        if rule < ORDERED_SHARE:
            hardest = -1.0
            for i in range(count):
                candidate = s.removed[0, i]
                if rule < 0.6 * ORDERED_SHARE:
                    hardness = s.nodes[candidate].demand + random(s.totals)
                else:
                    hardness = d(s, np.int64(0), candidate) + random(s.totals)
                if hardness > hardest:
                    hardest = hardness
                    k = i
        customer, left, right = s.removed[0, k], s.removed[1, k], s.removed[2, k]
        count -= 1
        for row in range(3):
            s.removed[row, k] = s.removed[row, count]
        put_back(s, customer, left, right)


# --- Engine ---


@kernel
def keep_if_best(s):
    if violation(s) == 0 and s.totals.length < s.totals.best:
        s.totals.best = s.totals.length
        for c in range(1, s.n):
            s.best[c] = s.nodes[c].next
            s.best[s.n + c] = s.routes[c].first


@kernel
def root_of(s, customer):
    at = np.int64(customer)
    while s.work[PARENT, at] != at:
        above = s.work[PARENT, s.work[PARENT, at]]
        s.work[PARENT, at] = above
        at = above
    return at


@kernel
def absorb(s):
    """Give the elite each feasible group of current routes that serves the same customers for less.

    The groups are the connected parts of both solutions laid over each other, so each can be swapped alone.
    """
    depot = np.int64(0)
    for c in range(1, s.n):
        s.work[PARENT, c] = s.routes[s.nodes[c].route].first
        s.work[SAVING, c] = 0
        s.work[FLEET, c] = 0
        s.work[BLOCKED, c] = 0
    for c in range(1, s.n):
        if s.best[c] != 0:
            one = root_of(s, c)
            other = root_of(s, s.best[c])
            s.work[PARENT, other] = one
    for c in range(1, s.n):
        root = root_of(s, c)
        s.work[PARENT, c] = root
        s.work[SAVING, root] += d(s, c, s.best[c])
    fleet = 0
    for number in range(1, s.n):
        first = s.best[s.n + number]
        if first != 0:
            root = s.work[PARENT, first]
            s.work[SAVING, root] += d(s, depot, first)
            s.work[FLEET, root] -= 1
            fleet += 1
        route = s.routes[number]
        if route.size > 0:
            root = s.work[PARENT, route.first]
            s.work[SAVING, root] -= route.length
            s.work[FLEET, root] += 1
            if route.load > s.capacity:
                s.work[BLOCKED, root] = 1
    saved = 0
    for c in range(1, s.n):
        if s.work[PARENT, c] == c:
            if s.work[BLOCKED, c] == 0 and s.work[SAVING, c] > 0 and fleet + s.work[FLEET, c] <= s.max_routes:
                saved += s.work[SAVING, c]
                fleet += s.work[FLEET, c]
            else:
                s.work[BLOCKED, c] = 1
    if saved > 0:
        s.totals.best -= saved
        count = 0
        for number in range(1, s.n):
            first = s.best[s.n + number]
            if first != 0 and s.work[BLOCKED, s.work[PARENT, first]] != 0:
                s.work[FIRSTS, count] = first
                count += 1
            first = s.routes[number].first
            if first != 0 and s.work[BLOCKED, s.work[PARENT, first]] == 0:
                s.work[FIRSTS, count] = first
                count += 1
        for c in range(1, s.n):
            s.best[s.n + c] = s.work[FIRSTS, c - 1] if c <= count else depot
            if s.work[BLOCKED, s.work[PARENT, c]] == 0:
                s.best[c] = s.nodes[c].next


@kernel
def wake_overloaded(s):
    """Queue the customers of every overloaded route."""
    for number in range(1, s.n):
        if s.routes[number].load > s.capacity:
            customer = s.routes[number].first
            while customer != 0:
                wake(s, customer)
                customer = s.nodes[customer].next


@entry
def restart(fields):
    """Make the elite the current solution."""
    s = Search(*fields)
    for number in range(1, s.n):
        size = np.int64(0)
        customer = s.best[s.n + number]
        while customer != 0:
            s.work[LOG, size] = customer
            size += 1
            customer = s.best[customer]
        write(s, number, np.int64(LOG), np.int64(0), size, False)


@entry
def iterate(fields, iterations, threshold, strength):
    """Perturb and descend, with one threshold. Returns how often the current solution was feasible."""
    s = Search(*fields)
    feasible = 0
    for _ in range(iterations):
        s.totals.iteration += 1
        s.totals.touched = 0
        s.totals.logged = 0
        old_length, old_violation = s.totals.length, violation(s)
        perturb(s, strength)
        price = s.totals.price
        for repairing in range(2):
            descend(s)
            # An overloaded optimum that is shorter than the elite sometimes descends again, at a higher price.
            if repairing or s.totals.excess == 0 or s.totals.length >= s.totals.best:
                break
            if random(s.totals) >= REPAIR_RATE:
                break
            s.totals.price = REPAIR_PRICE * price
            wake_overloaded(s)
        s.totals.price = price
        allowed = True
        for t in range(s.totals.touched):
            route = s.routes[s.touched[t]]
            if too_long(s, route.length, route.size):  # even a removal can do that, where detours are shorter
                allowed = False
            for k in range(route.log_start, route.log_start + route.log_size - 1):
                node, after = s.nodes[s.work[LOG, k]], s.work[LOG, k + 1]
                s.totals.broken += np.int64(node.next != after and node.previous != after)
        record = allowed and violation(s) == 0 and s.totals.length < s.totals.best
        change = s.totals.length - old_length + s.totals.price * (violation(s) - old_violation)
        if record or (allowed and change <= 2 * threshold * random(s.totals)):
            s.totals.accepted += 1
            turn = s.totals.length != old_length and s.totals.accepted % (1 + s.n // 300) == 0
            if s.totals.best < NOTHING_YET and (record or turn):
                absorb(s)
            keep_if_best(s)
        else:
            for t in range(s.totals.touched):
                route = s.routes[s.touched[t]]
                write(s, s.touched[t], np.int64(LOG), route.log_start, route.log_size, False)
        feasible += np.int64(violation(s) == 0)
    return feasible


@entry
def construct(fields, order, keys):
    """List each customer's nearest, insert all in this order, and leave them waiting for the first descent."""
    s = Search(*fields)
    last = s.neighbours.shape[1] - 1
    for c in range(1, s.n):
        for i in range(last + 1):
            keys[i] = NOTHING_YET
        for other in range(1, s.n):
            key = d(s, c, other) if other != c else np.int64(-1)
            if key < keys[last]:
                i = last
                while i > 0 and keys[i - 1] > key:
                    keys[i] = keys[i - 1]
                    s.neighbours[c, i] = s.neighbours[c, i - 1]
                    i -= 1
                keys[i] = key
                s.neighbours[c, i] = other
    s.totals.iteration = 1
    for i in range(len(order)):
        put_back(s, order[i], np.int64(-1), np.int64(-1))
    keep_if_best(s)


@entry
def first_descent(fields):
    s = Search(*fields)
    descend(s)
    keep_if_best(s)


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
    scaled = np.zeros((0, 0)) if matrix is None else matrix * scale
    scaled += rounding
    np.fill_diagonal(scaled, 0)  # an empty route costs nothing
    return scaled.astype(np.int32, order="C"), np.array(points, dtype=float, order="C"), scale, rounding


def new_search(instance: dict[str, Any], seed: int) -> Search:
    n = len(instance["demands"])
    matrix, points, scale, rounding = integer_distances(instance)
    nodes = np.zeros(n, NODE)
    nodes["demand"] = instance["demands"]
    nodes["was"] = -1  # so that the first descent looks at every customer
    totals = np.zeros(1, TOTALS)[0]
    totals["random"] = np.random.default_rng(seed).integers(2**63)
    totals["best"] = NOTHING_YET
    return Search(
        n=n,
        matrix=matrix,
        points=points,
        scale=float(scale),
        rounding=float(rounding),
        capacity=int(instance["capacity"]),
        max_routes=int(instance["max_routes"] or n),
        max_length=float((instance["max_length"] or math.inf) * scale),
        service_time=float(instance["service_time"] * scale),
        neighbours=np.zeros((n, min(NEIGHBOURS, n - 1)), np.uint32),
        nodes=nodes,
        routes=np.zeros(n, ROUTE),
        work=np.zeros((5, n + 1), np.int64),
        touched=np.zeros(n, np.int64),
        stack=np.zeros(n, np.int64),
        removed=np.zeros((3, n), np.int64),
        best=np.zeros(2 * n, np.int64),
        totals=totals,
    )


def best_routes(s: Search) -> list[list[int]]:
    following = s.best.tolist()
    routes = []
    for customer in following[s.n :]:
        route = []
        while customer:
            route.append(customer)
            customer = following[customer]
        if route:
            routes.append(route)
    return routes


def mean_edge(s: Search, away: Any) -> float:
    """The unit of the threshold. Legs to the depot are left out: they say little about the cost of a move."""
    customers = s.nodes[1:]
    legs = away[1:] * ((customers["previous"] == 0).astype(float) + (customers["next"] == 0))
    length = float(s.totals["length"])
    return max(length - float(legs.sum()), 0.02 * length, 1.0) / s.n


def solve(instance: dict[str, Any], seconds: float, seed: int) -> Iterator[list[list[int]]]:
    start, n = time.monotonic(), len(instance["demands"])
    span = seconds - min(0.06 + 0.02 * seconds, 0.4 * seconds, 1.0)  # the rest is for the answer to arrive
    if instance["max_routes"] is None or instance["max_routes"] >= n - 1:
        yield [[customer] for customer in range(1, n)]
    if n <= 2:
        return

    s = new_search(instance, seed)
    fields, totals = tuple(s), s.totals
    if len(s.matrix):
        away = (s.matrix[0].astype(float) + s.matrix[:, 0]) / 2
    else:
        away = np.hypot(*(s.points - s.points[0]).T) * s.scale
    base_price = (2 * float(away.sum()) + 1) / max(int(s.nodes["demand"].sum()), 1)  # a route for each customer
    totals["price"] = base_price * PRICE_RANGE
    construct(fields, (1 + np.argsort(-away[1:], kind="stable")).astype(np.int64), np.zeros(n, np.int64))
    reported = NOTHING_YET
    if totals["best"] < reported:
        reported = int(totals["best"])
        yield best_routes(s)
    first_descent(fields)

    totals["price"] = 3 * base_price
    edge, strength, next_report, batches = mean_edge(s, away), 8.0, 0.0, 0
    cycles = min(max(round(seconds / (CYCLE_SECONDS * max(n, 100) * max(1, n / 300))), 1), MAX_CYCLES)
    unit = (1 - POLISH) / (cycles + 0.5)  # the first cycle is half as long again
    ends = [unit * (number + 1.5) for number in range(cycles)] + [1.0]
    cycle, begin, high, low, boost = 0, 0.0, START_THRESHOLD, END_THRESHOLD, 1.0
    before = NOTHING_YET
    while True:
        progress = (time.monotonic() - start) / span
        if progress >= min(next_report, 1) and totals["best"] < reported:
            reported, next_report = int(totals["best"]), progress + max(0.2 * (1 - progress), 0.02)
            yield best_routes(s)
        if progress >= 1:
            counters = {"iterations": batches * BATCH, "accepted": int(totals["accepted"]), "moves": int(totals["moves"])}
            counters |= {"strength": strength, "routes": int(totals["routes"]), "cycles": cycles}
            print(json.dumps(counters), flush=True)
            return
        while progress >= ends[cycle]:
            begin, cycle = ends[cycle], cycle + 1
            boost = 1.0 if totals["best"] < before else min(boost * STALL_GROWTH, STALL_LIMIT)
            before, high = int(totals["best"]), RESTART_THRESHOLD * boost
            if cycle == cycles:
                high, low = 1.6 * END_THRESHOLD, 0.4 * END_THRESHOLD
            if before < NOTHING_YET:
                restart(fields)
        phase = (progress - begin) / (ends[cycle] - begin)
        threshold = edge * high * (low / high) ** phase
        totals["broken"] = 0
        feasible = iterate(fields, BATCH, threshold, strength) / BATCH
        batches += 1
        price = totals["price"] * math.exp(PRICE_STEP * (FEASIBLE_SHARE - feasible))
        totals["price"] = min(max(price, base_price / PRICE_RANGE), base_price * PRICE_RANGE)
        wanted = START_DISTANCE * (END_DISTANCE / START_DISTANCE) ** progress
        strength *= (wanted / max(int(totals["broken"]) / BATCH, 0.5)) ** STRENGTH_STEP
        strength = min(max(strength, MIN_STRENGTH), MAX_STRENGTH)
        if progress < 0.2 and batches % 16 == 0:  # the first routes overstate it
            edge = min(edge, 0.7 * edge + 0.3 * mean_edge(s, away))


def warm_up() -> None:
    instance = {"matrix": 1 - np.eye(4), "coordinates": None, "demands": [0, 1, 1, 1], "capacity": 2}
    instance |= {"max_routes": None, "max_length": None, "service_time": 0.0}
    s = new_search(instance, 0)
    s.totals["price"] = 100.0
    construct(tuple(s), np.arange(1, s.n, dtype=np.int64), np.zeros(s.n, np.int64))
    first_descent(tuple(s))
    iterate(tuple(s), BATCH, 1.0, MIN_STRENGTH)
    restart(tuple(s))
    with contextlib.redirect_stdout(None):  # these counters are not the cell's
        list(solve(instance, 0.01, 0))
