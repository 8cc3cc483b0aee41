"""The entry of a solver of two modules. It imports its neighbour by its plain name."""

import random
import time

from walk import better_orders


def solve(instance, seconds, seed):
    yield from better_orders(instance["times"], time.monotonic() + 0.8 * seconds, random.Random(seed))
