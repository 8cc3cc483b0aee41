"""The exact check that a scheme multiplies matrices: Brent's equations, in integer arithmetic."""

import reprlib
from typing import NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

MAX_DIMENSION = 8
MAX_PRODUCTS = 1024
MAX_COEFFICIENT = 100_000  # with MAX_PRODUCTS, no sum can overflow 64 bits

Array = NDArray[np.int64]


class Instance(TypedDict):
    n: int
    m: int
    p: int
    modulus: int  # 2, or 0 for the integers


class Scheme(NamedTuple):
    """One row a product. The columns of u, v and w follow A, B and the transpose of C."""

    u: Array
    v: Array
    w: Array


def shapes(instance: Instance) -> list[tuple[int, int]]:
    """The rows and columns of the matrices that u, v and w stand for."""
    n, m, p = instance["n"], instance["m"], instance["p"]
    return [(n, m), (m, p), (p, n)]


def as_scheme(instance: Instance, solution: object) -> Scheme:
    """The arrays of a solution, once its types, shapes, counts and magnitudes are right."""
    if not isinstance(solution, dict) or len(solution) != 3 or set(solution) != set("uvw"):
        raise ValueError('a scheme is an object with exactly the keys "u", "v" and "w"')
    u, v, w = (
        _as_rows(solution[name], name, a * b) for name, (a, b) in zip("uvw", shapes(instance), strict=True)
    )
    if not len(u) == len(v) == len(w):
        raise ValueError(f"u, v and w need one row a product, but have {len(u)}, {len(v)} and {len(w)}")
    return Scheme(u, v, w)


def _as_rows(rows: object, name: str, width: int) -> Array:
    if not isinstance(rows, list):
        raise ValueError(f"{name} must be a list of rows, not {type(rows).__name__}")
    if not 1 <= len(rows) <= MAX_PRODUCTS:
        raise ValueError(f"{name} has {len(rows)} rows; a scheme has 1 to {MAX_PRODUCTS} products")
    for number, row in enumerate(rows, 1):
        if not isinstance(row, list) or len(row) != width:
            raise ValueError(f"row {number} of {name} must be a list of {width} integers")
        for value in row:
            if type(value) in (int, float) and abs(value) > MAX_COEFFICIENT:
                raise ValueError(f"row {number} of {name}: a coefficient is beyond ±{MAX_COEFFICIENT}")
            if type(value) not in (int, float) or value % 1 != 0:
                raise ValueError(f"row {number} of {name}: {reprlib.repr(value)} is not an integer")
    return np.array(rows, dtype=np.int64)


def errors(instance: Instance, scheme: Scheme) -> Array:
    """What the scheme computes less what it should, for each entry of A, of B and of C transposed."""
    n, m, p = instance["n"], instance["m"], instance["p"]
    difference: Array = np.einsum("ra,rb,rc->abc", *scheme)
    i, j, k = np.indices((n, m, p))
    difference[i * m + j, j * p + k, k * n + i] -= 1
    return difference


def check_identity(instance: Instance, scheme: Scheme) -> None:
    difference = errors(instance, scheme)
    wrong = _in_ring(instance, difference)
    if not wrong.any():
        return
    summary = f"{np.count_nonzero(wrong)} of {wrong.size} equations fail {ring_name(instance)}"
    if not (difference % 2).any():
        raise ValueError(
            f"the scheme holds only modulo 2: {summary}; its target is {size_name(instance)}-mod2"
        )
    if not _in_ring(instance, errors(instance, _with_w_transposed(instance, scheme))).any():
        raise ValueError(f"{summary}, because w follows C: it must follow the transpose of C")
    a, b, c = np.argwhere(wrong)[0]
    (i, j), (h, k) = divmod(a, instance["m"]), divmod(b, instance["p"])
    column, row = divmod(c, instance["n"])
    term = f"a{i + 1}{j + 1}*b{h + 1}{k + 1} in entry ({row + 1}, {column + 1}) of the result"
    raise ValueError(f"{summary}: the coefficient of {term} is off by {wrong[a, b, c]}")


def _in_ring(instance: Instance, values: Array) -> Array:
    return values % instance["modulus"] if instance["modulus"] else values


def _with_w_transposed(instance: Instance, scheme: Scheme) -> Scheme:
    w = scheme.w.reshape(-1, instance["n"], instance["p"]).transpose(0, 2, 1)
    return scheme._replace(w=w.reshape(scheme.w.shape))


def ring_name(instance: Instance) -> str:
    return "modulo 2" if instance["modulus"] else "over the integers"


def size_name(instance: Instance) -> str:
    return f"{instance['n']}x{instance['m']}x{instance['p']}"
