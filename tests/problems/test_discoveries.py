"""The solvers that a model found, and the evidence that ships with them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import nightloop
from nightloop.problem.code import import_from_folder
from tests.support import ROOT
from tests.toy import finish, start_loop

EXAMPLE = ROOT / "examples" / "discovery"
FOUND = EXAMPLE / "found"
PROBLEMS = ["autocorrelation", "circle_packing", "cvrp", "erdos_overlap", "heilbronn"]


def stored_value(problem, target):
    return json.loads((FOUND / "best" / problem / "solutions" / f"{target}.json").read_bytes())["value"]


def test_every_value_in_the_evidence_is_rechecked():
    result = nightloop.verify(workspace=FOUND)
    assert result.ok, result.faults
    assert [each.problem for each in result.problems] == PROBLEMS
    assert all(each.champions and each.solutions and not each.not_rechecked for each in result.problems)


@pytest.mark.parametrize("problem", PROBLEMS)
def test_the_bundled_solver_is_the_champion_that_the_evidence_names(problem):
    bundled = ROOT / "problems" / problem / "challengers" / "discovered.py"
    assert bundled.read_bytes() == (FOUND / "best" / problem / "solver.py").read_bytes()


def test_the_stored_solutions_reach_what_the_manual_claims():
    assert stored_value("heilbronn", "triangle-11") > 0.03652988988
    assert stored_value("heilbronn", "convex-13") > 0.0309368891
    assert stored_value("erdos_overlap", "any") < 0.380923
    assert stored_value("autocorrelation", "first") < 1.505294


@pytest.mark.parametrize("target", ["159", "347", "386", "529", "685"])
def test_a_stored_packing_is_feasible_and_beats_the_table(target):
    folder = ROOT / "problems" / "circle_packing"
    problem = import_from_folder(folder)
    stored = json.loads((FOUND / "best/circle_packing/solutions" / f"{target}.json").read_bytes())
    rows = (line.split(",") for line in (folder / "records.csv").read_text(encoding="utf-8").splitlines())
    record = next(float(row[1]) for row in rows if row[0] == target)
    assert problem.evaluate(problem.load(target), stored["solution"]) > record


@pytest.mark.slow
@pytest.mark.parametrize(
    ("problem", "target"),
    [("autocorrelation", "first"), ("erdos_overlap", "any"), ("heilbronn", "triangle-7")],
)
def test_a_fresh_workspace_solves_with_the_discovered_solver(problem, target, tmp_path):
    arguments = ("solve", "--problem", problem, target, "--time", 2, "--sandbox", "process")
    result = finish(start_loop(tmp_path, *arguments))
    assert result.code == 0, result.stderr
    assert "the bundled discovered.py" in result.stderr


@pytest.mark.slow
@pytest.mark.exhaustive
def test_the_recorded_campaign_is_replayed_to_a_promotion(tmp_path):
    environment = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}",
        "HOME": str(tmp_path / "home"),
        "NIGHTLOOP_CACHE": os.environ.get("NIGHTLOOP_CACHE") or str(Path.home() / ".cache" / "nightloop"),
    }
    command = [EXAMPLE / "run", tmp_path / "played"]
    ended = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8", check=False)
    assert ended.returncode == 0, ended.stderr
    assert "The replies are recorded" in ended.stderr
    assert "New champion: c1" in ended.stdout and "cvrp: ok" in ended.stdout
