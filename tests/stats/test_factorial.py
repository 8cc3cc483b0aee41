"""A design is small and balanced, and every effect can be recovered from it."""

import random
from collections import Counter

import pytest

from nightloop.stats.factorial import balanced, effects, one_at_a_time

SHAPES = [[2], [6], [2, 2], [2, 2, 2], [3, 2], [3, 3, 3], [6, 6], [6, 2, 2, 2, 2, 2], [5, 4, 3, 2], [2] * 10]


@pytest.mark.parametrize("levels", SHAPES, ids=str)
@pytest.mark.parametrize("plan", [balanced, one_at_a_time])
def test_effects_that_add_up_are_recovered_exactly(plan, levels):
    chance, design = random.Random(1), plan(levels)
    truth = {
        (factor, level): chance.random() for factor, count in enumerate(levels) for level in range(1, count)
    }
    results = [7 + sum(truth.get(change, 0) for change in enumerate(row)) for row in design]
    assert effects(design, results) == pytest.approx(truth)
    assert not any(design[0]) and len(design) <= len(truth) + max(levels)
    if plan is balanced:
        counts = [Counter(column).values() for column in zip(*design, strict=True)]
        assert all(max(each) - min(each) <= 1 for each in counts)
