"""Measuring the effects of several constants at once.

A round runs every variant of the solver on one instance and seed, on one worker. Each round gives an
estimate of every effect, so the spread over the rounds gives an honest error.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from nightloop.authors.lab.bench import Bench, Reading, Trial
from nightloop.authors.lab.constants import Constant, with_literals
from nightloop.problem.solver import Solver
from nightloop.stats import factorial
from nightloop.stats.gain import finite
from nightloop.store.measurements import gain_between

Change = tuple[Constant, str]
"""A constant, and the source of another value for it."""
Variant = tuple[Change, ...]
T = TypeVar("T")


@dataclass
class Sweeper:
    bench: Bench
    solver: Solver
    literals: Mapping[Constant, Sequence[str]]
    """The values to try, without the present ones."""
    seconds: float
    effects: dict[Change, list[float]] = field(default_factory=dict)
    """One estimate from each round."""
    failures: dict[Variant, Reading] = field(default_factory=dict)
    """The variants that failed. The empty one is the solver as it stands."""
    rounds: int = 0
    round_size: int = 0
    unanswered: int = 0
    one_at_a_time: bool = False
    out_of_time: bool = False

    def run(self, draws: Sequence[tuple[str, int]]) -> None:
        """Run a round on each target and seed. After a failure, go on without the value that caused it."""
        waiting = list(draws)
        while waiting and self._sound_literals() and () not in self.failures and not self.out_of_time:
            waiting = self._run_until_a_failure(waiting)

    def _sound_literals(self) -> dict[Constant, list[str]]:
        sound = {
            constant: [each for each in literals if ((constant, each),) not in self.failures]
            for constant, literals in self.literals.items()
        }
        return {constant: literals for constant, literals in sound.items() if literals}

    def _run_until_a_failure(self, draws: list[tuple[str, int]]) -> list[tuple[str, int]]:
        """Returns the draws that still need a round."""
        factors = [
            [(constant, each) for each in literals] for constant, literals in self._sound_literals().items()
        ]
        plan = factorial.one_at_a_time if self.one_at_a_time else factorial.balanced
        design = plan([1 + len(changes) for changes in factors])
        variants = [
            tuple(factors[factor][level - 1] for factor, level in enumerate(row) if level) for row in design
        ]
        solvers = [self._solver_of(variant) for variant in variants]
        self.round_size = len(variants)
        # Each round starts with another variant, so that none of them always runs first.
        groups = [
            _rotated([Trial(solver, *draw, self.seconds) for solver in solvers], turn)
            for turn, draw in enumerate(draws)
        ]
        done = self.bench.measure(groups, stop_after=_has_failure)
        rounds = [_rotated(readings, -turn) for turn, readings in enumerate(done)]
        for readings in rounds:
            if not _has_failure(readings):
                self._add_round(design, factors, readings)
        failed = [index for index, readings in enumerate(rounds) if _has_failure(readings)]
        if failed:
            self._find_cause(dict(zip(variants, rounds[failed[0]], strict=True)))
        else:
            self.out_of_time = len(rounds) < len(draws)
        return [*(draws[index] for index in failed), *draws[len(rounds) :]]

    def _add_round(
        self, design: factorial.Design, factors: list[list[Change]], readings: list[Reading]
    ) -> None:
        values = [reading.score.value for reading in readings]
        gains = finite([gain_between(self.bench.metric, values[0], value) for value in values])
        for (factor, level), effect in factorial.effects(design, gains).items():
            self.effects.setdefault(factors[factor][level - 1], []).append(effect)
        self.unanswered += values.count(None)
        self.rounds += 1

    def _find_cause(self, readings: Mapping[Variant, Reading]) -> None:
        """Try alone each value that was only in failed variants. If none fails, a combination is to blame."""
        failed = {variant: reading for variant, reading in readings.items() if reading.score.failure}
        if plain_causes := {variant: reading for variant, reading in failed.items() if len(variant) < 2}:
            self.failures |= plain_causes
            return
        cleared = {change for variant in readings if variant not in failed for change in variant}
        suspects = list(
            dict.fromkeys(change for variant in failed for change in variant if change not in cleared)
        )
        first_variant, first = next(iter(failed.items()))
        target, seed = first.trial.target, first.trial.seed
        alone = self.bench.measure(
            [[Trial(self._solver_of((change,)), target, seed, self.seconds)] for change in suspects]
        )
        results = zip(suspects, alone, strict=False)
        causes: dict[Variant, Reading] = {
            (change,): each for change, (each,) in results if each.score.failure
        }
        self.failures |= causes or {first_variant: first}
        self.out_of_time = len(alone) < len(suspects)
        self.one_at_a_time = not causes and not self.out_of_time

    def _solver_of(self, variant: Variant) -> Solver:
        return with_literals(self.solver, dict(variant))


def _has_failure(readings: list[Reading]) -> bool:
    return any(reading.score.failure for reading in readings)


def _rotated(items: list[T], steps: int) -> list[T]:
    steps %= len(items)
    return items[steps:] + items[:steps]
