"""Runs with scripted providers. No model is involved."""

import json
import secrets

import pytest

from tests.toy import proposal, solver

GOOD, WORSE = proposal(solver(5)), proposal(solver(30), "Raise the excess.", "ascent")
FLAG = "It looks wrong.\nVERDICT: flag"


def test_a_paired_night_repairs_reviews_and_promotes_and_the_next_one_remembers(inline_toy):
    toy = inline_toy()
    toy.add_provider(
        "one", generation=[proposal(solver("undefined"))], repair=[GOOD], retrospective=["Go lower."]
    )
    toy.add_provider(
        "two", generation=[WORSE], postmortem=["Ascent is the wrong way."], retrospective=["Go lower."]
    )
    result = toy.run("--iters", 1, "--run-id", "first")
    assert sorted(result.statuses) == ["failed", "lost", "promoted"]
    assert toy.prompts("one", "generation") == toy.prompts("two", "generation")
    assert "NameError" in toy.prompts("one", "repair")[0]
    (review,) = toy.events("first", "reviewed")
    assert (review["provider"], review["independent"], review["verdict"]) == ("two", True, "pass")
    assert result.json["spent_usd"] == pytest.approx(0.06)

    toy.write("notes.md", "Try small numbers.")
    toy.run("--iters", 1)
    prompt = toy.prompts("one", "generation")[1]
    for remembered in (
        "Raise the excess.",
        "Ascent is the wrong way.",
        "Go lower.",
        "Try small numbers.",
        solver(5).strip(),
    ):
        assert remembered in prompt


def test_nothing_from_a_confirmation_reaches_a_prompt(inline_toy):
    toy = inline_toy()
    toy.add_provider("one", generation=[proposal(solver("1 if instance['base'] < 110 else 12.345")), WORSE])
    assert toy.run("--iters", 1, "--run-id", "first").statuses == ["rejected"]
    toy.run("--iters", 1)
    seeds = [str(event["pair"]["candidate"]["draw"]["seed"]) for event in toy.events("first", "paired")]
    sent = "".join(path.read_text() for path in (toy.root / "prompts").rglob("*") if path.is_file())
    assert seeds and not [leak for leak in ("hidden-", "128.3", "fresh pairs", *seeds) if leak in sent]


@pytest.mark.slow
def test_gains_compound_within_a_night_and_confirmation_is_against_the_frozen_champion(inline_toy):
    toy = inline_toy()
    toy.add_provider("one", generation=[proposal(solver(excess)) for excess in (8, 6, 4, 2)])
    toy.run("--iters", 4, "--run-id", "night")
    champion = toy.events("night", "frozen")[0]["champion"]
    assert champion not in toy.events("night", "proposed")[-1]["parents"]
    assert {event["pair"]["champion"]["solver"] for event in toy.events("night", "paired")} == {champion}
    assert (toy.root / "best/toy/solver.py").read_text() == solver(2)


def edit(search, replace):
    return f"IDEA: Mend it.\n<<<<<<< SEARCH\n{search}\n=======\n{replace}\n>>>>>>> REPLACE\n"


@pytest.mark.parametrize(
    ("slip", "repair", "shown"),
    [
        (edit("not there", "x = 1"), GOOD, ["edit_not_found", "IDEA: Mend it."]),
        (proposal(solver(5) + "x = = 1\n"), edit("x = = 1", "x = 1"), ["syntax", "x = = 1"]),
    ],
)
def test_an_unusable_reply_is_repaired(inline_toy, slip, repair, shown):
    toy = inline_toy()
    toy.add_provider("one", generation=[slip], repair=[repair])
    assert toy.run("--iters", 1).statuses == ["invalid", "promoted"]
    (prompt,) = toy.prompts("one", "repair")
    assert [words for words in shown if words not in prompt] == []


def test_an_unusable_reply_goes_back_at_most_three_times(inline_toy):
    toy = inline_toy()
    toy.add_provider("one", generation=[edit("not there", "x")], repair=[edit("nor this", "x")])
    assert toy.run("--iters", 1).statuses == ["invalid"] * 4


def test_a_smoke_failure_goes_back_at_most_three_times(inline_toy):
    toy = inline_toy()
    broken = [proposal(solver(f"undefined_{number}")) for number in range(9)]
    toy.add_provider("one", generation=broken[:1], repair=broken[1:])
    assert toy.run("--iters", 1).statuses == ["failed"] * 4


@pytest.mark.parametrize("review", [FLAG, "VERDICT: unsure", "No verdict here.", "exit 77"])
def test_a_review_that_does_not_pass_blocks_and_the_next_finalist_steps_up(inline_toy, review):
    toy = inline_toy(challenger=solver(8))
    toy.add_provider("one", generation=[GOOD], revision=[proposal(solver(4))])
    toy.add_provider("two", generation=[WORSE], review=[review])
    result = toy.run("--iters", 1)
    assert result.statuses[0] == "promoted"
    revised = review != "exit 77"
    assert result.statuses.count("blocked") == 1 + revised
    assert len(toy.prompts("one", "revision")) == revised


def test_a_revision_can_pass_and_one_family_is_recorded_as_not_independent(inline_toy):
    toy = inline_toy()
    toy.add_provider("one", generation=[GOOD], revision=[proposal(solver(6))], review=[FLAG, "VERDICT: pass"])
    result = toy.run("--iters", 1)
    assert result.statuses == ["blocked", "promoted"]
    assert "It looks wrong." in toy.prompts("one", "revision")[0]
    assert "not independent" in result.stdout


@pytest.mark.slow
def test_tuning_a_models_code_does_not_excuse_it_from_review(inline_toy):
    toy = inline_toy()
    tunable = proposal("EXCESS = 8.0  # tune: 0..9\n" + solver("EXCESS"))
    toy.add_provider("one", generation=[tunable, WORSE], review=[FLAG], revision=["No."])
    result = toy.run("--iters", 6, "--tuner")
    tuned = [one["status"] for one in result.json["candidates"] if one["provider"] == "tuner"]
    assert "blocked" in tuned and not result.json["confirmed"]


def test_unusable_replies_end_proposing_and_exit_1_and_the_rest_is_still_raced(inline_toy):
    toy = inline_toy(challenger=solver(5))
    toy.add_provider("one", generation=["I cannot help.", "exit 65"])
    result = toy.run("--iters", 9)
    assert (result.code, result.json["status"], result.json["stop_reason"]) == (
        1,
        "no_work",
        "generation_failures",
    )
    assert result.statuses == ["promoted", "invalid", "invalid"]
    assert result.json["spent_usd"] == pytest.approx(0.02)


def test_a_failed_login_is_resumable_once_it_is_put_right(inline_toy):
    toy = inline_toy()
    toy.add_provider("one", generation=["exit 77", GOOD])
    first = toy.run("--iters", 1, "--run-id", "night")
    assert (first.code, first.json["status"]) == (1, "provider_unavailable")
    assert "--run-id night" in first.stdout
    assert toy.run("--run-id", "night").statuses == ["promoted"]


def test_a_failed_login_falls_back_to_another_family(inline_toy):
    toy = inline_toy()
    toy.add_provider("one", generation=["exit 77"])
    toy.add_provider("two", generation=[WORSE, proposal(solver(31))])
    result = toy.run("--iters", 2, "--provider", "one")
    assert (result.code, [one["provider"] for one in result.json["candidates"]]) == (0, ["two", "two"])
    assert len(toy.prompts("one", "generation")) == 1


def test_the_budget_holds_and_keeps_enough_for_the_review(inline_toy):
    toy = inline_toy()
    toy.add_provider("one", generation=[proposal(solver(9 - number)) for number in range(9)])
    toy.add_provider("two", generation=[proposal(solver(20 + number)) for number in range(9)])
    result = toy.run("--budget", 0.05, "--run-id", "night").json
    assert (result["status"], result["stop_reason"], result["promoted"]) == ("completed", "budget", True)
    assert result["spent_usd"] == pytest.approx(0.05)
    assert len(toy.events("night", "call_started")) == 5


@pytest.mark.slow
def test_a_budget_file_is_shared_between_runs(inline_toy):
    toy = inline_toy()
    toy.add_provider("one", generation=[proposal(solver(20 + number)) for number in range(20)])
    shared = ("--budget", 0.08, "--ledger", toy.root / "week.jsonl", "--iters", 3, "--postmortem-limit", 0)
    spent = [toy.run(*shared).json["spent_usd"] for _ in range(3)]
    assert spent == pytest.approx([0.04, 0.04, 0])


def test_an_unknown_price_is_charged_at_the_reservation(inline_toy):
    toy = inline_toy()
    toy.add_provider("one", price=None, generation=["Nothing."])
    assert toy.run("--iters", 1, "--call-budget", 0.25).json["spent_usd"] == 0.25
    assert toy.run("--iters", 1).json["spent_usd"] > 0


def test_a_call_budget_too_small_for_a_reply_is_caught_before_the_first_call(inline_toy):
    toy = inline_toy()
    toy.add_provider("one", price="{ output = 50 }")
    result = toy.run("--call-budget", 0.1)
    assert result.code == 2 and "too small for one full reply" in result.stderr
    assert not (toy.root / "prompts").exists()


def test_a_dry_run_shows_the_prompt_and_the_worst_case_and_does_nothing(inline_toy):
    toy = inline_toy()
    toy.add_provider("one")
    before = sorted(toy.root.rglob("*"))
    result = toy.run("--dry-run", "--budget", 3)
    assert solver(10).strip() in result.stdout
    assert (result.json["worst_case_usd"], result.json["calls"][0]["worst_case_usd"]) == pytest.approx(
        (2.84, 0.01)
    )
    assert sorted(toy.root.rglob("*")) == before


@pytest.mark.parametrize("note", ["Look at hidden-one.", "See {root}/problems.", "The key is {key}."])
def test_the_guard_refuses_to_send(inline_toy, monkeypatch, note):
    toy, key = inline_toy(), secrets.token_hex(12)
    monkeypatch.setenv("TOY_KEY", key)
    toy.add_provider("one", generation=[GOOD])
    toy.configure('api_key_env = "TOY_KEY"')
    toy.write("notes.md", note.format(root=toy.root, key=key))
    result = toy.run()
    assert (result.code, result.json["stop_reason"]) == (1, "prompt_refused")
    assert not (toy.root / "prompts").exists()


def test_a_notices_url_is_never_sent_to_a_model(inline_toy, monkeypatch):
    toy, url = inline_toy(), f"json://me:{secrets.token_hex(12)}@127.0.0.1"
    monkeypatch.setenv("NOTICES", f"{url} json://127.0.0.1/other")
    toy.add_provider("one", generation=[GOOD])
    toy.configure('[night]\nnotify_urls_env = "NOTICES"')
    toy.write("notes.md", f"We are told at {url} each morning.")
    assert toy.run().json["stop_reason"] == "prompt_refused"


def test_a_key_that_a_provider_echoes_is_stored_nowhere(inline_toy, monkeypatch):
    toy, key = inline_toy(), secrets.token_hex(12)
    monkeypatch.setenv("TOY_KEY", key)
    toy.add_provider("one", generation=[proposal(solver(5), f"Use {key}.")], review=[f"{key}\nVERDICT: pass"])
    toy.configure('api_key_env = "TOY_KEY"')
    complaint = json.dumps(["sh", "-c", 'echo "bad key $TOY_KEY" >&2; exit 77'])
    toy.configure(f'[providers.two]\nkind = "command"\nfamily = "one-too"\ncommand = {complaint}')
    result = toy.run("--iters", 1)
    assert "bad key" in result.stderr
    stored = [path for name in ("best", "runs", "memory", "prompts") for path in (toy.root / name).rglob("*")]
    assert not [path for path in stored if path.is_file() and key.encode() in path.read_bytes()]
    assert key not in result.stdout + result.stderr


def test_keys_in_the_environment_call_no_model(inline_toy, monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY"):
        monkeypatch.setenv(name, "dummy")
    toy = inline_toy(challenger=solver(5))
    assert toy.run("--run-id", "night").code == 0
    assert toy.events("night", "call_started") == []


def test_a_mission_reaches_the_prompt_and_bounds_the_run(inline_toy):
    toy = inline_toy()
    toy.add_provider("one", generation=[GOOD])
    mission = toy.write("mission.toml", 'hypothesis = "Less is more."\nmin_effect = 0.2\nbudget = 1\n')
    refused = toy.run("--mission", mission, "--budget", 2)
    assert refused.code == 2 and "contradicts the mission" in refused.stderr
    assert not toy.run("--mission", mission, "--iters", 1).json["confirmed"]
    assert "Less is more." in toy.prompts("one", "generation")[0]


def test_quiet_speaks_up_about_a_dead_login_and_a_finalist_that_nobody_reviewed(inline_toy):
    toy = inline_toy()
    toy.add_provider("one", generation=[GOOD])
    toy.add_provider("two", generation=[WORSE], review=["exit 77"])
    result = toy.run("--iters", 1, "--quiet")
    login, review = result.json["attention"]
    assert result.code == 0 and login in result.stdout and review in result.stdout
    assert login.startswith("two could not log in") and "got no review" in review


def test_quiet_is_silent_about_a_login_that_was_put_right(inline_toy):
    toy = inline_toy()
    toy.add_provider("one", generation=["exit 77", GOOD])
    toy.run("--iters", 1, "--run-id", "night")
    result = toy.run("--run-id", "night", "--quiet")
    assert (result.code, result.stdout, result.stderr) == (0, "", "")
