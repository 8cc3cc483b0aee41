"""Heilbronn's triangle problem. A solution is a list of [x, y], and all arithmetic on it is exact."""

import math
import re
import reprlib
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import combinations
from typing import TYPE_CHECKING, TypedDict

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_POINTS = 500  # every one of the 20 million triangles is measured

Point = tuple[int, int]
"""A point's coordinates, multiplied by a power of two that makes those of every point whole."""


class Instance(TypedDict):
    region: str
    n: int


def load(target: str) -> Instance:
    match = re.fullmatch(r"(triangle|convex)-([1-9][0-9]{0,2})", target)
    if not match or not 3 <= int(match[2]) <= MAX_POINTS:
        raise ValueError(
            f"a target is triangle-N or convex-N, with N from 3 to {MAX_POINTS}, not {reprlib.repr(target)}"
        )
    return {"region": match[1], "n": int(match[2])}


def describe(instance: Instance) -> str:
    region = "a triangle" if instance["region"] == "triangle" else "their own convex hull"
    return f"{instance['n']} points in {region}, checked exactly with no tolerance"


def evaluate(instance: Instance, solution: object) -> float:
    points, corners = _points_and_region(instance, solution)
    whole = sum(_twice_area(corners[0], corners[i], corners[i + 1]) for i in range(1, len(corners) - 1))
    if whole == 0:
        raise ValueError("the points lie on one line, so their hull has no area")
    return min(_twice_areas(points)) / whole


def release_check(instance: Instance, solution: object, value: float) -> None:
    if (exact := evaluate(instance, solution)) != value:
        raise ValueError(f"the exact value is {exact!r}, not {value!r}")


def _points_and_region(instance: Instance, solution: object) -> tuple[list[Point], list[Point]]:
    """The points, and the corners of the region in anticlockwise order."""
    if not isinstance(solution, list):
        raise ValueError(f"a solution is a list of [x, y], not {type(solution).__name__}")
    if len(solution) != instance["n"]:
        raise ValueError(f"expected {instance['n']} points, found {len(solution)}")
    exact = [_exact_point(row, number) for number, row in enumerate(solution, 1)]
    one = max(value.denominator for point in exact for value in point)
    points = [(int(x * one), int(y * one)) for x, y in exact]
    if instance["region"] == "convex":
        return points, _hull(points)
    for number, (x, y) in enumerate(exact, 1):
        if not (0 <= x <= 1 and 0 <= y <= 1):
            raise ValueError(f"point {number} is outside the triangle: x and y must be from 0 to 1")
        if x + y > 1:
            raise ValueError(f"point {number} is outside the triangle: x + y is 1 + {float(x + y - 1):.3g}")
    return points, [(0, 0), (one, 0), (0, one)]


def _exact_point(row: object, number: int) -> tuple[Fraction, Fraction]:
    if not isinstance(row, list) or len(row) != 2:
        raise ValueError(f"point {number}: expected a list of two numbers, [x, y]")
    for value in row:
        if type(value) not in (int, float) or not abs(value) < math.inf:
            raise ValueError(f"point {number}: {reprlib.repr(value)} is not a finite number")
    return Fraction(row[0]), Fraction(row[1])


def _twice_area(a: Point, b: Point, c: Point) -> int:
    """Positive if the three points turn anticlockwise."""
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


def _twice_areas(points: Sequence[Point]) -> Iterator[int]:
    return (abs(_twice_area(*triple)) for triple in combinations(points, 3))


def _hull(points: Sequence[Point]) -> list[Point]:
    """The corners of the convex hull, by Andrew's method: the lower side, and then the upper."""
    corners: list[Point] = []
    for ordered in (sorted(points), sorted(points, reverse=True)):
        side: list[Point] = []
        for point in ordered:
            while len(side) > 1 and _twice_area(side[-2], side[-1], point) <= 0:
                side.pop()
            side.append(point)
        corners += side[:-1]
    return corners


def draw(axes: "Axes", instance: Instance, solution: object) -> None:
    """The region and the points, with the smallest triangles shaded."""
    points, corners = _points_and_region(instance, solution)
    size = max(abs(value) for corner in corners for value in corner)

    def columns(some: Sequence[Point]) -> tuple[list[float], list[float]]:
        return [x / size for x, _ in some], [y / size for _, y in some]

    least = min(_twice_areas(points))
    shaded = 0
    for triple, area in zip(combinations(points, 3), _twice_areas(points), strict=True):
        if (area - least) * 10**6 <= least and shaded < 100:
            axes.fill(*columns(triple), alpha=0.25, linewidth=0.5)
            shaded += 1
    axes.fill(*columns(corners), fill=False, edgecolor="black")
    axes.scatter(*columns(points), color="black", s=18, zorder=3)
    axes.set(aspect="equal", xticks=[], yticks=[])
