"""The EDGE_WEIGHT_SECTION of a .vrp file, in each of TSPLIB's layouts."""

import re

import numpy as np
from numpy.typing import NDArray

from .instance import Floats
from .text import Line, quote
from .vrp_syntax import Document

MAX_NODES = 5_000
MAX_WEIGHT = 10**9

# A triangle read by columns is the other triangle read by rows: (lower by rows, with the diagonal).
TRIANGLES = {
    "LOWER_ROW": (True, False),
    "UPPER_COL": (True, False),
    "LOWER_DIAG_ROW": (True, True),
    "UPPER_DIAG_COL": (True, True),
    "UPPER_ROW": (False, False),
    "LOWER_COL": (False, False),
    "UPPER_DIAG_ROW": (False, True),
    "LOWER_DIAG_COL": (False, True),
}

_PLAIN_ROW = re.compile(r"[-+0-9.eE\s]*")


def read_matrix(document: Document, size: int) -> Floats:
    """The full matrix. Its diagonal is 0, whatever large number the file uses to forbid a loop."""
    if size > MAX_NODES:
        raise document.key("DIMENSION").error(
            f"{size:,} nodes are above the limit of {MAX_NODES:,} for a matrix"
        )
    rows = document.section("EDGE_WEIGHT_SECTION")
    numbers = [_numbers(row) for row in rows]
    weights = np.concatenate([np.zeros(0), *numbers])
    layout = _layout(document, fills_matrix=len(weights) == size * size)
    given = _given_cells(layout, size)
    if len(weights) != given.sum():
        raise document.headings["EDGE_WEIGHT_SECTION"].error(
            f"the matrix has {len(weights)} numbers, but {layout} for {size} nodes needs {given.sum()}"
        )
    weights[np.eye(size, dtype=bool)[given]] = 0
    _check_range(weights, rows, [len(row) for row in numbers])
    matrix = np.zeros((size, size))
    matrix[given] = weights
    return matrix if layout == "FULL_MATRIX" else matrix + matrix.T


def _numbers(row: Line) -> Floats:
    if _PLAIN_ROW.fullmatch(row.text):
        try:
            return np.array(row.words(), dtype=np.float64)
        except ValueError:
            pass  # the slower way below names the word at fault
    return np.array([row.real(word, "an edge weight") for word in row.words()])


def _layout(document: Document, fills_matrix: bool) -> str:
    if "EDGE_WEIGHT_FORMAT" not in document.keys and fills_matrix:
        return "FULL_MATRIX"
    line = document.key("EDGE_WEIGHT_FORMAT")
    layout = document.choice("EDGE_WEIGHT_FORMAT", "")
    if layout != "FULL_MATRIX" and layout not in TRIANGLES:
        raise line.error(f"EDGE_WEIGHT_FORMAT is {quote(line.text)}; use FULL_MATRIX, {', '.join(TRIANGLES)}")
    return layout


def _given_cells(layout: str, size: int) -> NDArray[np.bool_]:
    if layout == "FULL_MATRIX":
        return np.ones((size, size), dtype=bool)
    lower, diagonal = TRIANGLES[layout]
    triangle = np.tri(size, k=0 if diagonal else -1, dtype=bool)
    return triangle if lower else triangle.T


def _check_range(weights: Floats, rows: list[Line], row_sizes: list[int]) -> None:
    wrong = np.flatnonzero((weights < 0) | (weights > MAX_WEIGHT))
    if len(wrong):
        row = rows[np.searchsorted(np.cumsum(row_sizes), wrong[0], side="right")]
        raise row.error(f"an edge weight is {weights[wrong[0]]:.12g}, but must be from 0 to {MAX_WEIGHT:,}")
