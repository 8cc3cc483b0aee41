import math

import pytest


def values(problem, solver, count, ticks):
    """The verified value of each answer."""
    instance = {"n": count}
    return [problem.evaluate(instance, packing.tolist()) for packing in solver.solve(instance, ticks, 1)]


@pytest.mark.parametrize("name", ["starter", "challenger"])
@pytest.mark.parametrize(
    ("count", "ticks"), [(1, 500), (2, 500), (3, 500), (7, 0), (26, 3), (120, 40), (1001, 2)]
)
def test_every_answer_is_feasible_wherever_the_clock_stops(problem, request, count_time, name, count, ticks):
    solver = request.getfixturevalue(name)
    count_time(solver)
    found = values(problem, solver, count, ticks)
    assert found
    assert found == sorted(found)


def test_the_starter_improves_on_its_grid(problem, starter, count_time):
    count_time(starter)
    found = values(problem, starter, 26, 2000)
    assert found[-1] > 1.1 * found[0]


def test_the_challenger_finishes_a_large_layout_that_has_not_settled(problem, challenger):
    search = challenger.Search(300, math.inf, 1)
    layout = search.start().layout
    layout[:2] *= 0.8
    assert problem.evaluate({"n": 300}, search.finish(challenger.Basin(layout, 0)).tolist()) > 8.5


def test_the_challenger_finds_the_optimum_for_two_circles(problem, challenger, count_time):
    count_time(challenger)
    assert values(problem, challenger, 2, 500)[-1] == pytest.approx(2 - math.sqrt(2), abs=1e-10)


def test_the_challenger_comes_close_to_a_record_with_a_packing_fit_for_release(
    problem, challenger, count_time
):
    count_time(challenger)
    packing = list(challenger.solve({"n": 32}, 5000, 1))[-1].tolist()
    value = problem.evaluate({"n": 32}, packing)
    assert value > 0.998 * 2.939572771205
    problem.release_check({"n": 32}, packing, value)
