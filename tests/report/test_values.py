"""A problem may negate one target's objective inside a run. A person sees it as that target counts it."""

import pytest

from nightloop.report.dashboard.problems import problem_view
from nightloop.store.workspace import Workspace
from tests.report.mornings import page_of, section
from tests.toy import PROBLEM, solver

MAXIMISING_A = """
def evaluate(instance, solution):
    return solution + (-500 if instance["base"] == 107 else instance["base"])


def display_value(instance, value):
    return -value if instance["base"] == 107 else value


def draw(axes, instance, solution):
    pass
"""


@pytest.fixture
def toy(inline_toy):
    toy = inline_toy(challenger=solver(5))
    toy.write("problems/toy/problem.py", PROBLEM + MAXIMISING_A)
    toy.write("problems/toy/records.csv", "target,value\na,-494\n")
    return toy


def test_the_terminal_and_the_page_show_values_as_the_instance_counts_them(toy):
    for shown in (toy.run("--run-id", "first", "--eval-only"), toy.loop("show")):
        rows = [line.split() for line in shown.stdout.splitlines()]
        assert ["a", "3", "490", "494", "0.810%"] in rows and ["b", "3", "111", "-", "-"] in rows
    page = page_of(toy)
    assert "a 3 0 490 494 0.81% b 3 0 111" in section(page, "targets")
    assert "a (higher is better)" in section(page, "convergence") and " 490 " in section(page, "convergence")
    assert "a, with the value 490" in section(page, "solution")


def test_so_do_the_morning_the_dashboard_and_a_record_claim(toy):
    toy.run("--iters", 0)
    assert "toy: beats the record of a at 495." in toy.loop("report").json["changed"]
    best = problem_view(Workspace(toy.root), "toy", []).best[0]
    assert (best.target, best.value, best.record) == ("a", 495, 494) and best.gap < 0
    assert "a: 495 beats the record 494 " in toy.loop("approve", "--problem", "toy").stderr


def test_a_run_whose_problem_is_gone_still_shows_its_stored_values(toy):
    toy.run("--eval-only")
    toy.folder.rename(toy.root / "elsewhere")
    toy.root = toy.root.rename(toy.root.with_name("moved"))
    assert "-490" in toy.loop("show").stdout.splitlines()[6]
