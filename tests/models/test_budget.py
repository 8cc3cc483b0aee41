import pytest

from nightloop.models.budget import Budget
from nightloop.store.budget import SharedBudget


@pytest.fixture(params=["alone", "shared"])
def budget(request, tmp_path):
    return Budget("run", 10, SharedBudget(tmp_path / "budget") if request.param == "shared" else None)


def test_a_reservation_holds_money_until_it_is_settled(budget):
    assert budget.reserve(0, 6)
    assert not budget.reserve(1, 6)
    budget.settle(0, 1)
    budget.settle(0, 1)
    assert budget.left() == 9
    assert budget.reserve(1, 6)


def test_what_must_be_kept_is_not_spent(budget):
    assert not budget.reserve(0, 6, keep=5)
    assert budget.reserve(0, 6, keep=4)
    assert budget.reserve(0, 7), "reserving again replaces the earlier reservation"
    assert budget.left() == 3


def test_owners_of_one_file_see_each_others_spending(tmp_path):
    run, study = (Budget(owner, 10, SharedBudget(tmp_path / "budget")) for owner in ("run", "study"))
    assert run.reserve(0, 7)
    assert not study.reserve(0, 4)
    assert study.left() == 3
