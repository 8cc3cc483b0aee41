"""A mixed-integer program, and the instance that a solver gets for it."""

import math
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np

Instance = dict[str, Any]
INFINITE = 1e20
"""In MPS files and in solvers, a number this large stands for infinity."""


@dataclass(slots=True)
class Row:
    lower: float = -math.inf
    upper: float = math.inf


@dataclass(slots=True)
class Column:
    name: str
    cost: float = 0.0
    entries: dict[int, float] = field(default_factory=dict)
    """Coefficients by row number."""
    lower: float = 0.0
    upper: float = math.inf
    integer: bool = False
    semicontinuous: bool = False


def to_instance(columns: list[Column], rows: list[Row], maximise: bool, offset: float = 0.0) -> Instance:
    """The arrays that brief.md describes. An objective to maximise is negated."""
    sign = -1.0 if maximise else 1.0
    return {
        "cost": sign * np.array([column.cost for column in columns], dtype=float),
        "offset": sign * offset,
        "maximise": maximise,
        "lower": np.array([column.lower for column in columns], dtype=float),
        "upper": np.array([column.upper for column in columns], dtype=float),
        "integer": np.array([column.integer for column in columns], dtype=bool),
        "semicontinuous": np.array([column.semicontinuous for column in columns], dtype=bool),
        "row_lower": np.array([row.lower for row in rows], dtype=float),
        "row_upper": np.array([row.upper for row in rows], dtype=float),
        "start": np.cumsum([0, *(len(column.entries) for column in columns)], dtype=np.int32),
        "index": np.fromiter(chain.from_iterable(column.entries for column in columns), np.int32),
        "value": np.fromiter(chain.from_iterable(column.entries.values() for column in columns), float),
        "column_names": [column.name for column in columns],
    }
