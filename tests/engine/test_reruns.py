"""--eval-only and `loop calibrate`."""

import pytest

from tests.toy import solver


def test_eval_only_reports_gaps_and_drift_and_calls_no_provider(inline_toy):
    toy = inline_toy(challenger=solver(5))
    toy.run("--iters", 0)
    toy.add_provider("model")
    toy.write("problems/toy/records.csv", "target,value\na,100\n")
    result = toy.run("--eval-only", "--targets", "a")
    assert (result.code, result.json["candidates"], result.json["spent_usd"]) == (0, [], 0)
    assert [(each["target"], each["gap"]) for each in result.json["targets"]] == [("a", pytest.approx(0.12))]
    assert (result.json["drift"]["mean"], result.json["drift"]["regressed"]) == (0, False)
    assert not (toy.root / "prompts").exists()


def test_eval_only_fails_on_a_real_regression(inline_toy, monkeypatch):
    toy = inline_toy(challenger="import os\n" + solver("int(os.environ.get('TOY_EXCESS', 5))"))
    toy.run("--iters", 0)
    monkeypatch.setenv("TOY_EXCESS", "9")
    result = toy.run("--eval-only")
    assert (result.code, result.json["status"]) == (1, "check_failed")
    assert "regressed" in result.stdout


def test_eval_only_fails_on_a_broken_hash(inline_toy):
    toy = inline_toy(challenger=solver(5))
    evidence = toy.root / toy.run("--iters", 0).json["evidence_path"]
    evidence.write_bytes(evidence.read_bytes() + b" ")
    result = toy.run("--eval-only")
    assert (result.code, result.json["status"]) == (1, "check_failed")
    assert "evidence.json" in result.json["detail"]


@pytest.mark.in_order("The short night is too short for the gate only if there is one worker.")
def test_calibrate_measures_the_noise_and_a_longer_night_detects_less(inline_toy):
    toy = inline_toy(start="import random\n" + solver("random.Random(seed).gauss(10, 1)"))
    short, long = (
        toy.loop("calibrate", "--problem", "toy", "--seed-count", 25, "--hours", hours).json
        for hours in (0.001, 8)
    )
    assert short["pairs"] == 50
    assert short["noise"] == pytest.approx(2**0.5 / 117, rel=0.3)
    assert 0 < long["detectable_gain"] < short["detectable_gain"]


@pytest.mark.in_order("The short night is too short for the gate only if there is one worker.")
def test_calibrate_says_what_limits_its_figure(inline_toy):
    toy = inline_toy(start="import random\n" + solver("random.Random(seed).gauss(10, 1)"))
    few_and_long = toy.loop("calibrate", "--problem", "toy").stdout
    assert "raise --seed-count" in few_and_long and "a longer night finds no smaller gain" in few_and_long
    many_and_short = toy.loop("calibrate", "--problem", "toy", "--seed-count", 5, "--hours", 0.001).stdout
    assert "raise --seed-count" not in many_and_short and "a longer night" not in many_and_short
