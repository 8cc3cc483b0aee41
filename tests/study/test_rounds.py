"""A small budget for each hypothesis, and more for those that show promise."""

import pytest

from nightloop.engine.steps import confirm
from nightloop.study.context import Study
from nightloop.study.events import Shortlisted, Started, Tried
from tests.study.scripts import direction, endings, recompute
from tests.toy import proposal, solver


def two_rounds(toy_study):
    """Creep is ahead but short of its threshold, until its second run. Climb loses."""
    return toy_study(
        directions=[direction("Climb") + direction("Creep", threshold="5%")],
        generation=[proposal(solver(excess)) for excess in (30, 9, 8, 1)],
    )


def frozen_runs(study):
    run_ids = [path.name for path in (study.toy.root / "runs").iterdir()]
    return {name.rpartition("-")[2]: study.toy.events(name, "frozen")[0] for name in run_ids}


@pytest.mark.slow
def test_only_a_promising_hypothesis_gets_more_and_all_runs_share_one_alpha(toy_study, monkeypatch):
    study = two_rounds(toy_study)
    finished = study.run("--iters", 3, "--alpha", 0.04, "--budget", 6)
    assert endings(finished) == ["refuted", "confirmed"]
    runs = frozen_runs(study)
    alphas = {key: run["settings"]["alpha"] for key, run in runs.items()}
    assert alphas == pytest.approx({"h1": 0.01, "h2": 0.01, "h2b": 0.02})
    assert ["Creep lowers" in prompt for prompt in study.prompts("generation")] == [False, True, True, True]
    first, second, third = (each["budget"] for each in study.events("started"))
    assert first < 1 and second < 1.2 and third > 5

    creep = finished.json["hypotheses"][1]
    assert creep["run_ids"] == [runs["h2"]["run_id"], creep["run_id"]] and creep["run_id"].endswith("h2b")
    calls = len(list((study.toy.root / "prompts").glob("*/*/*")))
    assert finished.json["spent_usd"] == pytest.approx(0.01 * calls)
    assert "That was in its second run, h2b." in study.paper and "### h2b: " in study.paper
    numbers = recompute(study.folder / "paper", monkeypatch)
    assert (numbers["study.alpha"], numbers["study.confirmed"]) == (pytest.approx(0.04), 1)


@pytest.mark.slow
def test_a_study_that_is_cut_off_after_each_step_of_its_rounds_ends_the_same(toy_study, monkeypatch):
    study, record = two_rounds(toy_study), Study.record

    def record_and_stop(self, event):
        record(self, event)
        if isinstance(event, Started | Tried | Shortlisted):
            raise KeyboardInterrupt

    monkeypatch.setattr(Study, "record", record_and_stop)
    for _ in range(7):
        assert study.run("--iters", 3).json["status"] == "interrupted"
    finished = study.run("--iters", 3)
    assert (endings(finished), len(study.prompts("generation"))) == (["refuted", "confirmed"], 4)
    calls = len(list((study.toy.root / "prompts").glob("*/*/*")))
    assert finished.json["spent_usd"] == pytest.approx(0.01 * calls)


@pytest.mark.slow
def test_equal_iterations_give_each_hypothesis_one_run(toy_study):
    study = two_rounds(toy_study)
    assert "cannot be more than --iters" in study.run("--iters", 2, "--first-iters", 3).stderr
    study.run("--iters", 2, "--first-iters", 2, "--alpha", 0.04)
    assert {key: run["settings"]["alpha"] for key, run in frozen_runs(study).items()} == {
        "h1": 0.02,
        "h2": 0.02,
    }


@pytest.mark.slow
def test_a_confirmation_that_a_later_run_finishes_counts_for_its_own_hypothesis(toy_study, monkeypatch):

    draw_pairs = confirm._draw_pairs

    def no_time_in_the_first_run(run, confirmation):
        if not run.frozen.run_id.endswith("h1"):
            draw_pairs(run, confirmation)

    monkeypatch.setattr(confirm, "_draw_pairs", no_time_in_the_first_run)
    study = toy_study(
        directions=[direction("Descend") + direction("Climb")],
        generation=[proposal(solver(5)), proposal(solver(30))],
    )
    finished = study.run("--iters", 2)
    assert endings(finished) == ["confirmed", "refuted"]
    assert "in a test that the run h2 finished" in study.paper and set(frozen_runs(study)) == {"h1", "h2"}
