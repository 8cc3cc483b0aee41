import itertools
import math
from dataclasses import astuple, replace
from random import Random

import pytest
from pydantic import TypeAdapter

from nightloop.stats.confirmation import Plan, alpha_share, decide, plan_confirmation, wealth_path


def plan_for(race_gains, **settings):
    defaults = {"alpha": 0.008, "min_effect": 1e-4, "seed_count": 3, "targets": 6}
    return plan_confirmation(race_gains, **defaults | settings)


def draws(effect, noise, count, seed):
    random = Random(seed)
    return [random.gauss(effect, noise) for _ in range(count)]


def test_a_runs_shares_add_up_to_its_alpha():
    shares = []
    while share := alpha_share(0.01, sum(shares)):
        shares.append(share)
    assert len(shares) == 3
    assert sum(shares) == pytest.approx(0.01)


def test_wealth_is_a_fair_game_when_the_mean_is_zero():
    plan = plan_for([0.01, -0.02, 0.03])
    endings = [wealth_path(plan, gains)[-1] for gains in itertools.product([0.01, 0.02, -0.03], repeat=5)]
    assert sum(endings) / len(endings) == pytest.approx(1)


def test_wrong_confirmations_stay_within_alpha():
    plan = plan_for(draws(0.005, 0.01, 24, "race"), alpha=0.1)
    verdicts = [decide(plan, draws(0, 0.01, 120, seed)).verdict for seed in range(600)]
    assert 0 < verdicts.count("confirmed") <= 60


def test_an_obvious_gain_takes_about_a_dozen_pairs():
    for seed in range(20):
        decision = decide(plan_for(draws(0.05, 0.02, 18, f"race {seed}")), draws(0.05, 0.02, 40, seed))
        assert decision.verdict == "confirmed"
        assert 12 <= decision.pairs <= 17
        assert 0 < decision.low < decision.mean < decision.high


@pytest.mark.parametrize(
    ("race_gains", "fresh", "verdict"),
    [
        ([2e-4], [2e-4], "confirmed"),
        ([0, 0, 0.01], [0, 0, 0.01], "confirmed"),
        ([2e-4], [0.05, 0.08, -0.01], "confirmed"),
        ([math.inf], [math.inf], "confirmed"),
        ([0.01], [-math.inf], "rejected"),
        ([0.01], [0.0], "rejected"),
        ([2e-4], [5e-5], "rejected"),
        ([0.01], [0.01] * 9 + [-0.085], "rejected"),
    ],
)
def test_verdicts_within_a_night_or_at_the_limit(race_gains, fresh, verdict):
    plan = plan_for(race_gains * 18)
    decision = decide(plan, fresh * plan.max_pairs)
    assert decision.verdict == verdict
    assert decision.pairs <= plan.max_pairs
    assert all(map(math.isfinite, astuple(decision)[1:]))


def test_gains_after_the_verdict_change_nothing():
    plan = plan_for([0.01] * 18)
    decision = decide(plan, [0.01] * 30 + [-1.0] * 30)
    assert decision == decide(plan, [0.01] * decision.pairs)
    assert decide(plan, [0.01] * (decision.pairs - 1)).verdict == "undecided"


def test_a_verdict_rests_on_the_seed_count():
    assert decide(plan_for([0.01] * 18, seed_count=25), [0.01] * 50).pairs == 25


def test_a_stored_plan_gives_the_same_decision_for_ever():
    stored = """{"alpha": 0.01, "cap": 0.02, "min_effect": 0.0001, "min_pairs": 12, "pairs_per_night": 120,
        "max_pairs": 480, "stakes": [0.25, 0.5], "give_up_wealth": 0.15, "largest_stake": 0.9,
        "rule": "betting-1"}"""
    plan = TypeAdapter(Plan).validate_json(stored)
    decision = decide(plan, [0.03] * 20)
    assert (decision.verdict, decision.pairs) == ("confirmed", 13)
    assert decision.wealth == pytest.approx((1.25**13 + 1.5**13) / 2)
    assert (decision.mean, decision.capped_mean) == pytest.approx((0.03, 0.02))
    with pytest.raises(ValueError, match="betting-9"):
        replace(plan, rule="betting-9")
