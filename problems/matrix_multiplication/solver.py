"""Start from the schoolbook method and rewrite random pairs of products until one vanishes.

Two products that share a factor can be flipped: A B C + A B' C' = A (B + B') C + A B' (C' - C).
Products are held in an array indexed by [product, mode, entry], padded with zeros to one width.
"""

import itertools
import json
import time
from collections.abc import Iterator

import numpy as np
from numba import njit
from numpy.typing import NDArray

FIRST_PRODUCTS = 8  # tune: 2..30
JOIN_EVERY = 500_000  # tune: 20000..3000000 log
MOST_TERMS = 4  # tune: 2..12

Array = NDArray[np.int64]


def warm_up() -> None:
    walk(schoolbook(2, 2, 2), 0, 1, 0)


def solve(instance: dict[str, int], seconds: float, seed: int) -> Iterator[dict[str, Array]]:
    deadline = time.monotonic() + 0.9 * seconds
    n, m, p = instance["n"], instance["m"], instance["p"]
    rng = np.random.default_rng(seed)
    products, active, best = schoolbook(n, m, p), FIRST_PRODUCTS, n * m * p + 1
    while True:
        if len(products) < best:
            best = len(products)
            u, v, w = products.transpose(1, 0, 2).copy()
            yield {"u": u[:, : n * m], "v": v[:, : m * p], "w": w[:, : p * n]}
        if time.monotonic() > deadline:
            counters = {"walks": active - FIRST_PRODUCTS, "products_saved": n * m * p - best}
            print(json.dumps(counters), flush=True)
            return
        # A walk among few products finds a saving sooner, so the rest join one at a time.
        walk(products[:active], instance["modulus"], JOIN_EVERY, int(rng.integers(2**31)))
        products, active = products[np.abs(products).max(axis=2).min(axis=1) > 0], active + 1


def schoolbook(n: int, m: int, p: int) -> Array:
    """One product for each term, starting from the top left corner."""
    terms = sorted(itertools.product(range(n), range(m), range(p)), key=max)
    units = np.eye(max(n * m, m * p, p * n), dtype=np.int64)
    return units.take([(i * m + j, j * p + k, k * n + i) for i, j, k in terms], axis=0)


@njit(cache=True)
def walk(products: Array, modulus: int, tries: int, seed: int) -> None:
    """Flip at random, in place, until a factor becomes zero or the tries run out."""
    np.random.seed(seed)
    count, _, width = products.shape
    for _ in range(tries):
        draw = np.random.randint(2**30)
        i, j, a = draw % count, (draw >> 10) % count, (draw >> 20) % 3
        same = opposite = i != j
        for entry in range(width):
            same &= products[i, a, entry] == products[j, a, entry]
            opposite &= products[i, a, entry] == -products[j, a, entry]
            if not (same or opposite):
                break
        if same or opposite:
            b, sign = (a + np.random.randint(1, 3)) % 3, 2 * np.random.randint(2) - 1
            c, c_sign = 3 - a - b, -sign if same else sign
            b_terms = terms_of_sum(products[i, b], sign, products[j, b], modulus)
            c_terms = terms_of_sum(products[j, c], c_sign, products[i, c], modulus)
            if max(b_terms, c_terms) <= MOST_TERMS:
                add(products[i, b], sign, products[j, b], modulus)
                add(products[j, c], c_sign, products[i, c], modulus)
                if min(b_terms, c_terms) == 0:
                    return


@njit(cache=True)
def terms_of_sum(factor: Array, sign: int, other: Array, modulus: int) -> int:
    """The size of a sum of two factors, in which a coefficient of 2 counts as four terms."""
    total = 0
    for entry in range(len(factor)):
        value = factor[entry] + sign * other[entry]
        total += value % modulus if modulus else value**2
    return total


@njit(cache=True)
def add(factor: Array, sign: int, other: Array, modulus: int) -> None:
    for entry in range(len(factor)):
        value = factor[entry] + sign * other[entry]
        factor[entry] = value % modulus if modulus else value
