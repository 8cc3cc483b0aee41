"""Start from the schoolbook method and rewrite random pairs of products until one vanishes.

Two products that share a factor can be flipped: A B C + A B' C' = A (B + B') C + A B' (C' - C).
"""

import itertools
import random
import time
from collections.abc import Iterator

RESTART_AFTER = 200_000  # tune: 5000..2000000 log
LARGEST_COEFFICIENT = 1  # tune: 1..3

Factor = tuple[int, ...]
Product = list[Factor]


def solve(instance: dict[str, int], seconds: float, seed: int) -> Iterator[dict[str, list[Factor]]]:
    deadline = time.monotonic() + 0.9 * seconds
    rng = random.Random(seed)
    products = schoolbook(instance)
    best, tries = len(products), 0
    yield as_solution(products)
    while len(products) > 1 and time.monotonic() < deadline:
        tries += 1
        if tries > RESTART_AFTER:
            products, tries = schoolbook(instance), 0
        first, second = rng.sample(products, 2)
        if flip(first, second, instance["modulus"], rng) and not all(map(any, first + second)):
            products, tries = [product for product in products if all(map(any, product))], 0
            if len(products) < best:
                best = len(products)
                yield as_solution(products)


def schoolbook(instance: dict[str, int]) -> list[Product]:
    n, m, p = instance["n"], instance["m"], instance["p"]
    return [
        [unit(i * m + j, n * m), unit(j * p + k, m * p), unit(k * n + i, p * n)]
        for i, j, k in itertools.product(range(n), range(m), range(p))
    ]


def unit(index: int, length: int) -> Factor:
    return tuple(int(place == index) for place in range(length))


def flip(first: Product, second: Product, modulus: int, rng: random.Random) -> bool:
    shared = [mode for mode in range(3) if first[mode] == second[mode]]
    if not shared:
        return False
    b, c = rng.sample([mode for mode in range(3) if mode != shared[0]], 2)
    sign = rng.choice((1, -1))
    new_b, new_c = add(first[b], sign, second[b], modulus), add(second[c], -sign, first[c], modulus)
    if max(map(abs, new_b + new_c)) > LARGEST_COEFFICIENT:
        return False
    first[b], second[c] = new_b, new_c
    return True


def add(factor: Factor, sign: int, other: Factor, modulus: int) -> Factor:
    sums = (x + sign * y for x, y in zip(factor, other, strict=True))
    return tuple(value % modulus for value in sums) if modulus else tuple(sums)


def as_solution(products: list[Product]) -> dict[str, list[Factor]]:
    return {name: [product[mode] for product in products] for mode, name in enumerate("uvw")}
