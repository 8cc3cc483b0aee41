"""What the first release stored about a built-in problem outlives changes to that problem's files."""

import json
import shutil

import pytest

from nightloop.problem.finding import BUILT_IN
from tests.problem.bundled_pool import BundledPool
from tests.support import ROOT

FIXTURES = ROOT / "tests/fixtures/format-1-built-in"
NAME = "pglib_opf"
OLD_START, OLD_CHALLENGER = "ff0b3bd0d3c5", "7350dee3b278"


@pytest.fixture
def toy_pool():
    return BundledPool()


@pytest.fixture(params=["installed", "clone"])
def stored(request, inline_toy):
    """Opens a copy of a fixture. In a clone, the built-in problem is in the workspace's own folder."""

    def open_copy(name):
        workspace = inline_toy()
        shutil.rmtree(workspace.root)
        shutil.copytree(FIXTURES / name, workspace.root)
        if request.param == "clone":
            clone_problem(workspace)
        return workspace

    return open_copy


def clone_problem(workspace):
    return shutil.copytree(BUILT_IN / NAME, workspace.root / "problems" / NAME, dirs_exist_ok=True)


def edit(workspace, path):
    with (clone_problem(workspace) / path).open("a", encoding="utf-8") as file:
        file.write("MINE = 1\n")


def run(workspace, run_id, *flags):
    return workspace.loop("run", "--problem", NAME, "--run-id", run_id, *flags)


def events(workspace, run_id, kind):
    lines = (workspace.root / "runs" / run_id / NAME / "ledger.jsonl").read_bytes().splitlines()
    return [event for event in map(json.loads, lines) if event["type"] == kind]


def first_champion(workspace, run_id="second"):
    result = run(workspace, run_id, "--eval-only")
    assert result.code == 0, result.stderr
    return events(workspace, run_id, "frozen")[0]["champion"]


def assert_verifies_in_full(workspace):
    (found,) = workspace.loop("verify").json["problems"]
    assert (found["faults"], found["not_rechecked"], found["champions"]) == ([], [], 1)
    assert found["champion_hash"].startswith(OLD_CHALLENGER)


@pytest.mark.slow
def test_a_killed_run_resumes_on_the_problem_as_it_was(stored):
    workspace = stored("killed")
    assert run(workspace, "first", "--dry-run").code == 0
    result = run(workspace, "first")
    assert (result.code, result.json["promoted"]) == (0, True)
    assert {cell.solver.hash[:12] for cell in workspace.pool.cells} == {OLD_START, OLD_CHALLENGER}
    pairs = [event["pair"]["index"] for event in events(workspace, "first", "paired")]
    assert pairs == list(range(len(pairs)))
    assert_verifies_in_full(workspace)


@pytest.mark.slow
def test_an_open_confirmation_is_carried_on_from_its_next_pair(stored):
    workspace = stored("open-confirmation")
    (opened,), done = events(workspace, "first", "confirmation_opened"), events(workspace, "first", "paired")
    shutil.rmtree(workspace.root / "runs")
    assert run(workspace, "second").json["promoted"]
    assert events(workspace, "second", "confirmation_opened")[0]["secret"] == opened["secret"]
    assert events(workspace, "second", "paired")[0]["pair"]["index"] == len(done) == 4
    assert_verifies_in_full(workspace)


def test_a_champion_verifies_in_full_and_is_still_one_of_the_problems_own_solvers(stored):
    workspace = stored("champion")
    assert_verifies_in_full(workspace)
    solved = workspace.loop("solve", "--problem", NAME, workspace.root / "cases/ring100.m")
    assert solved.json["solver_hash"].startswith(OLD_CHALLENGER)  # without --allow-unisolated


def test_a_new_run_beside_an_unfinished_one_has_the_same_champion(stored):
    workspace = stored("killed")
    shutil.rmtree(workspace.root / "memory")  # as if the run had been killed before its confirmation
    assert first_champion(workspace).startswith(OLD_START)


@pytest.mark.slow
def test_a_workspace_that_measured_nothing_starts_from_the_present_solver(stored):
    workspace = stored("killed")
    for folder in ("runs", "memory", "best"):
        shutil.rmtree(workspace.root / folder)
    workspace_start = workspace.loop("run", "--problem", NAME, "--dry-run").json["champion_hash"]
    assert not workspace_start.startswith(OLD_START)
    assert first_champion(workspace) == first_champion(workspace, "third") == workspace_start


@pytest.mark.parametrize("path", ["solver.py", "verifier.py", "brief.md"])
def test_a_problem_that_the_user_changed_is_refused_by_name(stored, path):
    workspace = stored("killed")
    edit(workspace, path)
    result = run(workspace, "first")
    assert result.code == 2 and f"the problem's file {path} has changed" in result.stderr


def test_a_starting_solver_that_the_user_changed_is_the_champion(stored):
    workspace = stored("open-confirmation")
    edit(workspace, "solver.py")
    first_champion(workspace)
    assert all("MINE" in cell.solver.source for cell in workspace.pool.cells) and workspace.pool.cells


def test_a_verifier_that_the_user_changed_is_not_taken_for_the_released_one(stored):
    workspace = stored("champion")
    edit(workspace, "verifier.py")
    (found,) = workspace.loop("verify").json["problems"]
    assert found["not_rechecked"] and not found["solutions"]


def test_a_damaged_copy_of_the_problem_is_named(stored):
    workspace = stored("killed")
    digest = events(workspace, "first", "frozen")[0]["problem_files"]["verifier.py"]
    workspace.write(f"runs/first/{NAME}/blobs/{digest}", "raise SystemExit")
    result = run(workspace, "first")
    assert result.json["status"] == "check_failed" and digest in result.json["detail"]
