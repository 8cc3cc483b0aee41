import math
from random import Random

import pytest

from nightloop.stats.racing import RaceRule, finalists, standings

RULE = RaceRule(targets=6)


def race(rule, solvers, gains=None, dropped=None):
    """Run to the end, a cell at a time. A solver maps a position to its gain."""
    gains = {name: [] for name in solvers} if gains is None else gains
    dropped = set() if dropped is None else dropped
    while True:
        judged = standings(rule, gains, dropped, closed=True)
        assert all(math.isfinite(standing.mean) for standing in judged.values())
        dropped.update(name for name, standing in judged.items() if standing.drop)
        wanting = [name for name, standing in judged.items() if standing.wanted > len(gains[name])]
        if not wanting:
            return gains, dropped
        name = min(wanting, key=lambda name: len(gains[name]))
        gains[name].append(solvers[name](len(gains[name])))


def noisy(effect, noise, seed):
    return lambda position: Random(f"{seed} {position}").gauss(effect, noise)


def test_a_new_candidate_wants_the_screen():
    standing = standings(RaceRule(targets=40), {"new": []}, set(), closed=False)["new"]
    assert (standing.stage, standing.wanted, standing.drop) == ("screen", 10, None)


@pytest.mark.parametrize("targets", [1, 2, 3, 8, 100])
@pytest.mark.parametrize("seeds", [1, 3])
def test_the_best_wins_on_every_development_seed(targets, seeds):
    rule = RaceRule(targets, seeds)
    solvers = {"bad": noisy(-0.03, 0.002, 1), "best": noisy(0.03, 0.002, 2), "fair": noisy(0.01, 0.002, 3)}
    gains, dropped = race(rule, solvers)
    assert finalists(rule, gains, dropped)[0] == "best"
    assert "bad" not in finalists(rule, gains, dropped)
    assert len(gains["best"]) >= targets * seeds


def test_a_clearly_worse_candidate_is_dropped_early():
    gains, dropped = race(RULE, {"bad": noisy(-0.05, 0.002, 1)})
    assert dropped == {"bad"}
    assert len(gains["bad"]) <= 3


@pytest.mark.parametrize("constant", [0.0, 1e-6, -math.inf])
def test_ties_trifles_and_missing_answers_make_no_finalist(constant):
    rule = RaceRule(6, min_effect=1e-4 if constant else 0)
    assert finalists(rule, *race(rule, {"same": lambda position: constant})) == []


@pytest.mark.parametrize("win", [0.02, math.inf])
def test_a_win_on_one_unscreened_target_gets_through(win):
    solvers = {"early": lambda position: 0.001, "late": lambda position: win if position % 6 == 5 else 0.0}
    assert finalists(RULE, *race(RULE, solvers))[0] == "late"


def test_the_runner_up_resumes_when_the_finalist_goes():
    solvers = {"first": noisy(0.05, 0.002, 1), "second": noisy(0.01, 0.002, 2)}
    gains, dropped = race(RULE, solvers)
    assert len(gains["second"]) < RULE.full
    assert finalists(RULE, *race(RULE, solvers, gains, dropped | {"first"})) == ["second"]


def test_near_copies_of_a_far_better_solver_cost_few_cells():
    common = noisy(0.05, 0.02, "instance")
    solvers = {
        str(n): lambda position, n=n: common(position) + noisy(0, 0.002, n)(position) for n in range(4)
    }
    gains, dropped = race(RULE, solvers)
    assert finalists(RULE, gains, dropped)
    assert sum(map(len, gains.values())) <= 2 * RULE.full


def test_an_obvious_gain_is_a_finalist_before_the_race_closes():
    gains = {"good": []}
    while standings(RULE, gains, set(), closed=False)["good"].wanted > len(gains["good"]):
        gains["good"].append(noisy(0.05, 0.02, 1)(len(gains["good"])))
    assert finalists(RULE, gains, set()) == ["good"]


def test_a_cell_between_checkpoints_changes_nobody_elses_standing():
    """The benchmark relies on this to judge at checkpoints only."""
    for seed in range(30):
        gains = {str(n): [noisy(0, 0.01, (seed, n))(p) for p in range(4 + n)] for n in range(6)}
        before = standings(RULE, gains, set(), closed=True)
        gains["0"].append(1.0)
        after = standings(RULE, gains, set(), closed=True)
        assert len(gains["0"]) not in RULE.checkpoints
        assert before | {"0": after["0"]} == after


@pytest.mark.parametrize("bad", [{"targets": 0}, {"development_seeds": 0}, {"screen_fraction": 1.5}])
def test_a_bad_rule_names_the_value(bad):
    with pytest.raises(ValueError, match=f"not {next(iter(bad.values()))}"):
        RaceRule(**{"targets": 3} | bad)
