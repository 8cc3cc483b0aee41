"""Which instance and seed each cell gets. Pure, so that `loop verify` can draw them again."""

from collections.abc import Sequence

from nightloop.problem.solver import sha256
from nightloop.stats.weighing import Weighing
from nightloop.store.events import Population
from nightloop.store.measurements import Draw

SOLVER_SEEDS = 2**31
GENERATOR_SEEDS = 2**32  # what every random number library accepts


def race_draw(
    targets: Sequence[str], position: int, salt: str = "", weighing: Weighing | None = None
) -> Draw:
    """Without a salt, a position is the same on every night, so that the champion's cells can be reused."""
    if weighing and position >= weighing.start:
        return Draw(target=weighing.target(position), seed=_number(SOLVER_SEEDS, "long race", salt, position))
    seed_number, index = divmod(position, len(targets))
    return Draw(target=targets[index], seed=_number(SOLVER_SEEDS, f"race{salt}", targets[index], seed_number))


def pair_draw(population: Population, secret: str, index: int) -> Draw:
    """An independent draw. With both named targets and a generator, each is used half of the time."""
    seed = _number(SOLVER_SEEDS, secret, index, "seed")
    names = sorted(population.targets)
    if population.generated and (not names or _number(2, secret, index, "source")):
        return Draw(generated_from=_number(GENERATOR_SEEDS, secret, index, "instance"), seed=seed)
    return Draw(target=names[_number(len(names), secret, index, "target")], seed=seed)


def hunt_draw(uid: str, target: str, number: int) -> Draw:
    """A record hunt gains nothing from a seed that it has had before, so each run has its own."""
    return Draw(target=target, seed=_number(SOLVER_SEEDS, "hunt", uid, target, number))


def champion_goes_first(secret: str, index: int) -> bool:
    return bool(_number(2, secret, index, "order"))


def _number(below: int, *parts: str | int) -> int:
    return int(sha256("/".join(map(str, parts)).encode()), 16) % below
