"""Every bundled solver prints its counters. The clock is a counter too, so speed plays no part."""

import itertools
import json
import shutil
from types import SimpleNamespace

import pytest

from nightloop.problem.code import import_from_folder
from tests.support import ROOT

slow = pytest.mark.slow  # numba has to compile these
SOLVERS = [
    ("circle_packing", "solver", "5", "starts"),
    pytest.param("circle_packing", "challengers/basin_hopping", "5", "starts", marks=slow),
    ("cvrp", "solver", "random-120", "neighbours_tried"),
    pytest.param("cvrp", "challengers/sisr", "random-120", "iterations", marks=slow),
    pytest.param("matrix_multiplication", "solver", "2x2x2", "walks", marks=slow),
    pytest.param("matrix_multiplication", "challengers/flip_graph", "2x2x2", "flips", marks=slow),
    pytest.param("miplib_heur", "solver", "transport-1", "lp_iterations", marks=slow),
    pytest.param("miplib_heur", "baseline", "transport-1", "incumbents", marks=slow),
    pytest.param("miplib_heur", "challengers/adaptive_lns", "transport-1", "dives", marks=slow),
    ("pglib_opf", "solver", "grid5-1", "iterations"),
    ("pglib_opf", "challengers/interior_point", "grid5-1", "iterations"),
]


def last_counters(folder, instance, capsys):
    solver = import_from_folder(folder, "solver")
    getattr(solver, "warm_up", lambda: None)()
    assert capsys.readouterr().out == ""
    tick = 1e-5 if hasattr(solver, "savings") else 0.01  # the savings method reads the clock at every join
    solver.time = SimpleNamespace(monotonic=itertools.count(step=tick).__next__)
    assert list(solver.solve(instance, 3, 1))
    counters = json.loads(capsys.readouterr().out.splitlines()[-1])
    assert all(type(count) is int and count >= 0 for count in counters.values())
    return counters


@pytest.mark.parametrize(("problem", "solver", "target", "work"), SOLVERS)
def test_a_bundled_solver_counts_its_work(problem, solver, target, work, tmp_path, capsys):
    folder = ROOT / "problems" / problem
    shutil.copy(folder / f"{solver}.py", tmp_path / "solver.py")
    assert last_counters(tmp_path, import_from_folder(folder).load(target), capsys)[work] > 0


def test_the_templates_solver_counts_its_work(tmp_path, capsys):
    for name in ("problem.py", "solver.py"):
        shutil.copy(ROOT / f"src/nightloop/problem/template/{name}.txt", tmp_path / name)
    assert last_counters(tmp_path, import_from_folder(tmp_path).generate(1), capsys)["iterations"] > 0
