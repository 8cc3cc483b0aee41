"""Work that the first release left unfinished is carried on. tests/fixtures/README.md describes each case."""

import shutil
import time
from collections import Counter

import pytest

from tests.study.scripts import NEW, PROSE, endings
from tests.support import ROOT
from tests.toy import proposal, solver

FIXTURES = ROOT / "tests/fixtures/format-1-cut-short"
SOON_AFTERWARDS = 1798365800
"""A minute after the fixtures were written, when the night's deadline had not passed."""


@pytest.fixture
def stored(inline_toy, monkeypatch):
    def open_copy(name):
        toy = inline_toy()
        shutil.rmtree(toy.root)
        shutil.copytree(FIXTURES / name, toy.root)
        monkeypatch.chdir(toy.root)  # the provider's command names its script by a relative path
        now, shift = time.time, SOON_AFTERWARDS - time.time()
        monkeypatch.setattr(time, "time", lambda: now() + shift)
        return toy

    return open_copy


def assert_only_added_to(toy, name, log):
    before, after = (FIXTURES / name / log).read_bytes(), (toy.root / log).read_bytes()
    assert after.startswith(before) and after != before


def assert_promotion_verifies(toy):
    (found,) = toy.loop("verify").json["problems"]
    assert (found["faults"], found["not_rechecked"], found["champions"]) == ([], [], 1)
    assert (toy.root / "best/toy/solver.py").read_text(encoding="utf-8") == solver(5)


@pytest.mark.parametrize(
    ("name", "run_id", "idea"),
    [
        ("open-confirmation", "first", "better.py"),
        ("call-in-flight", "killed", "Raise the excess."),
        ("night", "killed-2", "better.py"),
    ],
)
def test_it_reports_before_it_is_resumed(stored, name, run_id, idea):
    toy = stored(name)
    assert [toy.loop(command).code for command in ("verify", "status", "report")] == [0, 0, 0]
    assert idea in toy.loop("show", run_id).stdout


def test_an_open_confirmation_is_carried_on_from_its_next_pair(stored):
    toy = stored("open-confirmation")
    assert toy.run("--iters", 0, "--development-seeds", 1, "--run-id", "second").json["promoted"]
    (opened,), (reopened,) = (toy.events(run, "confirmation_opened") for run in ("first", "second"))
    assert reopened["secret"] == opened["secret"]
    assert opened["plan"].items() <= reopened["plan"].items()
    assert toy.events("second", "paired")[0]["pair"]["index"] == 4
    assert_promotion_verifies(toy)


def test_a_call_in_flight_is_charged_in_full_and_the_run_goes_on(stored):
    toy = stored("call-in-flight")
    toy.script("author", generation=[proposal(solver(5))])
    result = toy.run("--run-id", "killed")
    assert (result.code, result.json["promoted"]) == (0, True)
    assert_only_added_to(toy, "call-in-flight", "runs/killed/toy/ledger.jsonl")
    (lost,) = [event for event in toy.events("killed", "call_ended") if event["failure"]]
    assert (lost["call"], lost["failure"], lost["cost_usd"]) == (1, "cancelled", 0.01)
    assert len(toy.prompts("author", "generation")) == 1  # of three iterations, two were already paid for
    new_calls = len(list(toy.root.glob("prompts/author/*/*")))
    assert result.json["spent_usd"] == pytest.approx(0.01 * (2 + new_calls))
    assert_promotion_verifies(toy)


def test_a_run_from_before_the_lab_goes_on_with_single_replies(stored):
    toy = stored("call-in-flight")
    assert "--turns is 5 but was 1" in " ".join(toy.run("--run-id", "killed", "--turns", 5).stderr.split())
    toy.configure("[roles.author]\nturns = 5")
    toy.script("author", generation=[proposal(solver(5))])
    assert toy.run("--run-id", "killed").json["promoted"]
    assert not toy.events("killed", "turn_taken")


def test_a_killed_night_resumes_in_the_slot_where_it_was(stored):
    toy = stored("night")
    assert "killed" in [each["id"] for each in toy.loop("status").json["resumable"]]
    first_slot = toy.events("killed-1")
    result = toy.loop("night", "--night-id", "killed")
    assert (result.code, [slot["status"] for slot in result.json["slots"]]) == (0, ["completed", "completed"])
    assert toy.events("killed-1") == first_slot
    assert_only_added_to(toy, "night", "runs/killed/night.jsonl")
    assert_only_added_to(toy, "night", "runs/killed-2/toy/ledger.jsonl")
    pairs = [event["pair"]["index"] for event in toy.events("killed-2", "paired")]
    assert pairs == list(range(len(pairs)))
    assert_promotion_verifies(toy)


@pytest.mark.slow
def test_a_killed_study_reuses_the_replies_that_it_paid_for(stored):
    toy = stored("study")
    generation = [proposal(solver(5)), proposal(solver(30))]
    toy.script("author", novelty=[NEW], generation=generation, paper=[PROSE])
    result = toy.loop("study", "question")
    assert (result.code, endings(result)) == (0, ["confirmed", "refuted"])
    assert_only_added_to(toy, "study", "question/record/log.jsonl")

    # The verdict on "Old" and its reframing as "Descend" were stored only as calls and their replies.
    asked = Counter(path.parent.name for path in toy.root.glob("prompts/author/*/*"))
    assert (asked["gaps"], asked["directions"], asked["reframe"], asked["novelty"]) == (0, 0, 0, 2)
    assert "Descend lowers the excess" in toy.prompts("author", "novelty")[0]
    assert result.json["spent_usd"] == pytest.approx(0.01 * (5 + asked.total()))
    assert_promotion_verifies(toy)
