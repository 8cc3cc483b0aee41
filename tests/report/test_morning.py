import json
import os
import shutil
import time

import pytest

from nightloop.report.morning import morning
from nightloop.report.outline import CACHE, read_outline
from nightloop.store.control import Control
from nightloop.store.locks import hold
from nightloop.store.workspace import Workspace
from tests.report.mornings import damage, ledger_of, promoted
from tests.toy import solver


def age(path, days):
    os.utime(path, (time.time() - days * 86400,) * 2)


def test_it_says_what_changed_what_it_cost_what_failed_and_what_to_decide(inline_toy):
    toy = promoted(inline_toy)
    toy.add_provider("mute", generation=["No code today."])
    spent = toy.run("--run-id", "second", "--provider", "mute", "--iters", 1).json["spent_usd"]
    report = toy.loop("report")
    title, changed, cost, models, failed, unusable, decide, _ = report.stdout.splitlines()
    assert (report.code, title) == (0, "The last day: 2 runs.")
    assert (
        changed.startswith("Changed  toy: new champion c1 from bundled")
        and "(the same gain in every pair)" in changed
    )
    assert models.startswith("Models   mute: ") and "no candidate from mute was usable" in unusable
    assert spent > 0 and report.json["spent_usd"] == spent and cost.startswith(f"Cost     ${spent:.3g}")
    assert failed.startswith("Failed   toy (second): no work.")
    assert decide.endswith("loop approve --problem toy")


def test_it_keeps_to_ten_lines_and_counts_what_it_leaves_out(inline_toy):
    toy = promoted(inline_toy)
    toy.run("--run-id", "idle", "--iters", 0)
    for number in range(11):
        shutil.copytree(toy.root / "runs/idle", toy.root / f"runs/idle-{number}")
    report = toy.loop("report")
    assert len(report.stdout.splitlines()) == 10 and "(and 7 more)" in report.stdout
    assert len(report.json["failed"]) == 12


def test_a_ledger_damaged_after_its_run_is_named_and_hides_no_other(inline_toy):
    toy = promoted(inline_toy)
    toy.run("--run-id", "second", "--eval-only")
    damage(ledger_of(toy, "second"))
    result = toy.loop("report").json
    assert [run["run_id"] for run in result["runs"]] == ["first"]
    assert "runs/second/toy/ledger.jsonl is damaged at line 1" in result["failed"][0]


def test_a_champion_that_was_edited_is_a_failure(inline_toy):
    toy = promoted(inline_toy)
    toy.write("best/toy/solver.py", solver(0))
    assert "best/toy/solver.py differs" in toy.loop("report").json["failed"][0]


def test_old_runs_are_left_out_unless_there_is_nothing_newer(inline_toy):
    toy = promoted(inline_toy)
    toy.run("--run-id", "second", "--eval-only")
    age(ledger_of(toy), 5)
    assert [run["run_id"] for run in toy.loop("report").json["runs"]] == ["second"]
    age(ledger_of(toy, "second"), 3)
    assert toy.loop("report").stdout.startswith("Nothing has run in the last day. The latest run is second")


def test_finished_runs_are_listed_without_folding_their_ledgers(inline_toy, monkeypatch):
    toy = promoted(inline_toy)
    monkeypatch.setattr("nightloop.report.outline.read_state", None)
    assert toy.loop("report").json["runs"][0]["promotion"]


def test_a_run_at_work_is_no_failure_but_a_killed_one_is(inline_toy):
    toy = inline_toy(challenger=solver(20))
    toy.run("--run-id", "first")
    ledger_of(toy).write_bytes(b"".join(ledger_of(toy).read_bytes().splitlines(keepends=True)[:4]))
    with hold(ledger_of(toy).with_name(".run.lock"), "the run"):
        assert toy.loop("report").json["failed"] == []
        assert toy.loop("show").json["status"] == "running"
    result = toy.loop("report").json
    assert result["failed"] == ["toy (first): interrupted."]
    assert result["decisions"] == ["toy is unfinished: loop run --problem toy --run-id first"]


@pytest.mark.slow
def test_a_night_is_reported_with_the_slot_that_never_started(inline_toy):
    toy = inline_toy(challenger=solver(5))
    shutil.copytree(toy.folder, toy.folder.with_name("broken"))
    toy.write("problems/broken/problem.py", "raise RuntimeError('not tonight')")
    toy.configure('[[night.slots]]\nproblem = "broken"\n[[night.slots]]\nproblem = "toy"')
    assert toy.loop("night").code == 1
    result = toy.loop("report").json
    assert result["summary"].startswith("Last night (") and "new champion" in result["changed"][0]
    assert result["failed"][0].startswith("broken (") and "not tonight" in result["failed"][0]


def test_a_champion_that_was_replaced_or_rolled_back_is_not_called_new(inline_toy):
    toy = promoted(inline_toy)
    toy.run("--run-id", "second", "--candidate", toy.write("mine.py", solver(2)))
    assert ["new champion" in line for line in toy.loop("report").json["changed"]] == [True, False]
    assert toy.loop("rollback", "--problem", "toy", "--to", 0).code == 0
    assert ["no longer" in line for line in toy.loop("report").json["changed"]] == [True, True]
    assert morning(Workspace(toy.root), None).headline == "No new champion"


def test_quiet_speaks_only_when_a_person_is_needed(inline_toy):
    toy = inline_toy(challenger=solver(20))
    assert toy.loop("report").stdout.startswith("There is no run to report on.")
    toy.run()
    assert toy.loop("report", "--quiet").stdout == ""
    Control(Workspace(toy.root)).pause()
    assert "loop resume" in toy.loop("report", "--quiet").stdout


def test_the_other_reports_and_flags_that_do_not_go_together(inline_toy):
    toy = promoted(inline_toy)
    assert toy.loop("report", "--providers").code == 0
    assert toy.loop("report", "--paper", "--run-id", "first").json["paper"].endswith(".md")
    assert toy.loop("report", "--run-id", "first").code == 2
    assert toy.loop("report", "--paper", "--providers").code == 2
    assert "Did you mean 'toy'?" in toy.loop("report", "--problem", "toyy").stderr


def test_a_short_run_that_the_first_release_cached_gets_todays_label(inline_toy):
    workspace = Workspace(promoted(inline_toy).root)
    folder = workspace.run_folders()[-1]
    cached = json.loads((folder.path / CACHE).read_bytes())
    (folder.path / CACHE).write_text(json.dumps({**cached, "found": "Probe"}), encoding="utf-8")
    assert read_outline(workspace, folder).label == "Short run"
