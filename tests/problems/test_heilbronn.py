import itertools
import math

import numpy as np
import pytest
from scipy.spatial import ConvexHull

from nightloop.problem.code import import_from_folder
from tests.support import ROOT

problem = import_from_folder(ROOT / "problems/heilbronn")
CORNERS = [[0, 0], [1, 0], [0, 1]]


def value(region, points):
    return problem.evaluate(problem.load(f"{region}-{len(points)}"), points)


def test_known_values():
    assert value("triangle", CORNERS) == 1
    assert value("triangle", [*CORNERS, [0.25, 0.25]]) == 0.25
    assert value("triangle", [*CORNERS, [0.5, 0.5]]) == 0
    assert value("convex", [[-7, -7], [9, 9], [-7, 9], [9, -7]]) == 0.5


@pytest.mark.parametrize("seed", range(10))
def test_the_value_agrees_with_numpy_and_qhull(seed):
    points = np.random.default_rng(seed).dirichlet([1, 1, 1], 4 + seed)[:, :2]
    least = min(abs(np.linalg.det([b - a, c - a])) / 2 for a, b, c in itertools.combinations(points, 3))
    assert value("triangle", points.tolist()) == pytest.approx(2 * least, rel=1e-9)
    assert value("convex", points.tolist()) == pytest.approx(least / ConvexHull(points).volume, rel=1e-9)


@pytest.mark.parametrize("size", [5e-324, 1e-170, 1e308])
def test_the_size_of_a_convex_region_does_not_matter(size):
    assert value("convex", [[0, 0], [size, 0], [0, size], [size, size]]) == 0.5


@pytest.mark.parametrize(
    ("point", "cause"),
    [
        ([-5e-324, 0.5], "outside the triangle"),
        ([0.5, math.nextafter(0.5, 1)], r"x \+ y is 1 \+ 1.11e-16"),
        ([1.0, 1e-30], r"x \+ y is 1 \+ 1e-30"),  # floating-point addition gives exactly 1
        ([1e308, 1e308], "outside the triangle"),
        ([math.nan, 0], "not a finite number"),
        ([True, 0], "not a finite number"),
        (["0.1", 0], "not a finite number"),
        ([0.1], "two numbers"),
    ],
)
def test_a_bad_point_is_named(point, cause):
    with pytest.raises(ValueError, match=f"point 4.*{cause}"):
        value("triangle", [*CORNERS, point])


def test_the_count_and_the_hull_are_checked():
    with pytest.raises(ValueError, match="expected 4 points, found 3"):
        problem.evaluate(problem.load("convex-4"), CORNERS)
    for points in ([[0, 0], [1, 1], [2, 2]], [[1, 1]] * 3):
        with pytest.raises(ValueError, match="one line"):
            value("convex", points)


@pytest.mark.parametrize("target", ["triangle-2", "convex-501", "square-5", "11", "triangle-011"])
def test_an_unknown_target_says_what_is_allowed(target):
    with pytest.raises(ValueError, match="triangle-N or convex-N"):
        problem.load(target)
