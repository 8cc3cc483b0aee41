"""Exact checks on circles in the unit square. Nothing here rounds."""

import re
import reprlib
from bisect import bisect_left
from decimal import MAX_PREC, Context, Decimal, localcontext
from typing import NamedTuple

MAX_CIRCLES = 10_000
MAX_NUMBER_LENGTH = 400  # enough for any double, written out after a move by 0.5
NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]{1,3})?")
EXACT = Context(prec=MAX_PREC)


class Circle(NamedTuple):
    x: Decimal
    y: Decimal
    r: Decimal

    def moved(self, offset: Decimal) -> "Circle":
        return Circle(EXACT.add(self.x, offset), EXACT.add(self.y, offset), self.r)


def exact_number(value: object, where: str) -> Decimal:
    """A number as it is printed. A float counts as its shortest decimal form, which is what JSON carries."""
    if isinstance(value, int) and abs(value) >= 10**MAX_NUMBER_LENGTH:
        raise ValueError(f"{where}: a number has more than {MAX_NUMBER_LENGTH} digits")
    text = str(value) if isinstance(value, int | float | str) else ""
    if len(text) > MAX_NUMBER_LENGTH:
        raise ValueError(f"{where}: a number has {len(text):,} characters; the limit is {MAX_NUMBER_LENGTH}")
    if not NUMBER.fullmatch(text):
        raise ValueError(f"{where}: {reprlib.repr(value)} is not a finite decimal number")
    return Decimal(text)


def as_circles(solution: object, count: int) -> list[Circle]:
    """The circles of a solution, once its type, shape, count and signs are right."""
    if not isinstance(solution, list):
        raise ValueError(f"a packing is a list of [x, y, r], not {type(solution).__name__}")
    if len(solution) != count:
        raise ValueError(f"expected {count} circles, found {len(solution)}")
    return [as_circle(row, f"circle {number}") for number, row in enumerate(solution, 1)]


def as_circle(row: object, where: str) -> Circle:
    if not isinstance(row, list) or len(row) != 3:
        raise ValueError(f"{where}: expected a list of three numbers, [x, y, r]")
    circle = Circle(*(exact_number(value, where) for value in row))
    if circle.r <= 0:
        raise ValueError(f"{where}: the radius {circle.r} is not positive")
    return circle


def sum_of_radii(circles: list[Circle]) -> float:
    with localcontext(EXACT):
        return float(sum(circle.r for circle in circles))


def check_packing(circles: list[Circle]) -> None:
    """Raise ValueError unless every circle is in the square and no two overlap. Touching is allowed."""
    with localcontext(EXACT):
        for number, (x, y, r) in enumerate(circles, 1):
            excess = r - min(x, y, 1 - x, 1 - y)
            if excess > 0:
                raise ValueError(
                    f"circle {number} crosses the edge of the square by {excess.normalize():.3g}"
                )
        _sweep(circles)


def _sweep(circles: list[Circle]) -> None:
    """Move a vertical line across the square, as Shamos and Hoey do, and compare neighbours on it.

    Disjoint circles cut the line in the order of their centres, so the leftmost overlap is between
    neighbours in that order. This takes at most three comparisons a circle, whatever the layout.
    """
    events = [(c.x - c.r, True, index) for index, c in enumerate(circles)]
    events += [(c.x + c.r, False, index) for index, c in enumerate(circles)]
    on_line: list[tuple[Decimal, int]] = []
    for _, enters, index in sorted(events):
        entry = (circles[index].y, index)
        place = bisect_left(on_line, entry)
        if enters:
            on_line.insert(place, entry)
        else:
            del on_line[place]
        for upper in range(max(place, 1), min(place + 1 + enters, len(on_line))):
            _check_apart(circles, *sorted((on_line[upper - 1][1], on_line[upper][1])))


def _check_apart(circles: list[Circle], first: int, second: int) -> None:
    a, b = circles[first], circles[second]
    reach, squared_distance = a.r + b.r, (a.x - b.x) ** 2 + (a.y - b.y) ** 2
    if squared_distance < reach**2:
        with localcontext(Context(prec=MAX_NUMBER_LENGTH)):  # rounded for the message alone
            depth = reach - squared_distance.sqrt()
        raise ValueError(f"circles {first + 1} and {second + 1} overlap by {depth.normalize():.3g}")
