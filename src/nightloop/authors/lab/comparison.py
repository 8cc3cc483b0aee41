"""Comparing two solvers on a bench. `loop try`, `nightloop.compare` and the lab's `try` all come here."""

import math
import random
from collections.abc import Callable, Sequence
from typing import Literal

from pydantic import BaseModel, Field

from nightloop.authors.lab.bench import Bench, Reading, Trial
from nightloop.problem.solver import Solver
from nightloop.stats.gain import finite, mean
from nightloop.stats.intervals import anytime_interval, interval
from nightloop.stats.settling import Finding, finding, pairs_to_settle
from nightloop.store.measurements import gain_between
from nightloop.workers.counters import MAX_COUNTERS

USUAL_PAIRS = 8
MAX_PAIRS = 10_000
LOG_END_CHARACTERS = 1000

Side = Literal["solver", "against"]


class TargetGain(BaseModel):
    gain: float
    interval: tuple[float, float] | None
    """None if the target had a single pair."""
    pairs: int
    solver: float | None
    """The solver's mean value, or None if it never had one."""
    against: float | None


class CounterMeans(BaseModel):
    solver: float | None
    """The mean over the solver's cells that reported this counter, or None if none did."""
    against: float | None
    ratio: float | None


class FailedCell(BaseModel):
    side: Side
    target: str
    seed: int
    kind: str
    detail: str
    log: str
    """The end of what it printed."""


class Comparison(BaseModel):
    """What `loop try --json` prints."""

    finding: Finding | Literal["failed"]
    gain: float
    """The mean gain. A pair in which only one side has a value counts as a large gain for that side."""
    interval: tuple[float, float]
    pairs: int
    pairs_asked: int
    pairs_to_settle: int | None
    """While the finding is open, about how many pairs would settle it. None if that cannot be told."""
    targets: dict[str, TargetGain]
    counters: dict[str, CounterMeans]
    failures: list[FailedCell]
    unanswered: dict[Side, int]
    """How many cells found nothing, where the problem does not count that as a failure."""
    seconds: float
    """The time that each cell was given."""
    cell_seconds: float
    """The time that the solvers used, over all cells."""
    solver_hash: str
    against_hash: str
    output: str = Field("", exclude=True)
    """The end of what the solver printed in its first cell."""


def compare(
    bench: Bench,
    solver: Solver,
    against: Solver,
    *,
    seed: int,
    pairs: int | None = None,
    seconds: float | None = None,
    targets: Sequence[str] = (),
    on_pair: Callable[[str, float], None] = lambda target, gain: None,
) -> Comparison:
    """Run pairs until they are done, the bench's time runs out or `solver` fails."""
    targets, seconds = targets or list(bench.targets), seconds or bench.seconds
    pairs = pairs or usual_count(targets)
    # The order alternates from one target to the next, and for each target from one round to the next.
    solver_first = [sum(divmod(index, len(targets))) % 2 == 0 for index in range(pairs)]
    planned = [
        (Trial(solver, target, cell_seed, seconds), Trial(against, target, cell_seed, seconds))
        for target, cell_seed in spread_over(targets, pairs, seed)
    ]
    ours = {id(trial) for trial, _ in planned}  # The two trials are equal when a solver meets itself.

    def sides(pair: list[Reading]) -> tuple[Reading, Reading]:
        return (pair[0], pair[1]) if id(pair[0].trial) in ours else (pair[1], pair[0])

    def gain_of(new: Reading, old: Reading) -> float:
        return gain_between(bench.metric, _value(old), _value(new))

    def has_failed(pair: list[Reading]) -> bool:
        new, old = sides(pair)
        on_pair(new.trial.target, gain_of(new, old))
        return new.score.failure is not None

    groups = [pair if first else pair[::-1] for pair, first in zip(planned, solver_first, strict=True)]
    done = [sides(pair) for pair in bench.measure(groups, has_failed)]
    gains = finite([gain_of(new, old) for new, old in done])
    cells: dict[Side, list[Reading]] = {
        "solver": [new for new, _ in done],
        "against": [old for _, old in done],
    }
    failed = any(cell.score.failure for cell in cells["solver"])
    is_open = not failed and finding(gains) == "open"
    return Comparison(
        finding="failed" if failed else finding(gains),
        gain=mean(gains),
        # Student's interval for one gain is a single point, which would claim certainty.
        interval=interval(gains) if len(gains) > 1 else anytime_interval(gains),
        pairs=len(done),
        pairs_asked=pairs,
        pairs_to_settle=pairs_to_settle(gains) if is_open else None,
        targets=_by_target(targets, done, gains),
        counters=_counters(cells["solver"], cells["against"]),
        failures=[failed_cell(cell, side) for side in cells for cell in cells[side] if cell.score.failure],
        unanswered={side: sum(map(_found_nothing, cells[side])) for side in cells},
        seconds=seconds,
        cell_seconds=round(sum(cell.outcome.seconds_used for pair in done for cell in pair), 3),
        solver_hash=solver.hash,
        against_hash=against.hash,
        output=next((cell.outcome.log[-LOG_END_CHARACTERS:] for cell in cells["solver"]), ""),
    )


def usual_count(targets: Sequence[str]) -> int:
    return len(targets) * math.ceil(USUAL_PAIRS / len(targets))


def spread_over(targets: Sequence[str], count: int, seed: int) -> list[tuple[str, int]]:
    """Take the targets in turn, each with a seed, so that an experiment that is cut short is still even."""
    chance = random.Random(seed)
    order = chance.sample(targets, len(targets))
    return [(order[index % len(order)], chance.randrange(2**31)) for index in range(count)]


def failed_cell(reading: Reading, side: Side = "solver") -> FailedCell:
    failure, trial = reading.score.failure, reading.trial
    assert failure
    log = reading.outcome.log[-LOG_END_CHARACTERS:]
    return FailedCell(
        side=side, target=trial.target, seed=trial.seed, kind=failure.kind, detail=failure.detail, log=log
    )


def _value(reading: Reading) -> float | None:
    """A suspect cell has a value as well as a failure, and that value is not believed."""
    return None if reading.score.failure else reading.score.value


def _found_nothing(reading: Reading) -> bool:
    return reading.score.value is None and not reading.score.failure


def _by_target(
    targets: Sequence[str], pairs: Sequence[tuple[Reading, Reading]], gains: Sequence[float]
) -> dict[str, TargetGain]:
    summaries = {}
    for target in targets:
        if indices := [index for index, (new, _) in enumerate(pairs) if new.trial.target == target]:
            own = [gains[index] for index in indices]
            summaries[target] = TargetGain(
                gain=mean(own),
                interval=interval(own) if len(own) > 1 else None,
                pairs=len(own),
                solver=_mean_of_known([_value(pairs[index][0]) for index in indices]),
                against=_mean_of_known([_value(pairs[index][1]) for index in indices]),
            )
    return summaries


def _counters(new: Sequence[Reading], old: Sequence[Reading]) -> dict[str, CounterMeans]:
    names = dict.fromkeys(name for cell in (*new, *old) for name in cell.score.counters)
    counters = {}
    for name in list(names)[: 2 * MAX_COUNTERS]:
        ours = _mean_of_known([cell.score.counters.get(name) for cell in new])
        theirs = _mean_of_known([cell.score.counters.get(name) for cell in old])
        ratio = ours / theirs if ours is not None and theirs and math.isfinite(ours / theirs) else None
        counters[name] = CounterMeans(solver=ours, against=theirs, ratio=ratio)
    return counters


def _mean_of_known(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return mean(known) if known else None
