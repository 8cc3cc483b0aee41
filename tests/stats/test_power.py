import math
from random import Random

import pytest
from scipy import stats

from nightloop.stats.confirmation import alpha_share, decide, plan_confirmation
from nightloop.stats.intervals import anytime_interval
from nightloop.stats.power import detectable_gain, interval, noise, regressed


def draws(effect, spread, count, seed):
    random = Random(seed)
    return [random.gauss(effect, spread) for _ in range(count)]


@pytest.mark.parametrize("count", [2, 3, 4, 9, 50])
def test_the_plain_interval_is_students(count):
    gains = draws(0.01, 0.02, count, count)
    assert interval(gains) == pytest.approx(tuple(stats.ttest_1samp(gains, 0).confidence_interval()))


def test_the_anytime_interval_holds_at_every_size_at_once():
    misses = 0
    for seed in range(300):
        gains = draws(0.01, 0.02, 60, seed)
        bounds = [anytime_interval(gains[:count]) for count in range(61)]
        misses += any(not low <= 0.01 <= high for low, high in bounds)
    assert 0 < misses <= 15


def test_noise_is_the_spread_of_a_pair():
    assert noise(draws(0, 0.02, 2000, 1)) == pytest.approx(0.02, rel=0.05)
    assert noise([0.0] * 5) == noise([]) == 0


@pytest.mark.parametrize("cells", [64, 100, 200, 480])
def test_the_detectable_gain_is_confirmed_about_four_times_in_five(cells):
    effect, confirmed = detectable_gain(0.01, cells, 0.01), 0
    for seed in range(300):
        race = draws(effect, 0.01, 24, f"race {seed}")
        plan = plan_confirmation(race, alpha=alpha_share(0.01, 0), min_effect=1e-4, seed_count=3, targets=8)
        confirmed += decide(plan, draws(effect, 0.01, cells // 4, seed)).verdict == "confirmed"
    assert confirmed / 300 == pytest.approx(0.8, abs=0.08)


def test_too_few_cells_detect_nothing():
    assert detectable_gain(0.01, 10, 0.01) == math.inf


def test_only_a_real_loss_is_a_regression():
    assert regressed(draws(-0.02, 0.005, 8, 1), 0.01, 1e-4)
    assert regressed([-math.inf] * 4, 0.01, 1e-4)
    assert not regressed([-1e-6] * 8, 0.01, 1e-4)
    assert not regressed([-0.5], 0.01, 1e-4)
    assert sum(regressed(draws(0, 0.01, 8, seed), 0.01, 1e-4) for seed in range(1000)) <= 20
