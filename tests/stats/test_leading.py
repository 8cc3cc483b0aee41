from random import Random

import pytest

from nightloop.stats import long_race
from nightloop.stats.leading import Tally, is_clearly_better, is_worth_a_test, lifetime_share, unseen_loss
from nightloop.stats.weighing import weigh


def test_no_number_of_confirmations_spends_the_lifetime_alpha_and_none_gets_nothing():
    spent = 0.0
    for _ in range(10_000):
        share = lifetime_share(0.05, spent)
        assert share > 0
        spent += share
    assert spent < 0.05 and lifetime_share(0.05, 0) == pytest.approx(0.008)
    assert lifetime_share(0.01, 0.02) == 0


def test_a_gain_inside_its_own_noise_is_not_worth_a_test():
    assert not is_worth_a_test(Tally().plus([0.0002 + 0.003, 0.0002 - 0.003] * 22), 1e-4)
    assert is_worth_a_test(Tally().plus([0.0012 + 0.003, 0.0012 - 0.003] * 22), 1e-4)


def test_an_equal_candidate_is_rarely_clearly_better():
    random = Random(1)
    looks = [
        is_clearly_better([random.gauss(0, 1) for _ in range(count)], None) for count in (2, 4, 8) * 1000
    ]
    assert 0 < sum(looks) < 45
    assert is_clearly_better([5.1, 4.9, 5.2], [1, 1, 1]) and not is_clearly_better([5.1, 4.9, 5.2], [6, 6, 6])


def test_the_champions_luck_on_early_positions_does_not_favour_a_short_runner():
    luck = [5.0] * 4 + [0.0] * 96
    field = {name: [each + 1 for each in luck] for name in "abcd"} | {
        "short": [each + 0.1 for each in luck[:4]]
    }
    assert sum(field["short"]) / 4 > sum(field["a"]) / 100
    known = long_race.estimate(field)
    assert known.gains["short"] == pytest.approx(known.gains["a"], abs=0.1)


def test_a_round_goes_to_the_close_rivals_and_ends_when_they_are_settled():
    random = Random(2)

    def gains(effect, count):
        return [random.gauss(effect, 1) for _ in range(count)]

    field = {"best": gains(3, 40), "close": gains(2.9, 40), "far": gains(-3, 40)}
    wanted = long_race.next_round(field, (), 100, 0)
    assert wanted.keys() == {"best", "close"} and sum(wanted.values()) - 80 <= 110
    del field["close"]
    assert long_race.next_round(field, (), 100, 0) == {}


def test_a_target_is_weighed_by_its_noise_its_cost_and_whether_it_responds():
    random = Random(3)
    noises = {"plain": 1, "noisy": 3, "dear": 1, "solved": 0}

    def candidate(effect):
        return {
            target: [random.gauss(effect, noise) if noise else 0.0 for _ in range(30)]
            for target, noise in noises.items()
        }

    weighing = weigh(
        [candidate(effect) for effect in (-3, -1, 2, 4)], dict.fromkeys(noises, 1) | {"dear": 10}, 8
    )
    shares = {target: weighing.cycle.count(target) for target in noises}
    assert (
        shares["plain"] > max(shares["noisy"], shares["dear"], shares["solved"]) and min(shares.values()) == 1
    )


def test_three_hundred_pairs_miss_a_one_percent_loss_one_time_in_twenty():
    assert unseen_loss(300) == pytest.approx(0.01, rel=0.01)


def test_a_race_may_go_further_than_its_weights():
    assert long_race.estimate({"far": [0.5] * 12}, [1.0, 2.0] * 5).gains == {"far": 0.5}
