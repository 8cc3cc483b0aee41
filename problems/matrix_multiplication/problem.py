"""The fewest products that multiply an n x m matrix by an m x p one. A solution is the arrays u, v and w."""

import random
import re
import reprlib
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from . import formats
from .tensor import MAX_DIMENSION, Instance, as_scheme, check_identity, ring_name, shapes, size_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SOLUTION_SUFFIX = ".json"


def load(target: str) -> Instance:
    match = re.fullmatch("x".join([f"([1-{MAX_DIMENSION}])"] * 3) + "(-mod2)?", target)
    if not match:
        raise ValueError(
            f"a target is a size such as 3x3x3, or 3x3x3-mod2 for arithmetic modulo 2, "
            f"with dimensions from 1 to {MAX_DIMENSION}, not {reprlib.repr(target)}"
        )
    return {"n": int(match[1]), "m": int(match[2]), "p": int(match[3]), "modulus": 2 if match[4] else 0}


def describe(instance: Instance) -> str:
    return f"{size_name(instance)} {ring_name(instance)}"


def evaluate(instance: Instance, solution: object) -> float:
    scheme = as_scheme(instance, solution)
    check_identity(instance, scheme)
    return float(len(scheme.u))


def release_check(instance: Instance, solution: object, value: float) -> None:
    """The written file must have this rank, hold no idle product, and multiply actual matrices."""
    written, _ = formats.parse_scheme(write_solution(instance, solution, value), instance)
    if (rank := evaluate(instance, written)) != value:
        raise ValueError(f"the scheme has {rank:g} products, not {value:g}")
    modulus = instance["modulus"]
    u, v, w = (rows % modulus if modulus else rows for rows in as_scheme(instance, written))
    if idle := np.flatnonzero(~(u.any(axis=1) & v.any(axis=1) & w.any(axis=1))).tolist():
        raise ValueError(f"product {idle[0] + 1} is zero; leave it out")
    # A second opinion that shares no indexing with the verifier, in Python's unbounded integers.
    rng = random.Random(0)
    for _ in range(20):
        a, b = (_random_matrix(rng, *shape) for shape in shapes(instance)[:2])
        difference = ((u @ a.ravel()) * (v @ b.ravel())) @ w - (a @ b).T.ravel()
        if (difference % modulus if modulus else difference).any():
            raise ValueError("the scheme gives a wrong product for a pair of random matrices")


def _random_matrix(rng: random.Random, rows: int, columns: int) -> NDArray[np.object_]:
    return np.array([[rng.getrandbits(64) for _ in range(columns)] for _ in range(rows)], dtype=object)


def read_solution(path: Path, instance: Instance) -> tuple[dict[str, formats.Rows], float | None]:
    return formats.parse_scheme(formats.read_text(Path(path)), instance)


def write_solution(instance: Instance, solution: object, value: float, suffix: str = SOLUTION_SUFFIX) -> str:
    write = formats.format_products if suffix.lower() == ".exp" else formats.format_json
    return write(instance, as_scheme(instance, solution))


def parse_records(text: str) -> dict[str, float]:
    return formats.parse_record_table(text)


def draw(axes: "Axes", instance: Instance, solution: object) -> None:
    """The signs of the coefficients: a column for each product, and a band each for u, v and w."""
    scheme = as_scheme(instance, solution)
    coefficients = np.hstack(scheme).T
    signs = coefficients % 2 if instance["modulus"] else np.sign(coefficients)
    axes.imshow(signs, cmap="RdBu", vmin=-1.3, vmax=1.3, interpolation="nearest")
    heights = np.array([rows.shape[1] for rows in scheme])
    edges = np.cumsum(heights) - 0.5
    for edge in edges[:2]:
        axes.axhline(edge, color="black", linewidth=0.8)
    axes.set_yticks(edges - heights / 2, ["u", "v", "w"])
    axes.set(xticks=[], xlabel=f"{len(scheme.u)} products")
