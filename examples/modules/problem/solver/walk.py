"""A random walk that moves one job at a time, and sometimes accepts a worse order."""

import math
import time

# A poor guess, so that the tuner has something to find.
TEMPERATURE = 200.0  # tune: 0.2..200 log


def better_orders(times, deadline, rng):
    order = list(range(len(times)))
    length = best = makespan(times, order)
    yield order
    while time.monotonic() < deadline:
        moved = order.copy()
        moved.insert(rng.randrange(len(order)), moved.pop(rng.randrange(len(order))))
        new_length = makespan(times, moved)
        if new_length - length <= -TEMPERATURE * math.log(1 - rng.random()):
            order, length = moved, new_length
        if length < best:
            best = length
            yield order


def makespan(times, order):
    free_at = [0] * len(times[0])
    for job in order:
        end = 0
        for machine, duration in enumerate(times[job]):
            end = free_at[machine] = max(end, free_at[machine]) + duration
    return free_at[-1]
