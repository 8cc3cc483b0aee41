"""The starting solvers of the record hunts. Their clock is a counter, so speed plays no part."""

import itertools
from types import SimpleNamespace

import pytest
from matplotlib.figure import Figure

from nightloop.problem.code import import_from_folder
from tests.support import ROOT


@pytest.mark.parametrize(
    ("name", "target", "sign"),
    [
        ("heilbronn", "triangle-6", 1),
        ("heilbronn", "convex-6", 1),
        ("erdos_overlap", "any", -1),
        ("autocorrelation", "first", -1),
    ],
)
def test_every_answer_is_feasible_and_the_last_is_better_and_can_be_published(name, target, sign):
    problem, solver = (import_from_folder(ROOT / "problems" / name, each) for each in ("problem", "solver"))
    solver.time = SimpleNamespace(monotonic=itertools.count().__next__)
    instance = problem.load(target)
    answers = [answer.tolist() for answer in solver.solve(instance, 200, 1)]
    values = [problem.evaluate(instance, answer) for answer in answers]
    assert sign * values[-1] > sign * values[0]

    problem.release_check(instance, answers[-1], values[-1])
    with pytest.raises(ValueError, match=f"not {values[0]}"):
        problem.release_check(instance, answers[-1], values[0])
    axes = Figure().subplots()
    problem.draw(axes, instance, answers[-1])
    assert axes.has_data()
