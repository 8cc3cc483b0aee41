import math

import pytest

from nightloop.stats.gain import cap_for, finite, gain


@pytest.mark.parametrize(
    ("direction", "champion", "candidate", "expected"),
    [
        ("min", 100, 90, 0.1),
        ("min", 90, 100, -0.1),
        ("max", 90, 100, 0.1),
        ("min", -90, -100, 0.1),
        ("max", 0, 5, 1),
        ("max", 0, 0, 0),
    ],
)
def test_gain_is_a_share_of_the_larger_magnitude(direction, champion, candidate, expected):
    assert gain(direction, champion, candidate) == pytest.approx(expected)


def test_a_scale_replaces_the_magnitude():
    assert gain("min", 3, 1, scale=50) == pytest.approx(0.04)


def test_a_difference_within_the_resolution_is_a_tie():
    assert gain("min", 1000, 999.9995, resolution=1e-6) == 0
    assert gain("min", 1000, 999.99, resolution=1e-6) > 0


def test_bad_numbers_are_refused():
    with pytest.raises(ValueError, match="nan"):
        gain("min", 1, math.nan)
    with pytest.raises(ValueError, match="-2"):
        gain("min", 1, 2, scale=-2)
    with pytest.raises(ValueError, match="NaN"):
        finite([0.1, math.nan])


def test_the_cap_holds_a_rare_loss():
    assert cap_for([0.001] * 99 + [-0.05]) >= 0.05


@pytest.mark.parametrize("gains", [[], [0.0, 0.0], [math.inf], [0.01] * 5])
def test_the_cap_is_usable_without_any_spread(gains):
    assert 0 < cap_for(gains) < math.inf
