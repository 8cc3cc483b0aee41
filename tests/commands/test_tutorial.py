import re
import shlex

import numpy as np
import pytest

from nightloop.files import read_tree
from tests.conftest import InlineToy
from tests.support import ROOT

OWN_PROBLEM, OWN_INSTANCES = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8").split("## A built-in")


@pytest.fixture
def user(tmp_path, monkeypatch, capsys):
    """Someone in an empty folder, with real workers in the process sandbox."""
    user = InlineToy.__new__(InlineToy)
    user.root, user.capsys = tmp_path, capsys
    user.configure('sandbox = "process"')
    monkeypatch.chdir(tmp_path)
    return user


def blocks(text, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL))


def follow(user, text):
    results = {}
    for line in blocks(text, "sh").splitlines():
        program, *arguments = shlex.split(line)
        finished = user.loop(*arguments)
        assert (program, finished.code) == ("loop", 0), finished.stdout + finished.stderr
        results[arguments[0]] = finished.json
    return results


@pytest.mark.slow
def test_the_tutorial_goes_from_a_new_problem_to_a_promoted_solver(user):
    results = follow(user, OWN_PROBLEM)
    assert {finding["status"] for finding in results["check"]["findings"]} == {"ok"}
    assert results["run"]["promoted"] and results["run"]["publishable"]
    assert results["verify"]["problems"][0]["champions"] == 1
    assert results["score"]["value"] == results["solve"]["value"]


@pytest.mark.slow
def test_the_tutorial_points_cvrp_at_the_users_instances(user):
    for seed in range(3):
        points = np.random.default_rng(seed).integers(100, size=(9, 2))
        coordinates = "".join(f"{node} {x} {y}\n" for node, (x, y) in enumerate(points, 1))
        demands = "".join(f"{node} {int(node > 1)}\n" for node in range(1, 10))
        header = "TYPE: CVRP\nDIMENSION: 9\nCAPACITY: 3\nEDGE_WEIGHT_TYPE: EUC_2D\n"
        sections = f"NODE_COORD_SECTION\n{coordinates}DEMAND_SECTION\n{demands}DEPOT_SECTION\n1\n-1\n"
        user.write(f"my-instances/day-{seed}.vrp", header + sections)
    user.configure("dry_run = true\n" + blocks(OWN_INSTANCES, "toml"))  # tests/engine covers whole runs
    results = follow(user, OWN_INSTANCES)
    assert "2 to develop on and 1 concealed" in results["check"]["findings"][-1]["text"]
    assert "day-" in str(results["run"])


@pytest.mark.parametrize("name", ["trip", "cvrp", "../outside", ".hidden", "two words", ""])
def test_new_never_replaces_or_hides_a_problem_and_stays_in_the_workspace(user, name):
    user.write("problems/trip/problem.py", "mine")
    before = read_tree(user.root)
    assert user.loop("new", name).code == 2
    assert read_tree(user.root) == before
