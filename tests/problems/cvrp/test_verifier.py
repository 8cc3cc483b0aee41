import math

import pytest

from tests.problems.cvrp.samples import COST, ROUTES, SMALL, explicit, with_keys


def test_cost_is_the_sum_of_edges(cvrp, read):
    assert cvrp.evaluate(read(SMALL), ROUTES) == COST
    assert cvrp.evaluate(read(SMALL), [[], [2, 1], [], [3]]) == COST
    assert cvrp.evaluate(read(SMALL, distances="exact"), ROUTES) == pytest.approx(20 + 2 * math.sqrt(2))


def test_a_half_rounds_up(cvrp, read):
    instance = read(SMALL.replace("4 -1 1", "4 0 2.5"), distances="rounded")
    assert cvrp.evaluate(instance, ROUTES) == 20 + 2 * 3


def test_direction_counts_in_an_asymmetric_matrix(cvrp, read):
    instance = read(explicit("FULL_MATRIX", "0 1 20 3\n40 0 2 9\n4 50 0 9\n5 9 9 0"))
    assert cvrp.evaluate(instance, [[1, 2], [3]]) == 1 + 2 + 4 + 8
    assert cvrp.evaluate(instance, [[2, 1], [3]]) == 20 + 50 + 40 + 8


@pytest.mark.parametrize(
    ("solution", "reason"),
    [
        ([[1, 2, 3]], "route 1 carries 15, above the capacity of 10"),
        ([[1, 2]], "customer 3 is not visited"),
        ([], "customer 1 is not visited, nor are 2 more"),
        ([[1, 2], [3, 1]], "customer 1 is visited twice: in route 1 and in route 2"),
        ([[1, 2], [0, 3]], "route 2 holds 0"),
        ([[1, 2], [-1]], "route 2 holds -1"),
        ([[1, 2], [3, 4]], "route 2 holds 4"),
        ([[True, 2], [3]], "holds True"),
        ([[1.0, 2], [3]], "holds 1.0"),
        ([["1", 2], [3]], "holds '1'"),
        ([[[1], 2], [3]], r"holds \[1\]"),
        ([[math.nan]], "holds nan"),
        ([1, 2, 3], "route 1 is 1"),
        ({"routes": ROUTES}, "a list of routes"),
        (None, "a list of routes"),
        ([[1] * 10**6], "visited twice"),
        ([[]] * 10**6, "far too many"),
    ],
)
def test_infeasible_answers_are_refused_with_the_reason(cvrp, read, solution, reason):
    with pytest.raises(ValueError, match=reason):
        cvrp.evaluate(read(SMALL), solution)


def test_service_time_counts_towards_the_limit_but_not_the_cost(cvrp, read):
    assert (
        cvrp.evaluate(read(with_keys("DISTANCE: 24\nSERVICE_TIME: 2"), distances="rounded"), ROUTES) == COST
    )
    with pytest.raises(ValueError, match=r"route 1 takes 24 .* limit of 23.999999"):
        cvrp.evaluate(read(with_keys("DISTANCE: 23.999999\nSERVICE_TIME: 2")), ROUTES)


def test_the_fleet_is_a_limit(cvrp, read):
    instance = read(with_keys("VEHICLES : 2"))
    assert cvrp.evaluate(instance, [*ROUTES, []]) == COST
    with pytest.raises(ValueError, match="3 routes, above the VEHICLES limit of 2"):
        cvrp.evaluate(instance, [[1], [2], [3]])


def test_decimal_demands_add_up_exactly(cvrp, read):
    text = SMALL.replace("2 4\n3 6\n4 5", "2 0.1\n3 0.2\n4 0.25").replace(": 10", ": 0.3")
    assert cvrp.evaluate(read(text), ROUTES) == COST
    with pytest.raises(ValueError, match=r"carries 0.35, above the capacity of 0.30"):
        cvrp.evaluate(read(text), [[1, 3], [2]])


def test_release_needs_the_true_value(cvrp, read):
    cvrp.release_check(read(SMALL), ROUTES, COST)
    with pytest.raises(ValueError, match=r"cost 22.0, not 21"):
        cvrp.release_check(read(SMALL), ROUTES, 21)
