"""The verifier: exact, and linear in the size of the instance whatever the answer's size."""

import math
import reprlib

import numpy as np

from .instance import Instance, Routes, distances, file_number, show_load

# Forgives only the rounding of floating-point sums, so that 0.1 + 0.2 fits a limit of 0.3.
LENGTH_TOLERANCE = 1e-12


def evaluate(instance: Instance, solution: object) -> float:
    """The total length of the routes. Raises ValueError with the first rule that they break."""
    routes = _checked_routes(instance, solution)
    used, fleet = sum(map(bool, routes)), instance["max_routes"]
    if fleet is not None and used > fleet:
        raise ValueError(f"there are {used} routes, above the VEHICLES limit of {fleet}")
    tour = np.array([0, *(stop for route in routes if route for stop in (*route, 0))], dtype=np.int64)
    edges = distances(instance, tour[:-1], tour[1:]).tolist()
    demands = instance["demands"].tolist()
    start = 0
    for number, route in enumerate(routes, 1):
        if route:
            _check_load(instance, number, sum(demands[customer] for customer in route))
            _check_length(instance, number, edges[start : start + len(route) + 1])
            start += len(route) + 1
    return math.fsum(edges)


def _checked_routes(instance: Instance, solution: object) -> Routes:
    """The solution, once it is known to be lists of integers that hold each customer once."""
    customers = len(instance["demands"]) - 1
    if not isinstance(solution, list):
        raise ValueError(f"a solution is a list of routes, not {reprlib.repr(solution)}")
    if len(solution) > 2 * customers + 1000:
        raise ValueError(f"{len(solution)} routes are far too many for {customers} customers")
    route_of = [0] * (customers + 1)
    for number, route in enumerate(solution, 1):
        if not isinstance(route, list):
            raise ValueError(f"route {number} is {reprlib.repr(route)}, not a list of customers")
        for customer in route:
            if type(customer) is not int or not 1 <= customer <= customers:
                raise ValueError(
                    f"route {number} holds {reprlib.repr(customer)}, "
                    f"but customers are the integers from 1 to {customers}"
                )
            if route_of[customer]:
                raise ValueError(
                    f"customer {file_number(instance, customer)} is visited twice: "
                    f"in route {route_of[customer]} and in route {number}"
                )
            route_of[customer] = number
    missing = [file_number(instance, c) for c in range(1, customers + 1) if not route_of[c]]
    if missing:
        others = f", nor are {len(missing) - 1} more" if len(missing) > 1 else ""
        raise ValueError(f"customer {missing[0]} is not visited{others}")
    return solution


def exceeds_limit(instance: Instance, length: float) -> bool:
    """Whether a route's length, service times included, is too much."""
    limit = instance["max_length"]
    return limit is not None and length > limit * (1 + LENGTH_TOLERANCE)


def _check_load(instance: Instance, number: int, load: int) -> None:
    if load > instance["capacity"]:
        raise ValueError(
            f"route {number} carries {show_load(instance, load)}, "
            f"above the capacity of {show_load(instance, instance['capacity'])}"
        )


def _check_length(instance: Instance, number: int, edges: list[float]) -> None:
    length = math.fsum(edges) + instance["service_time"] * (len(edges) - 1)
    if exceeds_limit(instance, length):
        raise ValueError(
            f"route {number} takes {length:.14g} with its service times, "
            f"above the DISTANCE limit of {instance['max_length']:.14g}"
        )
