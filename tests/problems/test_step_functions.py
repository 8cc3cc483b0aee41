"""The two problems whose solution is a list of heights, against the formulas in plain fractions."""

import math
from fractions import Fraction

import numpy as np
import pytest

from nightloop.problem.code import import_from_folder
from tests.support import ROOT

erdos = import_from_folder(ROOT / "problems/erdos_overlap")
autocorrelation = import_from_folder(ROOT / "problems/autocorrelation")


def overlap(heights):
    return erdos.evaluate(erdos.load("any"), heights)


def ratio(heights):
    return autocorrelation.evaluate(autocorrelation.load("first"), heights)


def as_fractions(heights):
    return np.array([Fraction(height) for height in heights])


@pytest.mark.parametrize("seed", range(10))
def test_the_overlap_is_the_exact_value_rounded_once(seed):
    rng = np.random.default_rng(seed)
    half = rng.random(1 + 3 * seed)
    heights = rng.permutation([*half, *(1 - half), 0.5, 0, 1]).tolist()
    exact = as_fractions(heights)
    assert overlap(heights) == float(2 * np.correlate(exact, 1 - exact, "full").max() / len(heights))


@pytest.mark.parametrize("seed", range(10))
def test_the_ratio_is_the_exact_value_rounded_once(seed):
    rng = np.random.default_rng(seed)
    heights = [0, *(rng.random(1 + 3 * seed) ** (1 + 10 * seed)).tolist(), 0]
    exact = as_fractions(heights)
    assert ratio(heights) == float(2 * len(heights) * np.convolve(exact, exact).max() / exact.sum() ** 2)


def test_known_values():
    assert (overlap([0.5] * 7), overlap([1, 0]), overlap([0, 1, 1, 0])) == (0.5, 1, 0.5)
    assert ratio([3] * 5) == 2


@pytest.mark.parametrize("size", [5e-324, 1e-162, 1e308])
def test_underflow_and_overflow_gain_nothing(size):
    assert ratio([size] * 40) == 2


@pytest.mark.parametrize("heights", [[0.5, math.nextafter(0.5, 0)], [1.0, 1e-300], [0.3, 0.7], [0, 0]])
def test_the_sum_has_no_tolerance(heights):
    with pytest.raises(ValueError, match="must sum to exactly 1,"):
        overlap(heights)


@pytest.mark.parametrize("value", [overlap, ratio])
@pytest.mark.parametrize("height", [-5e-324, math.nan, math.inf, True, "0.5", None, [0.5]])
def test_a_bad_height_is_named(value, height):
    with pytest.raises(ValueError, match="height 2 is"):
        value([0.5, height])


@pytest.mark.parametrize("value", [overlap, ratio])
@pytest.mark.parametrize(
    "solution", [[], {}, 0.5, [0.5] * 100_001], ids=["empty", "object", "number", "long"]
)
def test_a_solution_is_a_list_of_a_legal_length(value, solution):
    with pytest.raises(ValueError, match="heights"):
        value(solution)


def test_a_function_that_is_zero_is_refused():
    with pytest.raises(ValueError, match="every height is 0"):
        ratio([0, 0.0])
