"""Chooses the next values to try for a solver's `# tune:` constants."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np

from nightloop.problem.solver import Solver
from nightloop.search.fingerprint import fingerprint
from nightloop.search.memory import TUNING_KIND, Attempt, Tuning
from nightloop.search.proposal import BadProposal, Proposal
from nightloop.search.tunables import Tunable, rewritten, tunables
from nightloop.search.tuner.surrogate import Array, Observation, Surrogate

Point = tuple[float, ...]
"""A value for each constant, in source order."""

SAMPLES = 400
MAX_FITTED = 200
FIRST_STEPS = 2
"""Until this many points are measured there is nothing to model, so the tuner steps near the parent."""
STEP_SIZES = (0.05, 0.15, 0.3)


def tuning_of(solver: Solver) -> Tuning | None:
    """Returns None if there is nothing to tune. A solver with a malformed marker can still be raced."""
    try:
        constants = tunables(solver)
    except BadProposal:
        return None
    if not constants:
        return None
    blanked = rewritten(solver, constants, {constant.name: "..." for constant in constants})
    values = {constant.name: constant.value for constant in constants}
    return Tuning(template=fingerprint(blanked), values=values)


def propose(
    parent: Solver, observed: Sequence[Attempt], pending: Sequence[Tuning], seed: int
) -> Proposal | None:
    """Returns the parent with other constants, or None if it has none or every setting has been tried."""
    own = tuning_of(parent)
    if own is None:
        return None
    constants = tunables(parent)
    start = tuple(own.values.values())
    latest = {(attempt.solver, attempt.champion): attempt for attempt in observed}.values()
    tried = [(point, attempt) for attempt in latest if (point := _point(attempt.tuning, own))]
    waiting = [point for tuning in pending if (point := _point(tuning, own))]
    observations = _observations(constants, tried, {parent.hash: start})
    informed = sum(math.isfinite(seen.cells) for seen in observations) >= FIRST_STEPS
    model = Surrogate(observations) if informed else None
    centre = model.best_position() if model else _positions(constants, [start])[0]
    taken = {start, *waiting, *(point for point, _ in tried)}
    rng = np.random.default_rng(seed % 2**64)
    options = [point for point in _options(constants, centre, rng) if point not in taken]
    if not options:
        return None
    positions = _positions(constants, options)
    if model:
        promise = model.expected_improvement(positions, _positions(constants, waiting))
    else:
        promise = _first_step_promise(positions, centre, _positions(constants, sorted(taken)))
    return _proposal(parent, constants, options[int(np.argmax(promise))])


def _point(tuning: Tuning | None, own: Tuning) -> Point:
    """Returns the tuning's values, or an empty tuple if it is not a tuning of the parent's own code."""
    if tuning is None or tuning.template != own.template or tuning.values.keys() != own.values.keys():
        return ()
    return tuple(tuning.values[name] for name in own.values)


def _positions(constants: Sequence[Tunable], points: Sequence[Point]) -> Array:
    rows = [list(map(Tunable.position, constants, point)) for point in points]
    return np.array(rows, dtype=float).reshape(len(points), len(constants))


def _observations(
    constants: Sequence[Tunable], tried: Sequence[tuple[Point, Attempt]], known: dict[str, Point]
) -> list[Observation]:
    """Returns every result, and a gain of zero for each champion whose constants are known.

    Those zeros make results that were measured against different champions comparable.
    """
    results = [(point, each) for point, each in tried if each.failed or each.gain is not None][-MAX_FITTED:]
    known = known | {attempt.solver: point for point, attempt in tried}
    champions = sorted({attempt.champion for _, attempt in results} & known.keys())

    def position(point: Point) -> Point:
        return tuple(map(Tunable.position, constants, point))

    return [
        *(Observation(position(at), each.trusted_gain, each.cells, each.champion) for at, each in results),
        *(Observation(position(known[champion]), 0.0, math.inf, champion) for champion in champions),
    ]


def _options(constants: Sequence[Tunable], centre: Array, rng: np.random.Generator) -> list[Point]:
    """Lists every setting if there are few. Otherwise it samples steps from the centre and some far jumps."""
    if all(constant.integer for constant in constants):
        ranges = [range(int(constant.low), int(constant.high) + 1) for constant in constants]
        if math.prod(map(len, ranges)) <= SAMPLES:
            return [tuple(map(float, point)) for point in product(*ranges)]
    shape = (SAMPLES, len(constants))
    moves = rng.random(shape) < max(0.5, 2 / len(constants))
    positions = centre + moves * rng.normal(size=shape) * rng.choice(STEP_SIZES, (SAMPLES, 1))
    positions[: SAMPLES // 10] = rng.random((SAMPLES // 10, len(constants)))
    return [tuple(map(Tunable.at, constants, row)) for row in positions.clip(0, 1).tolist()]


def _first_step_promise(positions: Array, centre: Array, taken: Array) -> Array:
    """Favours points near the parent, which works, but far enough from the others to show a difference."""
    apart = np.linalg.norm(positions[:, None] - taken, axis=2).min(axis=1)
    promise: Array = 2 * np.minimum(apart, STEP_SIZES[-1]) - np.linalg.norm(positions - centre, axis=1)
    return promise


def _proposal(parent: Solver, constants: Sequence[Tunable], point: Point) -> Proposal:
    changed = [(old, old.literal(new)) for old, new in zip(constants, point, strict=True) if new != old.value]
    idea = ", ".join(f"{old.name} {old.literal(old.value)} -> {new}" for old, new in changed)
    return Proposal(idea, TUNING_KIND, rewritten(parent, constants, {old.name: new for old, new in changed}))
