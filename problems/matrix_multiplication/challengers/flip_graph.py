"""Flip-graph walks on every smaller size, combined by block sums and Kronecker products.

Two products that share a factor can be rewritten, and now and then one of them vanishes (the flip graph of
Kauers and Moosbauer). A stuck walk splits a product (the plus transition of Arai, Ichikawa and Hukushima).
Walks are modulo 2. Over the integers, a scheme counts once one Hensel step has found signs for it.
Everything is built from the schoolbook method within the run.
"""

import itertools
import json
import math
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import reduce
from operator import xor

import numpy as np
from numba import njit
from numpy.typing import NDArray

FIRST_FLIPS = 200_000  # tune: 20000..5000000 log
LEAST_FLIPS = 20_000  # tune: 2000..200000 log
SPLIT_AFTER = 20_000  # tune: 200..50000 log
SPARE_PRODUCTS = 2  # tune: 1..5
RETURN_AFTER = 16  # tune: 2..500 log
EFFORT_EXPONENT = 2.0  # tune: 0.5..5
REBUILD_SHARE = 0.2  # tune: 0.0..1.0

FLIPS_PER_CALL = 100_000  # between looks at the clock

Array = NDArray[np.int64]
Matches = NDArray[np.int32]
Size = tuple[int, ...]
Scheme = list[Array]  # for size (n, m, p): arrays of shape (rank, n, m), (rank, m, p) and (rank, p, n)


def warm_up() -> None:
    walk(pack(schoolbook((2, 2, 2))), 8, pack(schoolbook((2, 2, 2))), 8, 10, 0)


def solve(instance: dict[str, int], seconds: float, seed: int) -> Iterator[dict[str, Array]]:
    deadline = time.monotonic() + seconds - min(0.1 * seconds, 1.0)
    target = (instance["n"], instance["m"], instance["p"])
    library = Library(instance["modulus"] == 0, deadline, seed)
    sent = math.inf
    for scheme in library.schemes(target):
        if rank(scheme) < sent:
            sent = rank(scheme)
            yield {name: factor.reshape(rank(scheme), -1) for name, factor in zip("uvw", scheme, strict=True)}
        if time.monotonic() > deadline:
            break
    print(json.dumps(library.counters), flush=True)


class Library:
    """The best scheme so far for each size, kept under its sorted dimensions."""

    def __init__(self, signed: bool, deadline: float, seed: int) -> None:
        self.signed, self.deadline = signed, deadline
        self.rng = np.random.default_rng(seed)
        self.best: dict[Size, Scheme] = {}
        self.counters = {"flips": 0, "rounds": 0, "failed_lifts": 0}

    def schemes(self, target: Size) -> Iterator[Scheme]:
        """The target's best scheme after each step. Every round visits all sizes, small ones first."""
        yield self.get(target)
        fitting = {tuple(sorted(size)) for size in itertools.product(*(range(2, d + 1) for d in target))}
        sizes = sorted(fitting, key=lambda size: (math.prod(size), size))
        flips = FIRST_FLIPS
        while sizes:
            for size in sizes:
                built = self.build(size)
                start = built if self.rng.random() < REBUILD_SHARE else self.get(size)
                share = (math.prod(size) / math.prod(target)) ** EFFORT_EXPONENT
                self.improve(size, start, max(LEAST_FLIPS, int(flips * share)))
                self.build(sizes[-1])
                yield self.get(target)
            flips += flips // 2
            self.counters["rounds"] += 1

    def get(self, size: Size) -> Scheme:
        known = self.best.get(tuple(sorted(size)))
        return oriented(known, size) if known else schoolbook(size)

    def rank(self, size: Size) -> int:
        known = self.best.get(tuple(sorted(size)))
        return rank(known) if known else math.prod(size)

    def build(self, size: Size) -> Scheme:
        """The cheapest block sum or Kronecker product of smaller schemes, kept if it is the best so far."""
        options = []
        for axis, length in enumerate(size):
            for cut in range(1, length // 2 + 1):
                a, b = ((*size[:axis], part, *size[axis + 1 :]) for part in (cut, length - cut))
                options.append((self.rank(a) + self.rank(b), axis, a, b))
        for a in itertools.product(*([k for k in range(1, d + 1) if d % k == 0] for d in size)):
            b = tuple(d // k for d, k in zip(size, a, strict=True))
            if size not in (a, b):
                options.append((self.rank(a) * self.rank(b), -1, a, b))
        _, axis, a, b = min(options, key=lambda option: option[0] + self.rng.random())
        built = kronecker(self.get(a), self.get(b)) if axis < 0 else block_sum(self.get(a), self.get(b), axis)
        if rank(built) < self.rank(size):
            self.best[size] = built
        return built

    def improve(self, size: Size, start: Scheme, flips: int) -> None:
        current, best = pack(start), pack(start)
        current_rank = best_rank = rank(start)
        while flips > 0 and time.monotonic() < self.deadline:
            steps, seed = min(flips, FLIPS_PER_CALL), int(self.rng.integers(2**31))
            current_rank, best_rank = walk(current, current_rank, best, best_rank, steps, seed)
            flips -= steps
            self.counters["flips"] += steps
            if best_rank < self.rank(size) or (best_rank == self.rank(size) and flips == 0):
                found = unpack(best[:, :best_rank], size)
                if scheme := lift(found) if self.signed else found:
                    self.best[size] = scheme
                else:
                    self.counters["failed_lifts"] += 1


def rank(scheme: Scheme) -> int:
    return len(scheme[0])


def schoolbook(size: Size) -> Scheme:
    index = np.indices(size).reshape(3, -1)
    units = [np.eye(length, dtype=np.int64)[index[axis]] for axis, length in enumerate(size)]
    return [units[axis][:, :, None] * units[(axis + 1) % 3][:, None, :] for axis in range(3)]


def oriented(scheme: Scheme, size: Size) -> Scheme:
    """The same scheme for another order of its dimensions: trace(ABC) survives rotation and transposition."""
    mirrored = [factor.transpose(0, 2, 1) for factor in reversed(scheme)]
    turns = (factors[turn:] + factors[:turn] for factors in (scheme, mirrored) for turn in range(3))
    return next(turned for turned in turns if tuple(factor.shape[1] for factor in turned) == size)


def block_sum(first: Scheme, second: Scheme, axis: int) -> Scheme:
    """Join two schemes along the one dimension `axis`, which two of the three matrices have."""
    joined = []
    for mode, (a, b) in enumerate(zip(first, second, strict=True)):
        rows = a.shape[1] + b.shape[1] * (mode == axis)
        columns = a.shape[2] + b.shape[2] * ((mode + 1) % 3 == axis)
        factor = np.zeros((len(a) + len(b), rows, columns), np.int64)
        factor[: len(a), : a.shape[1], : a.shape[2]] = a
        factor[len(a) :, -b.shape[1] :, -b.shape[2] :] = b
        joined.append(factor)
    return joined


def kronecker(outer: Scheme, inner: Scheme) -> Scheme:
    return [np.kron(a, b).astype(np.int64) for a, b in zip(outer, inner, strict=True)]


def lift(scheme: Scheme) -> Scheme | None:
    """Give the ones of a scheme modulo 2 signs with which it holds over the integers, if that works.

    Modulo 4, each equation fixes the parity of its negative terms: a linear system, one bit for each sign.
    """
    flat = np.concatenate([factor.reshape(rank(scheme), -1) for factor in scheme], axis=1)
    ends = np.cumsum([factor[0].size for factor in scheme])[:2]
    unknowns = np.cumsum(flat).reshape(flat.shape)  # numbered from 1; bit 0 is the right-hand side
    terms = defaultdict(list)
    for ones, numbers in zip(flat, unknowns.tolist(), strict=True):
        columns = np.flatnonzero(ones)
        for a, b, c in itertools.product(
            *(x.tolist() for x in np.split(columns, columns.searchsorted(ends)))
        ):
            terms[a, b, c].append(1 << numbers[a] | 1 << numbers[b] | 1 << numbers[c])
    # The terms of an equation sum to 0 or 1, so half of them, rounded down, are negative.
    signs = solve_bits(reduce(xor, equation, len(equation) // 2 % 2) for equation in terms.values())
    if signs is None or any(
        sum((t & signs).bit_count() % 2 for t in e) != len(e) // 2 for e in terms.values()
    ):
        return None
    flat[flat != 0] = [1 - 2 * (signs >> number & 1) for number in range(1, flat.sum() + 1)]
    return [part.reshape(old.shape) for part, old in zip(np.split(flat, ends, axis=1), scheme, strict=True)]


def solve_bits(equations: Iterable[int]) -> int | None:
    """Gaussian elimination modulo 2, on rows whose bit 0 is the right-hand side."""
    pivots: dict[int, int] = {}
    for row in equations:
        while row.bit_length() in pivots:
            row ^= pivots[row.bit_length()]
        if row == 1:
            return None
        if row:
            pivots[row.bit_length()] = row
    solution = 0
    for length, row in sorted(pivots.items()):
        solution |= (row & (solution | 1)).bit_count() % 2 << length - 1
    return solution


def pack(scheme: Scheme) -> Array:
    """The factors modulo 2 as bit masks, indexed by [mode, product], with room for spare products."""
    masks = np.zeros((3, rank(scheme) + SPARE_PRODUCTS), np.int64)
    for mode, factor in enumerate(scheme):
        masks[mode, : len(factor)] = factor.reshape(len(factor), -1) % 2 @ (1 << np.arange(factor[0].size))
    return masks


def unpack(masks: Array, size: Size) -> Scheme:
    shapes = [(size[mode], size[(mode + 1) % 3]) for mode in range(3)]
    return [
        (factors[:, None] >> np.arange(rows * columns) & 1).reshape(-1, rows, columns)
        for factors, (rows, columns) in zip(masks, shapes, strict=True)
    ]


@njit(cache=True)
def split(masks: Array, count: int, i: int, j: int, a: int) -> int:
    """Write A B C as (A + A') B C + A' B C, with A' from product j, and flip to keep the halves apart."""
    b, c = (a + 1) % 3, (a + 2) % 3
    masks[a, count], masks[b, count], masks[c, count] = masks[a, j], masks[b, i] ^ masks[b, j], masks[c, i]
    masks[c, j] ^= masks[c, i]
    masks[a, i] ^= masks[a, j]
    return count + 1


@njit(cache=True)
def copy_nonzero(source: Array, count: int, destination: Array) -> int:
    """Copy the products that have no zero factor, and count them."""
    kept = 0
    for i in range(count):
        if source[0, i] and source[1, i] and source[2, i]:
            for mode in range(3):
                destination[mode, kept] = source[mode, i]
            kept += 1
    return kept


@njit(cache=True)
def list_matches(masks: Array, count: int, matches: Matches) -> int:
    """List the products that share a factor, each pair as the bit fields (mode, i, j)."""
    found = 0
    for mode in range(3):
        for i in range(count):
            for j in range(i):
                if masks[mode, i] == masks[mode, j]:
                    matches[found] = mode << 20 | i << 10 | j
                    found += 1
    return found


@njit(cache=True, inline="always")
def update_matches(masks: Array, count: int, matches: Matches, found: int, mode: int, i: int) -> int:
    """Update the list after a factor of product i has changed. Returns -1 if the product has vanished."""
    factor, b, c = masks[mode, i], (mode + 1) % 3, (mode + 2) % 3
    kept = 0
    for k in range(found):
        match = matches[kept] = matches[k]
        kept += (match >> 10 != mode << 10 | i) & (match & ~(1023 << 10) != mode << 20 | i)
    for j in range(count):
        if masks[mode, j] == factor and j != i:
            if masks[b, j] == masks[b, i] or masks[c, j] == masks[c, i]:
                third = c if masks[b, j] == masks[b, i] else b
                masks[third, j] ^= masks[third, i]
                factor = masks[mode, i] = 0
                break
            matches[kept] = mode << 20 | i << 10 | j
            kept += 1
    return kept if factor else -1


@njit(cache=True)
def walk(masks: Array, count: int, best: Array, best_count: int, steps: int, state: int) -> tuple[int, int]:
    """Flip at random, in place. `best` keeps the latest scheme of the lowest rank. Returns both ranks."""
    matches = np.empty(3 * masks.shape[1] ** 2, np.int32)
    found, next_split = list_matches(masks, count, matches), SPLIT_AFTER
    for step in range(steps):
        state = state * 6364136223846793005 + 1442695040888963407  # Knuth's generator; use the high bits
        draw, coins = state >> 40 & 0xFFFFFF, state >> 24 & 0xFFFF
        if found == 0 or step >= next_split:
            if count == best_count:
                copy_nonzero(masks, count, best)
            if count >= best_count + SPARE_PRODUCTS and (found == 0 or coins % RETURN_AFTER == 0):
                count = copy_nonzero(best, best_count, masks)
            i, j = draw % count, draw // count % count
            if count < best_count + SPARE_PRODUCTS and i != j:
                count = split(masks, count, i, j, coins % 3)
            next_split = step + SPLIT_AFTER
        else:
            # A B C + A B' C' = A (B + B') C + A B' (C + C')
            match = matches[draw * found >> 24]
            a, i, j = match >> 20, match >> 10 * (coins & 1) & 1023, match >> 10 * (~coins & 1) & 1023
            b = (a + 1 + (coins >> 1 & 1)) % 3
            masks[b, i] ^= masks[b, j]
            masks[3 - a - b, j] ^= masks[3 - a - b, i]
            found = update_matches(masks, count, matches, found, b, i)
            if found >= 0:
                found = update_matches(masks, count, matches, found, 3 - a - b, j)
            if found >= 0:
                continue
        count = copy_nonzero(masks, count, masks)
        found = list_matches(masks, count, matches)
        if count <= best_count:
            best_count = copy_nonzero(masks, count, best)
    return count, best_count
