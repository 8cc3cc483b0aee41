"""The solvers on everything that the reader accepts. Their clock is a counter, so speed plays no part."""

import itertools
import math
from types import SimpleNamespace

import numba
import numpy as np
import pytest

from nightloop.problem.code import import_from_folder
from tests.problems.cvrp.samples import SMALL
from tests.support import ROOT

FOLDER = ROOT / "problems" / "cvrp"


@pytest.fixture(scope="module")
def solvers(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(numba.config, "CACHE_DIR", str(tmp_path_factory.mktemp("numba")))
        sisr = import_from_folder(FOLDER / "challengers", "sisr")
    sisr.warm_up()
    return {"start": import_from_folder(FOLDER, "solver"), "sisr": sisr}


@pytest.fixture
def values(cvrp, solvers, monkeypatch):
    """The verified value of each answer, in a run of one counted second."""

    def values(name, instance, seed=1):
        clock = itertools.count(step={"start": 1e-5, "sisr": 0.02, "discovered": 0.001}[name])
        monkeypatch.setattr(solvers[name], "time", SimpleNamespace(monotonic=clock.__next__))
        found = [cvrp.evaluate(instance, answer) for answer in solvers[name].solve(instance, 1.0, seed)]
        assert next(clock) < 1, "the solver ran past its time"
        return found

    return values


def variant(cvrp, kind, customers):
    rng = np.random.default_rng(5)
    instance = cvrp.build(cvrp.Recipe(customers, "central", "random", "1-100", 3.5), rng)
    points, shape = instance["coordinates"], (customers + 1, customers + 1)
    matrix = rng.uniform(1, 100, shape) * (1 - np.eye(customers + 1))  # neither symmetric nor a metric
    changes = {
        "plain": {},
        "exact": {"rounded": False, "coordinates": points / 1e4 - 3},
        "far apart": {"coordinates": (points - 500) * 2e5},
        "one spot": {"coordinates": points * 0},
        "no demands": {"demands": instance["demands"] * 0},
        "huge demands": {"demands": instance["demands"] * 10**10, "capacity": instance["capacity"] * 10**10},
        "length limit": {"rounded": False, "max_length": 1500.0, "service_time": 80.5},
        "asymmetric": {"coordinates": None, "matrix": matrix.round()},
        "asymmetric with a limit": {"matrix": matrix, "max_length": (matrix[0] + matrix[:, 0]).max()},
        "small fleet": {
            "matrix": matrix * np.outer(*[np.r_[0.01, np.ones(customers)]] * 2),  # favours many routes
            "max_routes": math.ceil(customers / 3.5) + 1,
        },
    }
    return instance | changes[kind]


def optimum(cvrp, instance):
    """By trying every order of the customers with every way to cut it into routes."""
    customers = range(1, len(instance["demands"]))
    best = math.inf
    for order in itertools.permutations(customers):
        for count in range(len(order)):
            for cuts in itertools.combinations(range(1, len(order)), count):
                routes = [list(order[a:b]) for a, b in itertools.pairwise([0, *cuts, len(order)])]
                try:
                    best = min(best, cvrp.evaluate(instance, routes))
                except ValueError:
                    continue
    return best


KINDS = [
    "plain",
    "exact",
    "far apart",
    "one spot",
    "no demands",
    "huge demands",
    "length limit",
    "asymmetric",
    "asymmetric with a limit",
    "small fleet",
]


@pytest.mark.parametrize("kind", KINDS)
def test_answers_are_feasible_and_the_challenger_is_no_worse(cvrp, values, kind):
    instance = variant(cvrp, kind, 30)
    start, sisr = values("start", instance), values("sisr", instance)
    assert sisr[-1] == min(sisr) <= start[-1] * (1 + 1e-9)
    assert start[-1] == min(start)


@pytest.mark.parametrize("kind", KINDS)
def test_the_challenger_finds_the_optimum_of_five_customers(cvrp, values, kind):
    instance = variant(cvrp, kind, 5)
    assert values("sisr", instance)[-1] == pytest.approx(optimum(cvrp, instance))


@pytest.mark.parametrize("name", ["start", "sisr"])
def test_a_single_customer(read, values, name):
    text = SMALL.replace(": 4", ": 2").replace("3 6 8\n4 -1 1\n", "").replace("3 6\n4 5\n", "")
    assert values(name, read(text))[-1] == 10


def test_the_challenger_clearly_beats_the_start_on_a_target(cvrp, values):
    instance = cvrp.load("random-120")
    start = values("start", instance)
    assert values("sisr", instance)[-1] < 0.98 * start[-1] < 0.5 * start[0]


@pytest.mark.slow
def test_the_challenger_beats_the_start_on_one_long_route(cvrp, solvers, values):
    instance = cvrp.load("random-120") | {"capacity": 10**6}
    assert solvers["sisr"].LONG_ROUTE < 110
    assert values("sisr", instance)[-1] < values("start", instance)[-1]


@pytest.mark.parametrize("kind", ["plain", "length limit"])
def test_computed_distances_equal_the_matrix(cvrp, solvers, values, monkeypatch, kind):
    instance = variant(cvrp, kind, 30)
    with_matrix = values("sisr", instance)
    monkeypatch.setattr(solvers["sisr"], "MATRIX_LIMIT", 0)
    assert values("sisr", instance) == with_matrix


def test_given_time_several_chains_run_and_one_is_left(cvrp, solvers, values, monkeypatch):
    sisr, turns = solvers["sisr"], []
    take_turn = sisr.take_turn
    monkeypatch.setattr(sisr, "CHAIN_SECONDS", 0.002)
    monkeypatch.setattr(
        sisr, "take_turn", lambda s, alive, *rest: (turns.append(alive), take_turn(s, alive, *rest))
    )
    found = values("sisr", cvrp.load("random-120"))
    assert found == sorted(found, reverse=True)
    assert (turns[0], turns[-1]) == (4, 1)


@pytest.mark.slow
def test_the_discovered_solver_takes_every_kind_of_instance(cvrp, solvers, values, tmp_path, monkeypatch):
    """This is one test, so that only one process compiles the solver."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setitem(solvers, "discovered", import_from_folder(FOLDER / "challengers", "discovered"))
    for kind in KINDS:
        instance = variant(cvrp, kind, 30)
        assert values("discovered", instance)[-1] <= values("start", instance)[-1] * (1 + 1e-9), kind
        instance = variant(cvrp, kind, 5)
        assert values("discovered", instance)[-1] == pytest.approx(optimum(cvrp, instance)), kind
    one_route = cvrp.load("random-120") | {"capacity": 10**6}
    assert values("discovered", one_route)[-1] < values("start", one_route)[-1]
    assert values("discovered", variant(cvrp, "plain", 1))
