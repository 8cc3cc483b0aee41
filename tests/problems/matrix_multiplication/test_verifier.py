import itertools

import numpy as np
import pytest
from matplotlib.figure import Figure

from tests.support import benchmark_data


@pytest.fixture
def schoolbook():
    """The 24 products for 2x3x4, as plain JSON values."""
    scheme = {"u": [], "v": [], "w": []}
    for i, j, k in itertools.product(range(2), range(3), range(4)):
        for name, index, width in ("u", 3 * i + j, 6), ("v", 4 * j + k, 12), ("w", 2 * k + i, 8):
            scheme[name].append([int(column == index) for column in range(width)])
    return scheme


@pytest.mark.parametrize(
    ("name", "target", "rank"),
    [
        ("2x2x2_rank7_Z", "2x2x2", 7),
        ("3x3x3_rank23_Z", "3x3x3", 23),
        ("3x3x3_rank23_Z", "3x3x3-mod2", 23),
        ("4x4x4_rank49_Z", "4x4x4", 49),
        ("4x4x4_rank47_Z2", "4x4x4-mod2", 47),
    ],
)
def test_published_schemes_score_their_rank(problem, name, target, rank):
    instance = problem.load(target)
    scheme, stated = problem.read_solution(
        benchmark_data(f"matrix_multiplication/schemes/{name}.json"), instance
    )
    assert problem.evaluate(instance, scheme) == stated == rank
    problem.release_check(instance, scheme, rank)


def test_rank_47_is_refused_over_the_integers(problem):
    instance = problem.load("4x4x4")
    scheme, _ = problem.read_solution(
        benchmark_data("matrix_multiplication/schemes/4x4x4_rank47_Z2.json"), instance
    )
    with pytest.raises(ValueError, match=r"only modulo 2: 465 of 4096 equations fail .* 4x4x4-mod2"):
        problem.evaluate(instance, scheme)


def test_a_wrong_sign_matters_only_over_the_integers(problem, schoolbook):
    schoolbook["u"][0][0] = -1
    assert problem.evaluate(problem.load("2x3x4-mod2"), schoolbook) == 24
    with pytest.raises(ValueError, match="only modulo 2"):
        problem.evaluate(problem.load("2x3x4"), schoolbook)


@pytest.mark.parametrize("target", ["2x3x4", "2x3x4-mod2"])
def test_every_changed_coefficient_is_noticed(problem, schoolbook, target):
    for row in schoolbook["u"] + schoolbook["v"] + schoolbook["w"]:
        for column in range(len(row)):
            row[column] += 1
            with pytest.raises(ValueError, match="equations fail"):
                problem.evaluate(problem.load(target), schoolbook)
            row[column] -= 1


def test_a_missing_product_is_named(problem, schoolbook):
    with pytest.raises(ValueError, match=r"a23\*b34 in entry \(2, 4\) of the result is off by -1"):
        problem.evaluate(problem.load("2x3x4"), {name: rows[:-1] for name, rows in schoolbook.items()})


def test_the_other_convention_for_w_is_recognised(problem, schoolbook):
    schoolbook["w"] = np.reshape(schoolbook["w"], (24, 4, 2)).transpose(0, 2, 1).reshape(24, 8).tolist()
    with pytest.raises(ValueError, match="must follow the transpose of C"):
        problem.evaluate(problem.load("2x3x4"), schoolbook)


@pytest.mark.parametrize(
    ("u", "reason"),
    [
        (None, "list of rows"),
        ([], "0 rows"),
        ([[1]] * 1_000_000, "1000000 rows"),
        ([[1], [0]], "have 2, 1 and 1"),
        ([1], "list of 1 integers"),
        ([[1] * 1_000_000], "list of 1 integers"),
        *(([[value]], "beyond") for value in (2**64 + 1, -(10**10_000), float("inf"))),
        *(([[value]], "not an integer") for value in (0.5, float("nan"), True, "1", None, [1])),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_malformed_rows_are_refused(problem, u, reason):
    with pytest.raises(ValueError, match=reason):
        problem.evaluate(problem.load("1x1x1"), {"u": u, "v": [[1]], "w": [[1.0]]})


@pytest.mark.parametrize("solution", [None, 7, [], "uvw", {}, {"u": [[1]], "v": [[1]], "x": [[1]]}])
def test_other_shapes_are_refused(problem, solution):
    with pytest.raises(ValueError, match="exactly the keys"):
        problem.evaluate(problem.load("1x1x1"), solution)


def test_release_needs_the_rank_and_no_idle_product(problem, schoolbook):
    instance = problem.load("2x3x4")
    problem.release_check(instance, schoolbook, 24)
    with pytest.raises(ValueError, match="24 products, not 23"):
        problem.release_check(instance, schoolbook, 23)
    padded = {name: [*rows, [0] * len(rows[0])] for name, rows in schoolbook.items()}
    with pytest.raises(ValueError, match="product 25 is zero"):
        problem.release_check(instance, padded, 25)


def test_the_ring_is_stated(problem):
    assert problem.describe(problem.load("3x3x3")) == "3x3x3 over the integers"
    assert problem.describe(problem.load("4x4x4-mod2")) == "4x4x4 modulo 2"


@pytest.mark.parametrize("target", ["", "3", "3x3", "0x3x3", "9x2x2", "3x3x3-mod3"])
def test_unknown_targets_are_refused(problem, target):
    with pytest.raises(ValueError, match="a size such as"):
        problem.load(target)


def test_the_picture_has_a_column_for_each_product(problem, schoolbook):
    axes = Figure().subplots()
    problem.draw(axes, problem.load("2x3x4"), schoolbook)
    assert axes.images[0].get_array().shape == (6 + 12 + 8, 24)
