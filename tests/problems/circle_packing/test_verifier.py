import csv
import itertools
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure

from tests.support import benchmark_data

QUARTERS = [[x, y, 0.25] for x in (0.25, 0.75) for y in (0.25, 0.75)]


def test_published_packings_get_their_reference_verdicts(problem):
    table = benchmark_data("circle_packing/feasibility.csv")
    rows = list(csv.DictReader(table.read_text(encoding="utf-8").splitlines()))
    assert len(rows) == 7
    for row in rows:
        instance = problem.load(row["n"])
        solution, _ = problem.read_solution(table.parent / row["file"], instance)
        if row["strictly_feasible_as_decimals"] == "true":
            assert problem.evaluate(instance, solution) == float(row["sum_radii"])
            problem.release_check(instance, solution, float(row["sum_radii"]))
        else:
            with pytest.raises(ValueError, match=r"overlap|crosses the edge"):
                problem.evaluate(instance, solution)


def test_touching_is_allowed(problem):
    assert problem.evaluate({"n": 4}, QUARTERS) == 1


def test_digits_beyond_a_double_count(problem):
    moved = [[0.25, "0.25" + "0" * 37 + "1", 0.25], *QUARTERS[1:]]
    with pytest.raises(ValueError, match="circles 1 and 2 overlap by 1e-40"):
        problem.evaluate({"n": 4}, moved)
    with pytest.raises(ValueError, match="circle 1 crosses the edge of the square by 1e-40"):
        problem.evaluate({"n": 1}, [[0.5, 0.5, "0.5" + "0" * 38 + "1"]])


@pytest.mark.parametrize(
    ("solution", "reason"),
    [
        (None, "not NoneType"),
        ({"x": 1}, "not dict"),
        ([], "expected 1 circles, found 0"),
        ([[0.5, 0.5, 0.1]] * 1_000_000, "found 1000000"),
        ([[0.5] * 1_000_000], "three numbers"),
        (["0.5"], "three numbers"),
        ([[0.5, 0.5, 0]], "not positive"),
        ([[0.5, 0.5, -0.1]], "not positive"),
        ([[0.5, 0.5, 10**10_000]], "more than 400 digits"),
        ([[0.5, 0.5, "0." + "1" * 10_000]], "10,002 characters"),
        ([[0.5, 0.5, 1e308]], "crosses the edge"),
        *(
            ([[value, 0.5, 0.1]], "not a finite decimal")
            for value in (float("nan"), float("inf"), "NaN", "1e-999999999", "1/2", "0_5", True, None, [0.5])
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_malformed_packings_are_refused(problem, solution, reason):
    with pytest.raises(ValueError, match=reason):
        problem.evaluate({"n": 1}, solution)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.randoms(use_true_random=True))
def test_the_sweep_agrees_with_comparing_all_pairs(problem, rng):
    """Circles on a coarse grid, where ties and touching are common, are offered one by one."""
    packed = []
    for _ in range(30):
        x, y, r = rng.randint(5, 20), rng.randint(5, 20), rng.randint(1, 5)
        solution = [[str(Decimal(value) / 25) for value in circle] for circle in [*packed, (x, y, r)]]
        rng.shuffle(solution)
        if all((x - a) ** 2 + (y - b) ** 2 >= (r + c) ** 2 for a, b, c in packed):
            packed.append((x, y, r))
            assert problem.evaluate({"n": len(solution)}, solution) == sum(c for *_, c in packed) / 25
        else:
            with pytest.raises(ValueError, match="overlap"):
                problem.evaluate({"n": len(solution)}, solution)


def test_the_largest_packing_is_checked_even_in_one_column(problem):
    column = [["0.5", f"{2 * index + 1}e-5", "1e-5"] for index in range(10_000)]
    assert problem.evaluate(problem.load("10000"), column) == 0.1


def test_release_needs_the_value_and_feasibility_as_doubles(problem):
    problem.release_check({"n": 4}, QUARTERS, 1.0)
    with pytest.raises(ValueError, match=r"sum to 1\.0, not 1\.1"):
        problem.release_check({"n": 4}, QUARTERS, 1.1)
    tenths = [[x, y, 0.1] for x, y in itertools.product([0.1, 0.3, 0.5, 0.7, 0.9], repeat=2)]
    assert problem.evaluate({"n": 25}, tenths) == 2.5
    with pytest.raises(ValueError, match="read as doubles"):
        problem.release_check({"n": 25}, tenths, 2.5)


@pytest.mark.parametrize("target", ["", "0", "-3", "2.5", "026", "10001", "n26", "9" * 5000])
def test_unknown_targets_are_refused(problem, target):
    with pytest.raises(ValueError, match="from 1 to 10000"):
        problem.load(target)


def test_the_picture_has_every_circle(problem):
    axes = Figure().subplots()
    problem.draw(axes, {"n": 4}, QUARTERS)
    assert len(axes.collections[0].get_paths()) == 4
