"""A study of an existing problem: its steps, its endings, its money and its resumes."""

import os
import signal

import pytest

from nightloop.report.terminal.progress import Silent
from nightloop.store.workspace import Workspace
from nightloop.study.conduct import conduct
from tests.study.scripts import NEW, PROSE, TRIED, direction, endings, prose, recompute
from tests.toy import PROBLEM, finish, proposal, solver, wait_until


@pytest.mark.slow
def test_hypotheses_share_alpha_and_all_reach_the_paper(toy_study, monkeypatch):
    study = toy_study(
        directions=[direction("Descend") + direction("Climb") + direction("Crash")],
        generation=[proposal(solver(5)), proposal(solver(30)), proposal(solver("1 / 0"))],
        repair=["No idea."],
    )
    finished = study.run("--alpha", 0.03)
    assert (finished.code, endings(finished)) == (0, ["confirmed", "refuted", "broken_harness"])
    for each in finished.json["hypotheses"]:
        [frozen] = study.toy.events(each["run_id"], "frozen")
        assert frozen["settings"]["alpha"] == pytest.approx(0.01)
        assert frozen["mission"]["min_effect"] == frozen["settings"]["min_effect"] == 0.001
        assert frozen["at"] >= study.events("registered")[0]["at"]
    assert "Climb lowers the excess" in study.prompts("generation")[1]
    assert all(word in study.paper for word in ("**Refuted.**", "**Broken harness.**", "What counts as"))
    assert recompute(study.folder / "paper", monkeypatch)["study.alpha"] == pytest.approx(0.03)
    calls = len(list((study.toy.root / "prompts").glob("*/*/*")))
    assert finished.json["spent_usd"] == pytest.approx(0.01 * calls)

    (study.folder / "paper" / "paper.md").unlink()
    assert study.run().json == finished.json
    assert "**Refuted.**" in study.paper
    assert len(list((study.toy.root / "prompts").glob("*/*/*"))) == calls


@pytest.mark.slow
def test_a_challengers_gain_is_credited_to_no_hypothesis(toy_study, inline_toy):
    study = toy_study(toy=inline_toy(challenger=solver(2)))
    assert endings(study.run()) == ["refuted"]  # it beats the starting solver, but not the challenger
    assert "**New champion.** No model took part" in study.paper


def test_a_gain_below_the_threshold_refutes(toy_study):
    assert endings(toy_study(directions=[direction("Descend", threshold="20%")]).run()) == ["refuted"]


def test_a_blocked_finalist_is_inconclusive(toy_study):
    study = toy_study(review=["It cheats.\nVERDICT: flag"], revision=["No idea."])
    assert endings(study.run()) == ["inconclusive"]


def test_a_crashing_verifier_is_a_broken_harness_and_no_success(toy_study):
    study = toy_study()
    study.toy.write("problems/toy/problem.py", PROBLEM.replace('instance["base"] +', 'instance["lost"] +'))
    finished = study.run()
    assert (finished.code, finished.json["status"], endings(finished)) == (1, "no_work", ["broken_harness"])
    assert "KeyError" in finished.json["hypotheses"][0]["reason"]
    assert "**Broken harness.**" in study.paper


def test_money_is_kept_for_the_write_up(toy_study):
    study = toy_study(directions=[direction("Descend") + direction("Climb")])
    # Four calls before the runs, a candidate and its review, and two calls in hand.
    finished = study.run("--budget", 0.08)
    assert endings(finished) == ["confirmed", "out_of_budget"]
    assert finished.json["spent_usd"] == pytest.approx(0.07)
    assert "A model wrote the prose" in study.paper


def test_too_small_a_budget_pauses_and_can_only_be_raised(toy_study):
    study = toy_study()
    finished = study.run("--budget", 0.035)
    assert (finished.code, finished.json["status"], finished.json["spent_usd"]) == (1, "paused", 0.01)
    assert "--budget" in finished.json["next"]
    assert "--budget is 0.02 but was 0.035" in study.run("--budget", 0.02).stderr
    assert "--alpha is 0.2 but was 0.01" in study.run("--alpha", 0.2).stderr
    assert study.run("--budget", 1, "--checkpoint").json["checkpoint"] == "directions"


@pytest.mark.slow
def test_a_tried_direction_is_reframed_once_or_dropped_and_the_user_has_the_last_word(toy_study):
    study = toy_study(
        directions=[direction("Old") + direction("Stale") + direction("Fresh")],
        novelty=[TRIED, NEW, TRIED, TRIED, NEW],
        reframe=[direction("Renewed"), direction("Still stale")],
    )
    paused = study.run("--checkpoint")
    assert (paused.code, paused.json["status"], paused.json["hypotheses"]) == (1, "paused", [])
    assert paused.json["next"] == f"loop study {study.folder} --workspace {study.toy.root}"
    assert "Descent has not been tried" in study.prompts("novelty")[0]
    path = study.folder / "directions.toml"
    offered = path.read_text(encoding="utf-8")

    path.write_text(offered + '[[direction]]\ntitel = "Mine"\n', encoding="utf-8")
    assert (study.run().code, "Did you mean 'title'" in study.run().stderr) == (2, True)

    kept = offered[: offered.rindex("[[direction]]")]
    path.write_text(kept + '[[direction]]\ntitle = "Mine"\nhypothesis = "Gains 3%."\n', encoding="utf-8")
    assert [each["title"] for each in study.run().json["hypotheses"]] == ["Renewed", "Mine"]
    assert "Still stale: a model judged it already tried" in study.paper
    assert "Fresh: dropped at the checkpoint" in study.paper


def test_rewording_a_hypothesis_does_not_adopt_the_numbers_in_a_models_title(toy_study):
    study = toy_study(directions=[direction("Gain 73%")])
    study.run("--checkpoint")
    path = study.folder / "directions.toml"
    path.write_text(path.read_text().replace("Gain 73% lowers", "A step of 5 lowers"))
    study.run()
    assert "h1: Gain (n)" in study.paper and "A step of 5" in study.paper


@pytest.mark.slow
def test_new_providers_replace_the_old_ones_once_the_run_under_way_has_ended(toy_study):
    study = toy_study(directions=[direction("First") + direction("Second")], generation=["exit 77"])
    study.toy.add_provider("other", generation=[proposal(solver(40))], paper=[PROSE])
    assert (
        study.run("--provider", "author", "--model-chain", "author").json["status"] == "provider_unavailable"
    )
    study.toy.script("author", generation=[proposal(solver(30))])
    assert endings(study.run("--model-chain", "other")) == ["refuted", "refuted"]
    [asked] = study.toy.prompts("other", "generation")
    assert "Second lowers the excess" in asked


def test_directions_are_judged_against_the_memory_and_none_left_is_a_pause(toy_study):
    study = toy_study(
        generation=[proposal(solver(30), idea="Climb the hill.")],
        novelty=[TRIED],
        reframe=[direction("Again")],
    )
    study.toy.run("--iters", 1)
    for _ in range(2):
        assert "No direction is left" in study.run().json["detail"]
    assert "Climb the hill." in study.prompts("novelty")[0]


def test_a_terminals_answers_reach_later_prompts(toy_study):
    study, asked = toy_study(), []

    def answer(question):
        asked.append(question)
        return "Any gain at all.\n"

    for _ in range(2):
        result = conduct(Workspace(study.toy.root), study.folder, {"checkpoint": True}, Silent(), answer)
        (study.folder / "directions.toml").unlink()
    assert (asked, result.open_gaps) == (["What counts as success?"], [])
    assert "Any gain at all." in study.prompts("directions")[0]


@pytest.mark.slow
def test_no_prompt_holds_a_concealed_name_a_key_or_a_measurement_of_the_confirmation(toy_study, monkeypatch):
    key = "sk-ant-" + "a" * 30
    study = toy_study(f"Improve `toy`, even on hidden-one. My key is {key}.")
    assert endings(study.run()) == ["confirmed"]
    for path in (study.toy.root / "prompts").glob("*/*/*"):
        assert "hidden-one" not in path.read_text(encoding="utf-8")
        assert key not in path.read_text(encoding="utf-8")
    assert not any(
        key.encode() in path.read_bytes() for path in (study.folder / "record" / "blobs").iterdir()
    )
    gain = f"{100 * recompute(study.folder / 'paper', monkeypatch)['h1.c1.gain']:.2f}"
    assert gain in study.paper
    assert gain not in study.prompts("paper")[0]
    assert "{{h1.c1.gain}}" in study.prompts("paper")[0]


@pytest.mark.slow
def test_a_models_own_number_fails_the_build_after_two_corrections(toy_study):
    study = toy_study(paper=[prose("It gains 40%.")] * 3 + [PROSE])
    failed = study.run()
    assert (failed.code, failed.json["status"], failed.json["paper"]) == (1, "check_failed", None)
    assert "'40%'" in failed.json["detail"]
    assert ["'40%'" in prompt for prompt in study.prompts("paper")] == [False, True, True]
    assert not (study.folder / "paper").exists()
    assert study.run().code == 0


@pytest.mark.parametrize("name", ["PROBLEM_STATEMENT.md", "references/notes.md", "references/more.txt"])
def test_changed_material_is_refused_by_name(toy_study, name):
    study = toy_study()
    study.run("--budget", 0)
    study.toy.write(f"question/{name}", "Problem: toy\nSomething else.")
    refused = study.run()
    assert (refused.code, name in refused.stderr) == (2, True)


@pytest.mark.parametrize(
    ("statement", "flags", "message"),
    [
        ("Problem: toy", ["--provider", "tuner"], "needs a model"),
        ("Problem: cvpr", [], "Did you mean 'cvrp'"),
        ("`toy` or `cvrp`", [], "Choose with --problem"),
        (" \n", [], "is empty"),
        ("Problem: toy", ["--directions", 0], "--directions cannot be 0"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(toy_study, statement, flags, message):
    study = toy_study(statement)
    refused = study.run(*flags)
    assert (refused.code, message in refused.stderr) == (2, True), refused.stderr
    assert not (study.folder / "record").exists()


def test_a_failed_login_and_a_paused_workspace_can_be_resumed(toy_study):
    study = toy_study(gaps=["exit 77", "NO GAPS"])
    assert study.run("--checkpoint").json["status"] == "provider_unavailable"
    pause = study.toy.write(".nightloop/paused", "")
    assert "loop resume" in study.run().json["detail"]
    pause.unlink()
    assert study.run().json["checkpoint"] == "directions"


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_call_that_is_cut_off_is_charged_in_full_and_asked_again(toy_study, ending):
    study = toy_study(directions=["sleep 60", direction("Descend")])
    process = study.toy.start("study", study.folder, "--iters", 1, "--checkpoint")
    wait_until(lambda: study.prompts("directions"))
    assert study.run().code == 3
    os.kill(process.pid, ending)
    assert finish(process).code == (1 if ending == signal.SIGINT else -9)
    resumed = study.run()
    assert (resumed.json["checkpoint"], resumed.json["spent_usd"]) == ("directions", 0.04)
    assert [each["failure"] for each in study.events("call_ended")] == [None, "cancelled", None, None]


def test_every_question_of_a_study_has_the_users_notes(toy_study):
    study = toy_study()
    study.toy.write("notes/toy.md", "Keep it plain.")
    study.run()
    for purpose in ("gaps", "directions", "novelty", "generation", "paper"):
        assert "Keep it plain." in study.prompts(purpose)[0]


def test_a_study_whose_cells_do_not_fit_is_refused_before_any_call(toy_study, inline_toy):
    study = toy_study(toy=inline_toy(manifest="cores = 9999"))
    refused = study.run()
    assert refused.code == 2 and "needs 9999 cores" in refused.stderr
    assert study.prompts("gaps") == []
