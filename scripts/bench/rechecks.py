"""How often, and how soon, the retest refutes a champion. It prints the table in docs/rechecks.md."""

import random
from collections.abc import Callable
from statistics import median

from nightloop.stats.refutation import Tally

Gain = Callable[[random.Random], float]

TRIALS = 400
PAIRS_PER_NIGHT = 300
CAP = 2.0


def rare_loss(size: float, share: float) -> Gain:
    return lambda rng: -size if rng.random() < share else 1.0


def normal(mean: float) -> Gain:
    return lambda rng: rng.gauss(mean, 1)


ROWS = {
    "Gains 1, loses 40 on 5% of cells": rare_loss(40, 0.05),
    "Gains 1, loses 200 on 1%": rare_loss(200, 0.01),
    "Normal, mean -0.2": normal(-0.2),
    "Equal: normal, mean 0": normal(0),
    "Equal: gains 1, loses 19 on 5%": rare_loss(19, 0.05),
    "Better: normal, mean +0.1": normal(0.1),
    "Better: gains 1, loses 10 on 5%": rare_loss(10, 0.05),
}


def ending(gain: Gain, seed: str) -> Tally:
    rng, tally = random.Random(seed), Tally(CAP)
    while tally.outcome == "open":
        tally = tally.after(gain(rng))
    return tally


def main() -> None:
    print("| Champion | Refuted within three nights | Refuted in the end | Median pairs used |")
    print("|---|---|---|---|")
    for name, gain in ROWS.items():
        tallies = [ending(gain, f"{name}/{trial}") for trial in range(TRIALS)]
        refuted = [tally.pairs for tally in tallies if tally.outcome == "refuted"]
        soon = sum(pairs <= 3 * PAIRS_PER_NIGHT for pairs in refuted)
        pairs = median(tally.pairs for tally in tallies)
        print(f"| {name} | {soon / TRIALS:.1%} | {len(refuted) / TRIALS:.1%} | {pairs:,.0f} |")


if __name__ == "__main__":
    main()
