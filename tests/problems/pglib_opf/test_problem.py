import csv
import hashlib
import subprocess
import sys
import tomllib

import numpy as np
import pytest

from tests.support import ROOT, benchmark_data

FOLDER = ROOT / "problems" / "pglib_opf"
CONFIG = tomllib.loads((FOLDER / "problem.toml").read_text(encoding="utf-8"))


def rows(name):
    with (FOLDER / name).open(encoding="utf-8") as table:
        return {row["target"]: row for row in csv.DictReader(table)}


@pytest.fixture(scope="module")
def solution(read, sample, solve):
    return solve(read(sample))


@pytest.mark.parametrize("target", rows("instances.csv"))
def test_the_challenger_reaches_the_published_value_to_its_five_digits(problem, solve, target):
    pinned = rows("instances.csv")[target]
    path = benchmark_data(f"pglib_opf/{pinned['file']}")
    assert hashlib.sha256(path.read_bytes()).hexdigest() == pinned["sha256"]
    instance = problem.read_instance(path)
    solution = solve(instance)
    value = problem.evaluate(instance, solution)
    assert f"{value:.4e}" == rows("records.csv")[target]["value"]
    assert value == pytest.approx(float(f"{value:.4e}"), rel=CONFIG["resolution"])
    problem.release_check(instance, solution, value)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"extra": []}, "exactly the keys"),
        ({"vm": 1.0}, "vm must be a list of 3 numbers, not float"),
        ({"va": [0] * 1_000_000}, "va has 1000000 values, not 3"),
        ({"pg": [True, 1]}, "pg holds True"),
        ({"pg": ["1", 1]}, "pg holds '1'"),
        ({"qg": [float("nan"), 1]}, "qg holds nan"),
        ({"qg": [10**400, 1]}, "qg holds 1000"),
    ],
)
def test_malformed_solutions_are_refused(problem, instance, solution, change, message):
    with pytest.raises(ValueError, match=message):
        problem.evaluate(instance, solution | change)


@pytest.mark.parametrize(
    ("key", "tighter", "message"),
    [
        ("vmax", -1, "voltage at bus 1 "),
        ("vmin", 1, "voltage at bus 1 "),
        ("pmax", -1, "the active power of generator 1"),
        ("pmin", 1, "the active power of generator 1"),
        ("qmax", -1, "reactive power of generator 1"),
        ("qmin", 1, "reactive power of generator 1"),
        ("angle_max", -1, "angle across branch 1"),
        ("angle_min", 1, "angle across branch 1"),
        ("reference_angle", 1, "angle at reference bus 1"),
        ("pd", -1, "the active power balance at bus 1"),
        ("qd", 1, "reactive power balance at bus 1"),
    ],
)
def test_every_limit_holds_to_1e_8(problem, instance, solution, key, tighter, message):
    reached = {
        name + side: solution[part][0]
        for name, part in [("v", "vm"), ("p", "pg"), ("q", "qg")]
        for side in ("min", "max")
    }
    reached |= dict.fromkeys(["angle_min", "angle_max"], solution["va"][0] - solution["va"][1])
    instance[key][0] = reached.get(key, 0) + tighter * 0.8e-8
    problem.evaluate(instance, solution)
    instance[key][0] += tighter * 0.4e-8
    with pytest.raises(ValueError, match=message):
        problem.evaluate(instance, solution)


@pytest.mark.parametrize("end", ["from", "to"])
def test_the_thermal_limit_holds_at_both_ends(problem, instance, solution, end):
    if end == "to":
        instance["from_bus"][0], instance["to_bus"][0] = 1, 0
    voltage = np.array(solution["vm"]) * np.exp(1j * np.array(solution["va"]))
    current = (voltage[0] - voltage[1]) / (0.01 + 0.1j) + 0.01j * voltage[0]
    instance["rate"][0] = abs(voltage[0] * current) - 0.8e-8
    problem.evaluate(instance, solution)
    instance["rate"][0] -= 0.4e-8
    with pytest.raises(ValueError, match=f"flow at the {end} end of branch 1"):
        problem.evaluate(instance, solution)


def test_using_up_the_tolerance_gains_less_than_the_resolution(problem, solve):
    instance = problem.load("grid20-1")
    widened = {key: instance[key] + 9e-9 for key in ("vmax", "pmax", "qmax", "rate", "angle_max")}
    widened |= {key: instance[key] - 9e-9 for key in ("vmin", "pmin", "qmin", "pd", "qd", "angle_min")}
    honest, greedy = (problem.evaluate(instance, solve(each)) for each in (instance, instance | widened))
    assert 0 < (honest - greedy) / honest < CONFIG["resolution"] / 10


def test_the_cost_is_in_dollars_an_hour_and_release_needs_it(problem, instance, solution):
    first, second = 100 * np.array(solution["pg"])
    value = problem.evaluate(instance, solution)
    assert value == pytest.approx(0.01 * first**2 + 10 * first + 5 + 30 * second + 7)
    problem.release_check(instance, solution, value)
    with pytest.raises(ValueError, match="not the claimed"):
        problem.release_check(instance, solution, value - 1e-3)


@pytest.mark.parametrize("target", ["grid5-1", "grid20-1", "grid45-7919"])
def test_the_challenger_beats_the_starting_solver_on_generated_networks(problem, solve, target):
    instance = problem.load(target)
    np.testing.assert_equal(instance, problem.load(target))
    assert problem.evaluate(instance, solve(instance)) < problem.evaluate(instance, solve(instance, "solver"))


def test_concealed_targets_are_other_networks_and_not_in_the_brief():
    brief = (FOLDER / "brief.md").read_text(encoding="utf-8")
    for lists in (CONFIG["targets"], CONFIG["public"]):
        shown, concealed = (
            {name.split("__")[0] for name in lists[key]} for key in ("development", "confirmation")
        )
        assert not shown & concealed
        assert not [name for name in concealed if name in brief]


def test_records_come_from_the_ac_column(problem):
    table = (
        "| **Case Name** | **Nodes** | **DC (\\$/h)** | **AC (\\$/h)** |\n| --- | --- | --- | --- |\n"
        "| pglib_opf_a__sad | 5 | inf. | 2.6109e+04 |\n| pglib_opf_b | 9 | 1.0000e+00 | -- |\n"
    )
    assert problem.parse_records(table) == {"pglib_opf_a__sad": 26109}
    with pytest.raises(ValueError, match="no table"):
        problem.parse_records("404: Not Found")


def test_the_problem_needs_only_numpy():
    code = "import sys; sys.modules.update(casadi=None, scipy=None, nightloop=None)\n"
    code += "from problems.pglib_opf import problem as p; p.evaluate(p.generate(2**63 - 1), None)"
    result = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert "ValueError: a solution is an object" in result.stderr
