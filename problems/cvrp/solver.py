"""A textbook start: Clarke and Wright's savings, then relocate and 2-opt moves until none helps."""

import json
import math
import random
import time
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

NEIGHBOURS = 20  # tune: 5..60
ROUTE_SHAPE = 1.0  # tune: 0.4..2.0

Route = list[int]


class Problem:
    def __init__(self, instance: dict[str, Any]) -> None:
        self.instance = instance
        self.matrix = instance["matrix"]
        self.points = instance["coordinates"].tolist() if self.matrix is None else []
        self.demands = instance["demands"].tolist()
        self.customers = range(1, len(self.demands))
        self.fleet = instance["max_routes"] or len(self.customers)

    def distance(self, a: int, b: int) -> float:
        if self.matrix is not None:
            return float(self.matrix[a, b])
        length = math.dist(self.points[a], self.points[b])
        return math.floor(length + 0.5) if self.instance["rounded"] else length

    def nearest(self, customer: int) -> list[int]:
        if self.matrix is not None:
            lengths = self.matrix[customer, 1:]
        else:
            x, y = (self.instance["coordinates"][1:] - self.points[customer]).T
            lengths = x * x + y * y
        count = min(NEIGHBOURS, len(lengths) - 1)
        return [int(i) + 1 for i in np.argpartition(lengths, count)[: count + 1] if i + 1 != customer]

    def cost(self, route: Route) -> float:
        """The route's length, or infinity if it breaks a limit."""
        if sum(self.demands[customer] for customer in route) > self.instance["capacity"]:
            return math.inf
        length = sum(self.distance(a, b) for a, b in pairwise([0, *route, 0]))
        limit = self.instance["max_length"]
        too_long = limit is not None and length + self.instance["service_time"] * len(route) > limit
        return math.inf if too_long else length


def savings(problem: Problem, near: dict[int, list[int]], deadline: float) -> list[Route]:
    """Join routes end to end, the largest saving first."""
    d = problem.distance
    route_of = {customer: [customer] for customer in problem.customers}
    joins = [(d(a, 0) + d(0, b) - ROUTE_SHAPE * d(a, b), a, b) for a in near for b in near[a]]
    for saving, a, b in sorted(joins, reverse=True):
        if saving <= 0 or time.monotonic() > deadline:
            break
        left, right = route_of[a], route_of[b]
        if left is right or a not in (left[0], left[-1]) or b not in (right[0], right[-1]):
            continue
        joined = (left if left[-1] == a else left[::-1]) + (right if right[0] == b else right[::-1])
        if problem.cost(joined) < problem.cost(left) + problem.cost(right):
            route_of.update(dict.fromkeys(joined, joined))
    return [route for customer, route in route_of.items() if route[0] == customer]


def pack(problem: Problem, rng: random.Random, deadline: float) -> list[Route] | None:
    """For a fleet too small for the savings routes: first fit, large demands first, until it works out."""
    while time.monotonic() < deadline:
        routes: list[Route] = [[] for _ in range(problem.fleet)]
        for customer in sorted(problem.customers, key=lambda c: -problem.demands[c] * rng.uniform(1, 1.5)):
            route = next((route for route in routes if problem.cost([*route, customer]) < math.inf), None)
            if route is None or time.monotonic() > deadline:
                break
            route.append(customer)
        else:
            return [route for route in routes if route]
    return None


def moves(a: int, b: int, home: Route, other: Route) -> Iterator[tuple[Route, Route]]:
    """Ways to bring customer a next to b, each as what their two routes become."""
    rest = [customer for customer in home if customer != a]
    target = rest if home is other else other
    for place in (target.index(b), target.index(b) + 1):
        yield [] if home is other else rest, [*target[:place], a, *target[place:]]
    if home is other:
        i, j = sorted((home.index(a), home.index(b)))
        yield [], home[: i + 1] + home[j:i:-1] + home[j + 1 :]


def improve(problem: Problem, route_of: dict[int, Route], a: int, b: int) -> bool:
    """Make the first move for a and b that shortens the routes."""
    home, other = route_of[a], route_of[b]
    before = problem.cost(home) + (0 if home is other else problem.cost(other))
    for first, second in moves(a, b, home, other):
        if problem.cost(second) + problem.cost(first) < before * (1 - 1e-12):
            route_of.update(dict.fromkeys(first, first) | dict.fromkeys(second, second))
            return True
    return False


def solve(instance: dict[str, Any], seconds: float, seed: int) -> Iterator[list[Route]]:
    start = time.monotonic()
    deadline = start + 0.85 * seconds
    problem = Problem(instance)
    rng = random.Random(seed)
    if problem.fleet >= len(problem.customers):
        yield [[customer] for customer in problem.customers]

    near = {c: problem.nearest(c) for c in problem.customers if time.monotonic() < start + seconds / 2}
    joined = savings(problem, near, deadline)
    routes = joined if len(joined) <= problem.fleet else pack(problem, rng, deadline)
    if routes is None:
        return
    yield routes

    route_of = {customer: route for route in routes for customer in route}
    pairs = [(a, b) for a in rng.sample(list(near), len(near)) for b in near[a]]
    tried, made, improved = 0, 0, True
    while improved:
        made_before = made
        for a, b in pairs:
            if time.monotonic() > deadline:
                break
            tried += 1
            made += improve(problem, route_of, a, b)
        improved = made > made_before
        if improved:
            yield [route for customer, route in route_of.items() if route[0] == customer]
    print(json.dumps({"neighbours_tried": tried, "moves_made": made}), flush=True)
