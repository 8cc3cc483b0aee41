"""The simulated nights: how solvers score on instances. Higher scores are better."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random

from nightloop.stats.gain import gain

SIGMA = 0.002
MIN_EFFECT = 1e-4
ALPHA = 0.01


@dataclass(frozen=True, slots=True)
class Instance:
    number: int
    noise: float
    development: bool
    tilt: float  # a standard normal draw, for effects that vary between instances


Solver = Callable[["World", Instance], float]


@dataclass(frozen=True)
class Night:
    """`better`, if any, arrives on the first night at a random place among copies of `other`."""

    name: str
    champion: Solver
    other: Solver
    better: Solver | None = None
    candidates: int = 20
    targets: int = 8
    nights: int = 1
    cells: float = math.inf  # what a night has time for, if it has a deadline
    slowing: float = 0.0  # the score lost to each cell that has run before


@dataclass
class World:
    """One draw of a night's instances, and the count of cells run on them."""

    night: Night
    random: Random
    cells: int = 0
    champion: Solver = field(init=False)
    development: list[Instance] = field(init=False)
    concealed: list[Instance] = field(init=False)

    def __post_init__(self) -> None:
        self.champion = self.night.champion
        self.development = [self._instance(number, True) for number in range(self.night.targets)]
        self.concealed = [self._instance(number, False) for number in range(2)]

    def candidates(self, first_night: bool) -> list[Solver]:
        solvers = [self.night.other] * self.night.candidates
        if first_night and self.night.better:
            solvers[self.random.randrange(len(solvers))] = self.night.better
        return solvers

    def cell(self, solver: Solver, instance: Instance) -> float:
        self.cells += 1
        return solver(self, instance) - self.night.slowing * self.cells

    def pair(self, solver: Solver, instance: Instance) -> float:
        """The gain of one pair, its sides run in random order."""
        if self.random.random() < 0.5:
            champion, candidate = self.cell(self.champion, instance), self.cell(solver, instance)
        else:
            candidate, champion = self.cell(solver, instance), self.cell(self.champion, instance)
        return gain_between(champion, candidate)

    def fresh_instance(self) -> Instance:
        return self._instance(self.random.randrange(self.night.targets), False)

    def _instance(self, number: int, development: bool) -> Instance:
        noise = SIGMA * math.exp(self.random.gauss(0, 0.4))
        return Instance(number, noise, development, self.random.gauss(0, 1))


def gain_between(champion: float, candidate: float) -> float:
    return gain("max", champion, candidate, scale=1.0)


def normal(sigmas: float) -> Solver:
    return lambda world, instance: world.random.gauss(sigmas * SIGMA, instance.noise)


def exact(score: float) -> Solver:
    return lambda world, instance: score


def heavy_tailed(world: World, instance: Instance) -> float:
    chi_squared = world.random.gammavariate(1.5, 2)
    return world.random.gauss(0, instance.noise) / math.sqrt(chi_squared / 3)


def skewed(wins: int, *, same_unit: bool = False) -> Solver:
    """Wins one unit so many times for each time that it loses that many units: a mean of zero."""

    def score(world: World, instance: Instance) -> float:
        unit = SIGMA if same_unit else instance.noise
        return unit if world.random.randrange(wins + 1) else -wins * unit

    return score


def rare_loser(loss: float, chance: float) -> Solver:
    return lambda world, instance: SIGMA * (-loss if world.random.random() < chance else 1)


def mostly_optimal(world: World, instance: Instance) -> float:
    return 0.0 if world.random.random() < 0.9 else -abs(world.random.gauss(0, instance.noise))


def overfitted(world: World, instance: Instance) -> float:
    return world.random.gauss(2 * SIGMA if instance.development else 0.0, instance.noise)


def uneven(world: World, instance: Instance) -> float:
    return world.random.gauss(instance.tilt * SIGMA, instance.noise)


def wins_last_target(world: World, instance: Instance) -> float:
    return instance.noise if instance.number == world.night.targets - 1 else 0.0


def far_better(world: World, instance: Instance) -> float:
    return world.random.gauss(0.05 + 0.02 * instance.tilt, instance.noise)


EQUAL, FLAT = normal(0), exact(0.0)

NIGHTS = [
    Night("All equal", EQUAL, EQUAL),
    Night("All worse by 0.25 sigma", EQUAL, normal(-0.25)),
    Night("One better by 1 sigma", EQUAL, EQUAL, normal(1)),
    Night("One better by 0.5 sigma", EQUAL, EQUAL, normal(0.5)),
    Night("One better by 0.5 sigma, three nights", EQUAL, EQUAL, normal(0.5), nights=3),
    Night("Heavy tails", heavy_tailed, heavy_tailed),
    Night("Skew 4 to 1", FLAT, skewed(4)),
    Night("Skew 4 to 1, one unit everywhere", FLAT, skewed(4, same_unit=True)),
    Night("Mostly ties", mostly_optimal, mostly_optimal),
    Night("Better on development targets only", EQUAL, overfitted),
    Night("Effect varies between instances", EQUAL, uneven),
    Night("Slowing machine", EQUAL, EQUAL, slowing=SIGMA / 300),
    Night("Deterministic, always 0.02% better", FLAT, FLAT, exact(2e-4)),
    Night("Ties on two targets, wins the third", FLAT, FLAT, wins_last_target, targets=3),
    Night("Four alike, all 5% better", EQUAL, far_better, far_better, candidates=4, targets=6),
    Night("Skew 19 to 1, one candidate", FLAT, skewed(19), candidates=1),
    Night("Skew 19 to 1, twenty candidates", FLAT, skewed(19)),
    Night("Gains 1, loses 40 on 5% of cells, 2,000 cells", FLAT, rare_loser(40, 0.05), cells=2000),
    Night("Gains 1, loses 200 on 1% of cells, 2,000 cells", FLAT, rare_loser(200, 0.01), cells=2000),
    Night("Noiseless, 10% better on one instance", FLAT, FLAT, exact(0.1), candidates=1, targets=1),
]
