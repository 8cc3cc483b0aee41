"""Simulate months of small gains, and years with none, through nightloop's own decision functions.

    python scripts/bench/gate_months.py [--months 40] [--years 100] [--seed report]

Prints two Markdown tables. See docs/gate.md.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from gate_nights import EQUAL, SIGMA, Instance, Night, World, heavy_tailed
from gate_rules import Nightloop, keep_the_best

CANDIDATES, CELLS = 20, 2000
Steps = Callable[[Random], list[float]]


@dataclass(frozen=True, eq=False)
class Stacked:
    """A solver whose true effect is so many sigmas."""

    effect: float

    def __call__(self, world: World, instance: Instance) -> float:
        return world.random.gauss(self.effect * SIGMA, instance.noise)


def one_good(step: float) -> Steps:
    return lambda random: random.sample([step] + [-step] * (CANDIDATES - 1), CANDIDATES)


MONTHS: dict[str, Steps] = {
    "Normal steps, mean -0.3, deviation 0.3": lambda random: [
        random.gauss(-0.3, 0.3) for _ in range(CANDIDATES)
    ],
    "One +0.2, the rest -0.2": one_good(0.2),
    "One +0.1, the rest -0.1": one_good(0.1),
}
YEARS = [
    Night("All equal", EQUAL, EQUAL),
    Night("Heavy tails", heavy_tailed, heavy_tailed),
    Night("Slowing machine", EQUAL, EQUAL, slowing=SIGMA / 300),
]


def effect(solver: object) -> float:
    assert isinstance(solver, Stacked)
    return solver.effect


def month(steps: Steps, seed: str) -> tuple[float, float, float, int, int]:
    """What was on offer, what each gate banked, and nightloop's promotions and wrong promotions."""
    night, random = Night("month", Stacked(0), EQUAL), Random(seed)
    ours, theirs = World(night, Random(f"{seed} noise")), World(night, Random(f"{seed} noise"))
    gate, offered, promotions, wrong = Nightloop(ours), 0.0, 0, 0
    for _ in range(30):
        tonight, before = steps(random), effect(ours.champion)
        offered += max(*tonight, 0)
        if promoted := gate.night([Stacked(effect(gate.parent) + step) for step in tonight], CELLS):
            promotions, wrong = promotions + 1, wrong + (effect(promoted) <= before)
        candidates = [Stacked(effect(theirs.champion) + step) for step in tonight]
        theirs.champion = keep_the_best(theirs, candidates, CELLS)
    return offered, effect(ours.champion), effect(theirs.champion), promotions, wrong


def year(night: Night, candidates: int, seed: str) -> tuple[bool, bool]:
    """Whether each gate promoted anything in 365 nights on which no solver was better."""
    ours, theirs = World(night, Random(seed)), World(night, Random(seed))
    gate = Nightloop(ours)

    def copies() -> list[Callable[[World, Instance], float]]:
        return [lambda world, instance: night.other(world, instance) for _ in range(candidates)]

    return (
        any(gate.night(copies()) for _ in range(365)),
        any(keep_the_best(theirs, copies(), 280) is not night.champion for _ in range(365)),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--months", type=int, default=40)
    parser.add_argument("--years", type=int, default=100)
    parser.add_argument("--candidates", type=int, default=3, help="in each night of a year")
    parser.add_argument("--seed", default="report", help="use another when tuning")
    parser.add_argument("--only", default="", help="simulate only the months whose name holds this")
    options = parser.parse_args()
    if options.months > 0:
        print("| Steps | Banked | Promotions | Wrong | Keep-the-best banked |\n|---|---|---|---|---|")
        for name, steps in MONTHS.items():
            if options.only not in name:
                continue
            months = [month(steps, f"{options.seed} {name} {number}") for number in range(options.months)]
            offered, ours, theirs, promotions, wrong = map(sum, zip(*months, strict=True))
            print(
                f"| {name} | {ours / offered:.1%} | {promotions} | {wrong} | {theirs / offered:.1%} |",
                flush=True,
            )
    if options.years > 0:
        print("\n| Nights | Years with a wrong promotion | Keep-the-best |\n|---|---|---|")
        for night in YEARS:
            seeds = (f"{options.seed} {night.name} {number}" for number in range(options.years))
            ours, theirs = map(
                sum, zip(*(year(night, options.candidates, seed) for seed in seeds), strict=True)
            )
            print(f"| {night.name} | {ours} of {options.years} | {theirs} of {options.years} |", flush=True)


if __name__ == "__main__":
    main()
