"""CVRPLIB's .sol files: lines such as `Route #1: 3 1 2`, and then `Cost 784`."""

import re
from pathlib import Path

from .instance import Instance, Routes, file_number
from .text import Line, quote, read_lines

MAX_MEGABYTES = 5

_ROUTE = re.compile(r"route[\s#_]*(?:\d+\s*)?[:=](.*)", re.IGNORECASE | re.DOTALL)
_COST = re.compile(r"(?:total[ _])?cost\b\s*[:=]?\s*(.*)", re.IGNORECASE | re.DOTALL)
# Solvers add lines such as `Time 3.2` or `Routes: 5`.
_REMARK = re.compile(r"(?!route(?![a-z]))[a-z]", re.IGNORECASE)


def read_solution(path: Path, instance: Instance) -> tuple[Routes, float | None]:
    """The routes, and the cost that the file states. Whether they are feasible is the verifier's matter."""
    routes: Routes = []
    stated: float | None = None
    for line in read_lines(Path(path), MAX_MEGABYTES):
        if route := _ROUTE.fullmatch(line.text):
            routes.append(_stops(line, route[1]))
        elif cost := _COST.fullmatch(line.text):
            value = line.real(cost[1].partition("#")[0].strip(), "the cost")
            if stated not in (None, value):
                raise line.error(f"the cost is {value:.12g}, but an earlier line says {stated:.12g}")
            stated = value
        elif not _REMARK.match(line.text):
            raise line.error(f"expected 'Route #1: 3 1 2' or 'Cost 784', not {quote(line.text)}")
    if not routes:
        raise ValueError("the file has no line such as 'Route #1: 3 1 2'")
    return _as_customers(routes, instance), stated


def write_solution(instance: Instance, solution: Routes, value: float) -> str:
    lines = [
        f"Route #{number}: {' '.join(str(file_number(instance, customer)) for customer in route)}\n"
        for number, route in enumerate(filter(None, solution), 1)
    ]
    return "".join(lines) + f"Cost {value:.15g}\n"


def _stops(line: Line, text: str) -> list[int]:
    words = re.sub(r"->|[,;\[\]]", " ", text.partition("#")[0]).split()
    return [line.whole(word, "a customer") for word in words]


def _as_customers(routes: Routes, instance: Instance) -> Routes:
    """Undo the file's numbering, which counts nodes from 0 and may show the depot at both ends of a route."""
    depot, customers = instance["depot_position"], len(instance["demands"]) - 1
    if {stop for route in routes for stop in route} == set(range(1, customers + 1)):
        return routes  # wherever the depot is, only a count that skips it gives exactly these
    trimmed = [
        route[1:-1] if len(route) > 1 and route[0] == route[-1] == depot else route for route in routes
    ]
    return [[0 if stop == depot else stop + (0 <= stop < depot) for stop in route] for route in trimmed]
