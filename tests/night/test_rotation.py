import pytest

from nightloop.night.record import last_night
from nightloop.night.rotation import provider_for_turn
from nightloop.night.telling.comparison import compare_providers
from nightloop.store.workspace import Workspace
from tests.night.nights import night, slot
from tests.toy import proposal, solver

ROTATING = slot(rotate=["good", "poor", "paired"], iters=1, postmortem_limit=0)


def rivals(toy, good=None):
    toy.add_provider("good", generation=good or [proposal(solver(excess)) for excess in (5, 1)])
    toy.add_provider("poor", generation=[proposal(solver(excess)) for excess in (20, 21, 22)])
    return Workspace(toy.root)


def test_each_round_has_every_arm_and_each_arm_takes_every_place():
    assert "".join(provider_for_turn("ABC", turn) for turn in range(12)) == "ABCBCACABABC"
    assert "".join(provider_for_turn("AB", turn) for turn in range(4)) == "ABBA"


@pytest.mark.slow
def test_arms_are_compared_by_confirmed_gain_per_dollar_even_after_pruning(inline_toy):
    toy = inline_toy()
    workspace = rivals(toy)
    toy.configure(ROTATING)
    assert last_night(workspace) is None
    assert "No night has rotated" in compare_providers(workspace).lines()[0]
    slots = [night(toy, name=f"n{number}").json["slots"][0] for number in range(3)]
    assert [each["provider"] for each in slots] == ["good", "poor", "paired"]
    assert toy.loop("prune", "--older-than", "0").json["removed"] == ["n1-1/toy"]
    comparison = compare_providers(workspace)
    rates = {each.provider: each.gain_per_dollar for each in comparison.providers}
    assert rates == pytest.approx({s["provider"]: (s["gain"] or 0) / s["spent_usd"] for s in slots})
    assert rates["good"] > 0 == rates["poor"]
    assert {each["provider"] for each in toy.loop("report", "--providers").json["arms"]} == set(rates)
    assert "Too few to rank" in "\n".join(comparison.lines())
    assert last_night(workspace).id == "n2"


@pytest.mark.slow
def test_an_override_is_left_out_and_costs_no_arm_its_turn(inline_toy):
    toy = inline_toy()
    workspace = rivals(toy)
    toy.configure(ROTATING)
    assert night(toy, "--provider", "poor").json["slots"][0]["provider"] == "poor"
    toy.configure("routing_override = true")
    assert night(toy, name="next").json["slots"][0]["provider"] == "good"
    comparison = compare_providers(workspace)
    assert (comparison.providers, comparison.left_out) == ([], {"override": 2})
    assert "Left out: 2 nights (override: 2)." in comparison.lines()


def test_a_night_with_a_fallback_is_left_out(inline_toy, monkeypatch):
    monkeypatch.setattr("nightloop.models.routing.BACK_OFF_SECONDS", ())
    monkeypatch.setattr("nightloop.models.routing.RETRY_SECONDS", (86_400,))  # It is beyond the deadline.
    toy = inline_toy()
    workspace = rivals(toy, good=["exit 1"])
    toy.configure(ROTATING)
    night(toy)
    assert toy.prompts("poor", "generation")
    assert compare_providers(workspace).left_out == {"fallback": 1}


@pytest.mark.slow
def test_a_bundled_winner_is_credited_to_no_arm(inline_toy):
    toy = inline_toy(challenger=solver(0))
    workspace = rivals(toy)
    toy.configure(ROTATING)
    assert night(toy).json["slots"][0]["promoted"]
    comparison = compare_providers(workspace)
    assert (comparison.providers[0].gain, comparison.uncredited) == (0, 1)
