"""Seeding `random` and NumPy from the cell's seed, wherever the code gives no seed of its own.

Every Python process of an evaluation runs this as it starts.
"""

from __future__ import annotations

import itertools
import os
import random
import secrets
from typing import Any


def seed_python() -> None:
    if "LOOP_PROCESSES" not in os.environ:
        return
    source = random.Random(f"{os.environ['LOOP_SEED']} {_process_number(os.environ['LOOP_PROCESSES'])}")
    usual_seed = random.Random.seed

    def seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        usual_seed(self, source.getrandbits(64) if a is None else a, version)

    def after_fork() -> None:
        source.seed(source.getrandbits(64))
        random.seed()

    random.Random.seed = seed  # type: ignore[method-assign]
    random.seed = vars(random)["_inst"].seed
    random.seed()
    secrets.randbits = lambda k: source.getrandbits(k)  # NumPy's generators take their seeds from here.
    os.register_at_fork(before=source.random, after_in_child=after_fork)


def _process_number(folder: str) -> int:
    """An evaluator that repeats the program in new processes expects each repeat to differ."""
    for number in itertools.count():
        try:
            os.close(os.open(f"{folder}/{number}", os.O_CREAT | os.O_EXCL))
        except FileExistsError:
            continue
        break
    return number
