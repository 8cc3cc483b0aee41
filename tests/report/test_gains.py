import pytest

from nightloop.problem.manifest import Metric
from nightloop.report.gains import GainWords, measures_time
from nightloop.store.measurements import CellRecord, Draw
from tests.night.nights import RESEARCH, night
from tests.report.mornings import page_of, words_of
from tests.toy import PROBLEM, solver

FAST = GainWords(bounded=True, factor="as fast")


@pytest.mark.parametrize(
    ("figures", "words"),
    [
        ((0.96, 0.95, 0.97), "25 times as fast (95% interval 20 to 33 times)"),
        ((0.96, 0.9, 1.02), "25 times as fast (95% interval 10 times or more)"),
        ((0.96, 0.9599, 0.9601), "25 times as fast (95% interval 24.9 to 25.1 times)"),
        ((0.96, 0.96, 0.96), "25 times as fast (the same gain in every pair)"),
        ((0.5, -2, 2), "2.0 times as fast (95% interval -100.00% to +100.00%)"),
        ((0.03, 0.01, 0.05), "+3.00% (95% interval +1.00% to +5.00%)"),
    ],
)
def test_a_gain_and_its_interval(figures, words):
    assert FAST.with_interval(*figures) == words


@pytest.mark.parametrize(
    ("metric", "values", "words"),
    [
        ({"direction": "min"}, [25, 1], "25 times smaller (95% interval 10 times or more)"),
        ({"direction": "max"}, [1, 25], "25 times as large (95% interval 10 times or more)"),
        ({"direction": "min"}, [-1, -25], "+96.00% (95% interval +90.00% to +100.00%)"),
        ({"direction": "min"}, [25, -1], "+96.00% (95% interval +90.00% to +102.00%)"),
        ({"direction": "min", "scale": 25}, [25, 1], "+96.00% (95% interval +90.00% to +102.00%)"),
    ],
)
def test_a_factor_and_a_bound_are_given_only_where_they_are_true(metric, values, words):
    cells = [CellRecord(solver="s", draw=Draw(target="a", seed=0), instance="i", value=v) for v in values]
    assert GainWords.of(Metric(**metric), cells).with_interval(0.96, 0.9, 1.02) == words


@pytest.mark.parametrize("odd", [-0.9, float("inf")])
def test_a_loss_or_an_unanswered_pair_rules_out_a_factor(odd):
    assert FAST.given([0.96, odd]).gain(0.6) == "+60.00%"


def test_a_time_is_known_by_its_name():
    names = ["seconds", "wall_time", "p99_ms", "items", "bytes", "timeouts"]
    found = [measures_time(f'[benchmarks.a]\nmetric = "{name}"') for name in names]
    assert found == [True] * 3 + [False] * 3


@pytest.mark.slow
def test_every_view_gives_the_factor_and_json_the_share(inline_toy):
    toy = inline_toy(challenger=solver(0.4))
    toy.write("problems/toy/problem.py", PROBLEM.replace('instance["base"] + solution', "solution"))
    toy.configure(RESEARCH)
    done = night(toy)
    assert done.json["slots"][0]["gain"] == pytest.approx(0.96) and "25 times smaller" in done.stdout
    views = [toy.loop(*command).stdout for command in (["report"], ["show"], ["show", "c1"])]
    assert "25 times smaller" in toy.loop("problems").stdout
    assert "25 times smaller" in toy.loop("approve", "--problem", "toy").stderr
    for view in (*views, done.stderr, words_of(page_of(toy, "n-1"))):
        assert "25 times smaller" in view and "the same gain in every pair" in view
        assert "% to +96" not in view.split('\n{"')[0]
