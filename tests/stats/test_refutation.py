"""The test that refutes a promotion, on seeded gains."""

import math
import random

import pytest

from nightloop.stats.refutation import FEWEST_TO_UPHOLD, MOST_PAIRS, Tally


def ending(draw, seed, cap=1.5, most=MOST_PAIRS):
    rng, tally = random.Random(seed), Tally(cap)
    while tally.outcome == "open" and tally.pairs < most:
        tally = tally.after(draw(rng))
    return tally


def refuted(draw, trials, **options):
    return sum(ending(draw, seed, **options).outcome == "refuted" for seed in range(trials))


def test_rare_large_losses_are_refuted_within_five_nights():
    assert refuted(lambda rng: -40 if rng.random() < 0.05 else 1, 50, most=1500) >= 48


@pytest.mark.parametrize(
    "draw",
    [lambda rng: rng.gauss(0.1, 1), lambda rng: -15 if rng.random() < 0.05 else 1],
    ids=["slightly better", "better despite rare losses"],
)
def test_a_better_champion_is_not_refuted(draw):
    assert refuted(draw, 20, cap=2) == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    "draw",
    [lambda rng: rng.gauss(0, 1), lambda rng: -19 if rng.random() < 0.05 else 1],
    ids=["normal", "skew"],
)
def test_an_equal_champion_is_seldom_refuted_though_every_pair_is_a_look(draw):
    assert refuted(draw, 200, cap=2) <= 5


def test_a_clear_lead_ends_the_test_but_not_before_rare_losses_could_show():
    tally = ending(lambda rng: 1, 0)
    assert (tally.outcome, tally.pairs) == ("upheld", FEWEST_TO_UPHOLD)


def test_a_test_that_cannot_tell_ends_too():
    gains = iter([1, -1] * MOST_PAIRS)
    assert ending(lambda rng: next(gains), 0).outcome == "exhausted"


def test_a_pair_with_one_answer_counts_as_the_cap():
    assert Tally(2).after(-math.inf).after(math.inf) == Tally(2).after(-2).after(2)
