"""Small experiments that vary several factors at once, and the effect of each level in them.

A design has a row for each variant, which gives the level of every factor. Level 0 is the present one,
and the first row is all zeros.
"""

import math
import random
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Design = list[tuple[int, ...]]
Change = tuple[int, int]
"""A factor, and a level of it other than 0."""

SWAPS = 1500


def balanced(levels: Sequence[int]) -> Design:
    """A design with barely more rows than unknowns, in which a factor's levels are about equally common.

    Random swaps within a column keep that balance. A swap stays unless it makes the effects harder to
    tell apart, as the determinant of the design's information matrix measures it.
    """
    unknowns = 1 + sum(count - 1 for count in levels)
    size = max(levels) * math.ceil(unknowns / max(levels))
    columns = [[row % count for row in range(size)] for count in levels]
    chance, best = random.Random(0), -math.inf
    for _ in range(SWAPS if len(levels) > 1 else 0):
        column, (one, other) = chance.choice(columns), chance.sample(range(1, size), 2)
        column[one], column[other] = column[other], column[one]
        matrix = _indicators(list(zip(*columns, strict=True)))[1]
        # Without the small addition, all the designs that cannot yet be solved would look alike.
        information = np.linalg.slogdet(matrix.T @ matrix + 1e-6 * np.eye(unknowns))[1]
        if information >= best - 1e-9:
            best = information
        else:
            column[one], column[other] = column[other], column[one]
    return list(zip(*columns, strict=True))


def one_at_a_time(levels: Sequence[int]) -> Design:
    """The design in which no row has two changes. It needs more cells for the same precision."""
    factors = range(len(levels))
    changes = [(0, 0), *((factor, level) for factor in factors for level in range(1, levels[factor]))]
    return [tuple(level if each == factor else 0 for each in factors) for factor, level in changes]


def effects(design: Design, results: Sequence[float]) -> dict[Change, float]:
    """Each level's effect against level 0, by least squares. Effects are taken to add up."""
    changes, matrix = _indicators(design)
    solution = np.linalg.lstsq(matrix, np.array(results), rcond=None)[0]
    # Rounding keeps the arithmetic's own error from looking like a small but certain effect.
    return {
        change: round(float(effect), 12) + 0.0 for change, effect in zip(changes, solution[1:], strict=True)
    }


def _indicators(design: Design) -> tuple[list[Change], NDArray[np.float64]]:
    changes = sorted({(factor, level) for row in design for factor, level in enumerate(row) if level})
    rows = [[True, *(row[factor] == level for factor, level in changes)] for row in design]
    return changes, np.array(rows, dtype=np.float64)
