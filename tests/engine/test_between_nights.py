"""What one run leaves must be safe for the next, whatever has changed in between."""

from dataclasses import replace
from pathlib import Path

import pytest

from nightloop.config.loop_toml import OwnInstances
from nightloop.problem.targets import _split
from nightloop.store.workspace import Workspace
from tests.toy import proposal, solver


def interrupt(toy, monkeypatch, signal, when):
    """Write the signal file once `when` holds, for one run."""
    submit = toy.pool.submit

    def watching(cells, host_class=None):
        if when():
            toy.write(f".nightloop/{signal}", "now")
            monkeypatch.setattr(toy.pool, "submit", submit)
        return submit(cells, host_class)

    monkeypatch.setattr(toy.pool, "submit", watching)


def leave_undecided(toy, monkeypatch, *arguments):
    interrupt(toy, monkeypatch, "stop", lambda: toy.events("first", "paired"))
    assert "undecided" in toy.run("--iters", 0, "--run-id", "first", *arguments).statuses


def test_foreign_code_is_not_carried_on_without_isolation(inline_toy, monkeypatch):
    toy = inline_toy()
    leave_undecided(toy, monkeypatch, "--candidate", toy.write("mine.py", solver(5)))
    toy.write("loop.toml", 'sandbox = "process"\n')
    assert toy.run("--iters", 0).json["cells"] == 0
    assert toy.run("--iters", 0, "--allow-unisolated").json["promoted"]


def test_an_undecided_candidate_is_raced_again_once_the_image_has_changed(inline_toy, monkeypatch):
    toy = inline_toy(challenger=solver(5))
    leave_undecided(toy, monkeypatch)
    toy.pool.environment = replace(toy.pool.environment, image="upgraded")
    assert toy.run("--iters", 0).statuses == ["promoted"]


def test_a_stricter_run_does_not_carry_on_a_laxer_confirmation(inline_toy, monkeypatch):
    toy = inline_toy(challenger=solver(5))
    leave_undecided(toy, monkeypatch)
    assert not toy.run("--iters", 0, "--min-effect", 0.5).json["confirmed"]


@pytest.mark.parametrize("stricter", [("--alpha", 0.01), ("--alpha", 0.1, "--lifetime-alpha", 0.05)])
def test_a_confirmation_is_not_carried_on_at_more_alpha_than_tonight_allows(
    inline_toy, monkeypatch, stricter
):
    toy, lax = inline_toy(challenger=solver(5)), ("--alpha", 0.1, "--lifetime-alpha", 0.5)
    leave_undecided(toy, monkeypatch, *lax)
    toy.run("--iters", 0, "--run-id", "strict", "--lifetime-alpha", 0.5, *stricter)
    assert not toy.events("strict", "confirmation_opened")
    assert toy.run("--iters", 0, *lax).json["promoted"]


def test_a_finalist_that_got_no_review_is_entered_on_the_next_night(inline_toy):
    toy = inline_toy()
    toy.add_provider("one", generation=[proposal(solver(5)), proposal(solver(40))])
    toy.add_provider("two", generation=[proposal(solver(30))], review=["exit 77", "VERDICT: pass"])
    assert "blocked" in toy.run("--iters", 1).statuses
    first = toy.run("--iters", 1).json["candidates"][0]
    assert (first["provider"], first["status"]) == ("one", "promoted")


def test_a_target_that_becomes_concealed_leaves_the_memory(inline_toy):
    toy = inline_toy()
    toy.add_provider("one", generation=[proposal(solver(20), "Slower on hidden-one."), proposal(solver(21))])
    manifest = (toy.folder / "problem.toml").read_text()
    toy.write(
        "problems/toy/problem.toml", manifest.replace('"hidden-one", ', "").replace('"b"', '"hidden-one"')
    )
    toy.run("--iters", 1)
    toy.write("problems/toy/problem.toml", manifest)
    assert toy.run("--iters", 1).code == 0
    assert "Slower on" in toy.prompts("one", "generation")[1]


def test_adding_instance_files_conceals_none_that_was_open():
    names, seen = [f"day-{number}" for number in range(60)], set()
    for count in range(3, 60):
        split = _split(OwnInstances(instances=Path("mine")), names[:count])
        assert split.concealed and split.development and not seen & set(split.concealed)
        seen |= set(split.development)


def test_money_is_kept_for_a_dearer_reviewer(inline_toy):
    toy = inline_toy()
    toy.add_provider("cheap", price="{ call = 0.1 }", generation=[proposal(solver(9 - n)) for n in range(9)])
    toy.add_provider("dear", price="{ call = 0.4 }")
    assert toy.run("--provider", "cheap", "--budget", 0.8).json["promoted"]


def test_a_post_mortem_fits_its_default_budget_at_a_large_models_prices(inline_toy):
    toy = inline_toy()
    toy.add_provider("one", price="{ input = 10, output = 50 }", generation=[proposal(solver(20))])
    toy.run("--iters", 1)
    assert len(toy.prompts("one", "postmortem")) == 1


def test_a_resume_keeps_its_budget_against_loop_toml_and_its_mission(inline_toy):
    toy = inline_toy(challenger=solver(5))
    toy.configure("budget = 5")
    toy.write(".nightloop/paused", "")
    mission = toy.write("mission.toml", 'hypothesis = "Less."\nbudget = 1\n')
    toy.run("--run-id", "night", "--budget", 0.25, "--mission", mission)
    assert toy.run("--run-id", "night", "--budget", 2).code == 2
    toy.run("--run-id", "night")
    assert toy.events("night", "resumed")[0]["limits"]["budget"] == 0.25


def test_a_resumed_run_whose_champion_was_replaced_spends_nothing_more(inline_toy, monkeypatch):
    toy = inline_toy(challenger=solver(5))
    interrupt(toy, monkeypatch, "paused", lambda: toy.events("slow", "raced"))
    cells = toy.run("--iters", 0, "--run-id", "slow").json["cells"]
    (toy.root / ".nightloop/paused").unlink()
    successor = toy.run("--iters", 0).json["champion_hash"]
    resumed = toy.run("--run-id", "slow")
    assert (resumed.json["stop_reason"], resumed.json["cells"]) == ("champion_changed", cells)
    assert resumed.json["champion_hash"] == successor
    assert "is still" not in resumed.stdout and f"is now {successor[:8]}" in resumed.stdout


def test_only_a_concluded_run_promises_that_the_next_carries_on(inline_toy, monkeypatch):
    toy = inline_toy(challenger=solver(5))
    interrupt(toy, monkeypatch, "paused", lambda: toy.events("first", "paired"))
    paused = toy.run("--iters", 0, "--run-id", "first").stdout
    assert "is undecided" in paused and "The next run" not in paused
    (toy.root / ".nightloop/paused").unlink()
    interrupt(toy, monkeypatch, "stop", lambda: True)
    assert "The next run carries on" in toy.run("--run-id", "first").stdout


@pytest.mark.parametrize(
    ("hook", "command"),
    [("generate(seed)", ("run",)), ("write_solution(instance, solution, value)", ("solve", "a"))],
)
def test_a_broken_hook_is_named_before_a_night_is_spent(inline_toy, hook, command):
    toy = inline_toy(challenger=solver(5))
    source = toy.folder / "problem.py"
    source.write_text(f"{source.read_text()}\ndef {hook}:\n    raise ValueError('oops')\n")
    result = toy.loop(*command, "--problem", "toy")
    assert result.code == 1 and "oops" in result.stdout
    assert not (toy.root / "runs").exists()


def test_an_enormous_value_fails_its_cell_and_not_the_host(inline_toy):
    assert inline_toy(challenger=solver("1e308"), manifest="scale = 1").run("--iters", 0).statuses == [
        "failed"
    ]


def test_a_division_is_not_taken_for_a_local_path():
    assert Workspace(Path("/size")).portable("total/size/2 in /size/x") == "total/size/2 in ./x"


def test_a_gain_below_one_nights_minimum_effect_leads_until_a_run_accepts_it(inline_toy):
    toy = inline_toy(challenger=solver(5))
    strict = ("--iters", 0, "--min-effect", 0.5)
    assert "less than --min-effect" in toy.run(*strict).json["candidates"][0]["reason"]
    again = toy.run(*strict).json
    assert again["leader"]["hash"] == again["candidates"][0]["hash"] and again["confirmation"] is None
    assert toy.run("--iters", 0).statuses == ["promoted"]


def test_a_runs_first_prompt_has_the_champions_profile(inline_toy):
    toy = inline_toy()
    toy.add_provider("model", generation=[proposal(solver(5)), proposal(solver(3))])
    assert toy.run("--iters", 1).json["promoted"]
    toy.run("--iters", 1)
    assert ["seconds to best" in prompt for prompt in toy.prompts("model", "generation")] == [True, True]
