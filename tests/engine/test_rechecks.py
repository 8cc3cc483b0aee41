"""Rechecking the champion against its predecessor and against the first champion."""

import pytest

from nightloop.engine.launch import launch
from nightloop.engine.setup.resolve import RunRequest
from nightloop.report.morning import morning
from nightloop.report.terminal.progress import Silent
from nightloop.store.control import Control
from nightloop.store.workspace import Workspace
from tests.toy import proposal, solver

NIGHT = ("--wall-minutes", 600)
ROLLBACK = "loop rollback --problem toy --to 0"
# It is better until TOY_BAD is set. From then on, it does that on one seed in four.
FICKLE = """import os
def solve(instance, seconds, seed):
    return eval(os.environ.get("TOY_BAD", "9")) if seed % 4 == 0 else 9
"""


def promote(toy, source):
    path = toy.write("candidate.py", source)
    result = toy.run("--iters", 0, "--candidate", path, "--thorough-pairs", 0)
    assert result.json["promoted"]
    return result.json["champion_hash"]


def pairs(toy, result, against):
    events = toy.events(result.json["run_id"], "recheck_paired")
    return [event["pair"] for event in events if event["against"] == against]


def spare_night(toy, most=10, *more):
    return toy.run("--eval-only", *NIGHT, "--thorough-pairs", most, *more)


@pytest.fixture
def fickle(inline_toy):
    toy = inline_toy()
    promote(toy, FICKLE)
    return toy


def test_pairs_are_fresh_concealed_and_add_up_over_nights(fickle):
    first = spare_night(fickle)
    second = fickle.run("--iters", 1, *NIGHT, "--thorough-pairs", 10)
    drawn = [*pairs(fickle, first, "predecessor"), *pairs(fickle, second, "predecessor")]
    assert sorted(pair["index"] for pair in drawn) == list(range(20))
    assert len({pair["candidate"]["draw"]["seed"] for pair in drawn}) == 20
    assert {pair["candidate"]["draw"]["target"] for pair in drawn} == {"hidden-one", "hidden-two"}
    assert "over 20 fresh pairs" in " ".join(second.stdout.split())
    assert (first.json["attention"], first.json["stop_reason"]) == ([], "evaluated")


@pytest.mark.parametrize(
    "flags",
    [(), (*NIGHT, "--thorough-pairs", 0), (*NIGHT, "--time", 1), ("--wall-minutes", 0.25)],
    ids=["no deadline", "turned off", "short run", "no time"],
)
def test_some_runs_recheck_nothing(fickle, flags):
    result = fickle.run("--eval-only", *flags)
    assert result.code == 0
    assert not fickle.events(result.json["run_id"], "recheck_opened")


@pytest.mark.parametrize("may_recheck", [True, False])
def test_a_request_such_as_a_studys_can_forbid_rechecks(fickle, may_recheck):
    values = {"problem": "toy", "run_id": "asked", "eval_only": True, "wall_minutes": 60, "thorough_pairs": 2}
    launch(Workspace(fickle.root), RunRequest(values, may_recheck=may_recheck), Silent())
    assert bool(fickle.events("asked", "recheck_paired")) == may_recheck


def test_a_run_that_promotes_does_not_recheck_the_old_champion(fickle):
    path = fickle.write("next.py", solver(3))
    result = fickle.run("--iters", 0, "--candidate", path, *NIGHT, "--thorough-pairs", 10)
    assert result.json["promoted"]
    assert not fickle.events(result.json["run_id"], "recheck_opened")


def test_a_refutation_stays_in_view_until_the_champion_changes(fickle, monkeypatch):
    champion = fickle.loop("verify").json["problems"][0]["champion_hash"]
    monkeypatch.setenv("TOY_BAD", "60")
    night = fickle.run("--iters", 1, *NIGHT, "--thorough-pairs", 300)
    [warning] = night.json["attention"]
    assert "is refuted" in warning and warning.endswith(ROLLBACK)
    assert "is refuted" in night.stdout
    assert night.json["champion_hash"] == champion
    assert len(pairs(fickle, night, "predecessor")) < 300

    later = spare_night(fickle)
    assert (later.json["attention"], pairs(fickle, later, "predecessor")) == ([warning], [])
    assert fickle.run("--iters", 0).json["attention"] == [warning]
    assert fickle.loop("status").json["attention"] == [warning]
    assert warning in fickle.loop("report").json["decisions"]

    assert fickle.loop(*ROLLBACK.split()[1:]).code == 0
    assert fickle.loop("status").json["attention"] == []
    assert "refuted" not in fickle.loop("report").stdout
    assert spare_night(fickle).json["attention"] == []


def test_a_refutation_heads_the_morning_and_outlives_a_repair(fickle, monkeypatch):
    monkeypatch.setenv("TOY_BAD", "60")
    (warning,) = spare_night(fickle, 300).json["attention"]
    assert morning(Workspace(fickle.root), None).headline == "A champion is in doubt"
    journal = fickle.root / "memory/toy/journal.jsonl"
    journal.write_bytes(journal.read_bytes().replace(b'"rechecked"', b'"rechecxed"'))
    assert fickle.loop("repair").code == 0
    assert fickle.loop("status").json["attention"] == [warning]


def test_a_refutation_voids_an_approval_and_is_told_before_a_new_one(fickle, monkeypatch):
    assert fickle.loop("approve", "--problem", "toy", "--yes").code == 0
    monkeypatch.setenv("TOY_BAD", "60")
    spare_night(fickle, 300)
    refused = fickle.loop("publish", "--problem", "toy")
    assert refused.code == 1 and "is refuted" in refused.stdout + refused.stderr
    assert ROLLBACK in fickle.loop("approve", "--problem", "toy", "--yes", "--quiet").stderr
    published = fickle.loop("publish", "--problem", "toy")
    assert any("is refuted" in claim for claim in published.json["claims"])


def test_a_champion_that_fails_where_its_predecessor_answers_is_brought_up(fickle, monkeypatch):
    monkeypatch.setenv("TOY_BAD", "1 / 0")
    [warning] = spare_night(fickle, 60).json["attention"]
    assert "failed (crash)" in warning and warning.endswith(ROLLBACK)


@pytest.mark.slow
def test_an_upheld_champion_is_left_alone(fickle):
    assert "It is upheld" in " ".join(spare_night(fickle, 1000).stdout.split())
    assert not pairs(fickle, spare_night(fickle), "predecessor")


def test_a_paused_recheck_goes_on_and_counts_each_pair_once(fickle, monkeypatch):
    def four_pairs_are_done(control):
        return len(fickle.events("night", "recheck_paired")) >= 4

    with monkeypatch.context() as patch:
        patch.setattr(Control, "paused", property(four_pairs_are_done))
        assert spare_night(fickle, 10, "--run-id", "night").json["status"] == "paused"
    resumed = spare_night(fickle, 10, "--run-id", "night")
    assert sorted(pair["index"] for pair in pairs(fickle, resumed, "predecessor")) == list(range(10))


def test_a_stop_keeps_the_pairs_so_far(fickle, monkeypatch):
    def eight_pairs_are_done(control):
        return len(fickle.events("night", "recheck_paired")) >= 8

    with monkeypatch.context() as patch:
        patch.setattr(Control, "stopped", property(eight_pairs_are_done))
        assert spare_night(fickle, 100, "--run-id", "night").json["stop_reason"] == "stopped"
    assert 0 < min(pair["index"] for pair in pairs(fickle, spare_night(fickle), "predecessor")) <= 8


def test_a_foreign_predecessor_never_runs_without_isolation(inline_toy):
    toy = inline_toy()
    promote(toy, solver("4 + 4"))
    promote(toy, solver(5))
    toy.write("problems/toy/challengers/better.py", solver(5))
    toy.write("loop.toml", 'sandbox = "process"\n')
    toy.pool.cells.clear()
    result = spare_night(toy)
    assert len(pairs(toy, result, "first")) == 40
    assert not any("4 + 4" in cell.solver.source for cell in toy.pool.cells)


def test_no_recheck_reaches_a_model(fickle, monkeypatch):
    monkeypatch.setenv("TOY_BAD", "60")
    drawn = pairs(fickle, spare_night(fickle, 300), "predecessor")
    fickle.add_provider("model", generation=[proposal(solver(70))])
    assert fickle.run("--iters", 1, *NIGHT).json["attention"]
    prompts = "".join(path.read_text() for path in fickle.root.glob("prompts/*/*/*"))
    secrets = ["refuted", "hidden-", *(str(pair["candidate"]["draw"]["seed"]) for pair in drawn)]
    assert prompts and not [secret for secret in secrets if secret in prompts]


def test_total_progress_is_measured_once_for_a_champion_beyond_the_first_successor(inline_toy):
    toy = inline_toy()
    promote(toy, solver(8))
    assert not pairs(toy, toy.run("--eval-only"), "first")
    champion = promote(toy, solver(5))
    assert not pairs(toy, toy.run("--iters", 0), "first")
    result = toy.run("--eval-only")
    assert len(pairs(toy, result, "first")) == 40
    assert "Total progress, measured on" in result.stdout
    total = toy.loop("report").json["total_progress"]["toy"]
    assert (total["champion_hash"], total["promotions"], total["pairs"]) == (champion, 2, 40)
    assert total["gain"] == pytest.approx(5 / 126)
    assert not pairs(toy, toy.run("--eval-only"), "first")

    toy.loop("rollback", "--problem", "toy")
    assert toy.loop("report").json["total_progress"] == {}


def test_a_third_promotion_is_measured_at_a_small_share_of_a_run_with_no_spare_time(inline_toy):
    toy = inline_toy()
    for excess in (9, 8, 7):
        third = promote(toy, solver(excess))
    minutes = 30 / toy.pool.workers  # A tenth of this holds 14 pairs of cells that take 6 s each.
    flags = ("--iters", 0, "--wall-minutes", minutes, "--thorough-pairs", 1)
    result = toy.run(*flags, "--candidate", toy.write("next.py", solver(6)))
    assert result.json["promoted"]
    assert len(pairs(toy, result, "first")) == 14
    assert toy.loop("report").json["total_progress"]["toy"]["champion_hash"] == third
    assert not pairs(toy, toy.run(*flags, "--candidate", toy.write("next.py", solver(5))), "first")


def test_reading_rechecks_writes_nothing(fickle):
    spare_night(fickle)
    memory = Workspace.locate(fickle.root).memory("toy")
    before = {path: path.stat().st_mtime_ns for path in memory.rglob("*")}
    fickle.loop("status")
    assert {path: path.stat().st_mtime_ns for path in memory.rglob("*")} == before
