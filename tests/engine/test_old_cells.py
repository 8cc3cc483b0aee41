"""Reusing the champion's old cells. A file that the solvers read stands in for the machine's speed."""

import random

import pytest

from nightloop.engine.cells.old_cells import CHECKED_CELLS
from nightloop.stats.repeats import has_shifted
from nightloop.store.chain import Chain
from tests.engine.test_busy_machine import FULL, STARVED, busy, night
from tests.toy import solver

LONG_RACE = ("--development-seeds", 6)


@pytest.fixture
def toy(inline_toy):
    """Racing its `tie` takes twelve cells of the champion."""
    toy = inline_toy()
    slowness = toy.write("slowness", "0")
    toy.solver = lambda excess: solver(
        f"{excess} + float(__import__('pathlib').Path('{slowness}').read_text())"
    )
    toy.write("problems/toy/solver.py", toy.solver(10))
    toy.tie = (*LONG_RACE, "--candidate", toy.write("tie.py", toy.solver("5 + 5")))
    return toy


def reused(toy, run_id):
    return [event for event in toy.events(run_id, "raced") if event["cell"]["reused"]]


def test_a_better_solver_wins_on_a_slower_night(toy):
    night(toy, "one", *toy.tie)
    toy.write("slowness", "10")
    toy.write("problems/toy/challengers/better.py", toy.solver(5))
    assert night(toy, "two", *LONG_RACE).json["promoted"]
    (check,) = toy.events("two", "old_cells_checked")
    assert "their values differ by -" in check["mismatch"] and not reused(toy, "two")


def test_cells_that_mismatch_are_replaced_by_those_of_that_night(toy):
    night(toy, "one", *toy.tie)
    toy.write("slowness", "10")
    night(toy, "two", *toy.tie)
    night(toy, "three", *toy.tie)
    assert reused(toy, "three") and all(event["cell"]["value"] > 120 for event in reused(toy, "three"))


@pytest.mark.parametrize(("before", "said"), [(STARVED, "the old ones 45%"), (None, "do not say")])
def test_equal_values_are_not_enough_if_the_shares_of_a_core_may_differ(toy, monkeypatch, before, said):
    busy(toy, monkeypatch, lambda *_: before)
    night(toy, "one", *toy.tie)
    busy(toy, monkeypatch, lambda *_: FULL)
    night(toy, "two", *toy.tie)
    assert said in toy.events("two", "old_cells_checked")[0]["mismatch"] and not reused(toy, "two")


def test_a_loss_against_reused_cells_is_reopened_by_a_later_mismatch(toy):
    night(toy, "one", *toy.tie)
    toy.write("problems/toy/challengers/equal.py", toy.solver("4 + 6"))
    assert night(toy, "two", *LONG_RACE).statuses == ["lost"] and reused(toy, "two")
    assert night(toy, "three").statuses == ["duplicate"]
    toy.write("slowness", "10")
    night(toy, "four", *toy.tie)
    assert night(toy, "five").statuses == ["lost"]


def test_only_the_first_releases_losses_against_old_cells_are_reopened(toy):
    for run_id, excess in (("one", 20), ("two", 30)):
        toy.write(f"problems/toy/challengers/{run_id}.py", toy.solver(excess))
        night(toy, run_id)
    journal = toy.root / "memory/toy/journal.jsonl"
    entries = [line.values for line in Chain(journal).read()]
    journal.unlink()
    chain = Chain(journal)
    for entry in entries:
        for key in ("replaces_cells", "found_mismatch", "lost_to_old_cells"):
            del entry["lessons"][key]
        chain.append({key: entry[key] for key in ("id", "type", "run", "run_id", "lessons")})
    assert night(toy, "three").statuses == ["duplicate", "lost"]
    assert night(toy, "four").statuses == ["duplicate", "duplicate"]


@pytest.mark.parametrize(("shift", "least", "most"), [(0, 0, 0.13), (0.004, 0.85, 1)])
def test_the_check_sees_a_shift_of_twice_a_cells_noise(shift, least, most):
    gauss = random.Random(0).gauss
    checks = [[gauss(shift, 0.002) - gauss(0, 0.002) for _ in range(CHECKED_CELLS)] for _ in range(1000)]
    assert least <= sum(map(has_shifted, checks)) / len(checks) <= most
