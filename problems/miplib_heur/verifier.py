"""Checks a solution against the model as it was read. It shares no code with any solver."""

from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from .model import INFINITE, Instance

TOLERANCE = 1e-6
Vector = NDArray[np.float64]


def evaluate(instance: Instance, solution: object) -> float:
    point = rounded_point(instance, solution)
    _check_bounds(instance, point)
    _check_rows(instance, point)
    return float(_exact_dot(instance["cost"], point) + Fraction(instance["offset"]))


def rounded_point(instance: Instance, solution: object) -> Vector:
    """Integer columns are rounded before anything else, so that 1e-6 times a big M buys nothing."""
    names = instance["column_names"]
    if not isinstance(solution, list):
        raise ValueError(f"a solution is a list of {len(names)} numbers, not {type(solution).__name__}")
    if len(solution) != len(names):
        raise ValueError(f"the solution has {len(solution)} values for {len(names)} columns")
    for name, value in zip(names, solution, strict=True):
        if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < INFINITE:
            raise ValueError(f"column {name} is {value!r:.40}, not a number below {INFINITE:g} in size")
    point = np.array(solution, dtype=float)
    rounded = np.where(instance["integer"], np.round(point), point)
    for column in np.flatnonzero(np.abs(rounded - point) > TOLERANCE):
        raise ValueError(f"column {names[column]} is {point[column]}, not an integer")
    return rounded


def _check_bounds(instance: Instance, point: Vector) -> None:
    lower, upper = instance["lower"], instance["upper"]
    outside = (point < lower - TOLERANCE) | (point > upper + TOLERANCE)
    switched_off = instance["semicontinuous"] & (np.abs(point) <= TOLERANCE)
    for column in np.flatnonzero(outside & ~switched_off):
        name = instance["column_names"][column]
        raise ValueError(f"column {name} is {point[column]}, outside [{lower[column]}, {upper[column]}]")


def _check_rows(instance: Instance, point: Vector) -> None:
    """Floating point clears most rows. Those that its rounding error leaves in doubt are summed exactly."""
    rows, lower, upper = instance["index"], instance["row_lower"], instance["row_upper"]
    factors = np.repeat(point, np.diff(instance["start"]))
    terms = instance["value"] * factors
    counts = np.bincount(rows, minlength=len(lower))
    activity = np.bincount(rows, terms, len(lower))
    error = np.bincount(rows, np.abs(terms), len(lower)) * (counts + 1) * np.finfo(float).eps
    doubtful = np.maximum(lower - activity, activity - upper) + error > TOLERANCE
    if not doubtful.any():
        return
    by_row, ends = np.argsort(rows, kind="stable"), np.cumsum(counts)
    for row in np.flatnonzero(doubtful):
        entries = by_row[ends[row] - counts[row] : ends[row]]
        exact = _exact_dot(instance["value"][entries], factors[entries])
        if exact + Fraction(TOLERANCE) < float(lower[row]) or exact - Fraction(TOLERANCE) > float(upper[row]):
            raise ValueError(
                f"constraint {row + 1} comes to {float(exact)}, outside [{lower[row]}, {upper[row]}]"
            )


def _exact_dot(left: Vector, right: Vector) -> Fraction:
    used = (left != 0) & (right != 0)
    return sum((Fraction(a) * Fraction(b) for a, b in zip(left[used], right[used], strict=True)), Fraction())
