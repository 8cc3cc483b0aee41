import numpy as np
import pytest

from tests.support import benchmark_data


def ranks(problem, solver, target, ticks):
    """The verified rank of each answer."""
    instance = problem.load(target)
    for scheme in solver.solve(instance, ticks, 1):
        yield problem.evaluate(instance, {name: np.array(rows).tolist() for name, rows in scheme.items()})


@pytest.mark.parametrize("name", ["starter", "challenger"])
@pytest.mark.parametrize("target", ["1x1x1", "3x1x2", "4x2x3", "3x4x2-mod2", "2x8x8"])
def test_every_answer_is_a_scheme_and_better_than_the_last(problem, request, count_time, name, target):
    solver = request.getfixturevalue(name)
    count_time(solver)
    found = list(ranks(problem, solver, target, 10))
    assert found
    assert found == sorted(set(found), reverse=True)


@pytest.mark.parametrize("target", ["2x2x2", "2x2x2-mod2"])
def test_the_starter_finds_rank_7(problem, starter, count_time, target):
    count_time(starter)
    assert 7 in ranks(problem, starter, target, 100)


@pytest.mark.parametrize(("target", "rank"), [("2x2x2", 7), ("3x3x3", 23), ("4x4x4", 49), ("3x2x3-mod2", 15)])
def test_the_challenger_reaches_the_best_known_rank(problem, challenger, count_time, target, rank):
    count_time(challenger)
    assert rank in ranks(problem, challenger, target, 500)


def test_a_scheme_that_holds_only_modulo_2_is_not_lifted(problem, challenger):
    path = benchmark_data("matrix_multiplication/schemes/4x4x4_rank47_Z2.json")
    scheme, _ = problem.read_solution(path, problem.load("4x4x4-mod2"))
    assert challenger.lift([np.reshape(scheme[name], (47, 4, 4)) for name in "uvw"]) is None
