import json
import sys
import time

import pytest

from tests.night.nights import EVAL_ONLY, RESEARCH, events, night, slot, statuses
from tests.toy import proposal, solver

INTERRUPTING = solver(
    "__import__('pathlib').Path({flag!r}).exists() and __import__('signal').raise_signal(15) or 5"
)


@pytest.fixture
def toy(inline_toy):
    return inline_toy(challenger=solver(5))


@pytest.fixture
def interrupted(inline_toy, tmp_path):
    """A night that got SIGTERM in the first of its two slots."""
    flag = tmp_path / "interrupt"
    toy = inline_toy(challenger=INTERRUPTING.format(flag=str(flag)))
    toy.configure(RESEARCH + EVAL_ONLY)
    flag.touch()
    toy.first = night(toy)
    flag.unlink()
    return toy


def paid(toy, name="writer", excess=2):
    toy.add_provider(name, generation=[proposal(solver(excess + n / 10)) for n in range(9)])


def a_day_later(monkeypatch):
    real = time.time
    monkeypatch.setattr(time, "time", lambda: real() + 86400)


@pytest.mark.slow
def test_slots_run_in_order_with_run_ids_of_their_own(toy):
    toy.configure(RESEARCH + EVAL_ONLY)
    done = night(toy)
    assert (done.code, done.json["status"], done.json["resumable"]) == (0, "completed", False)
    assert [(each["run_id"], each["promoted"]) for each in done.json["slots"]] == [
        ("n-1", True),
        ("n-2", False),
    ]
    assert "1. toy: completed (iters), new champion, +3.97%" in done.stdout
    assert toy.events("n-2", "frozen")[0]["champion"] != toy.events("n-1", "frozen")[0]["champion"]


def test_a_finished_night_prints_its_result_and_does_nothing(toy):
    toy.configure(EVAL_ONLY)
    first, cells = night(toy), len(toy.pool.cells)
    again = night(toy)
    assert (again.code, again.json, len(toy.pool.cells)) == (0, first.json, cells)
    assert "finished already" in again.stderr


def test_a_bad_slot_is_named_first_does_not_stop_the_next_and_can_be_mended(toy):
    toy.configure(slot(problem="tyo", iters=0) + EVAL_ONLY)
    done = night(toy)
    assert (done.code, done.json["status"], statuses(done)) == (1, "failed", ["error", "completed"])
    assert done.stderr.index("Slot 1 (tyo) cannot run") < done.stderr.index("Slot 1 of 2")
    assert str(toy.root) not in (toy.root / "runs/n/night.jsonl").read_text()
    toy.write("loop.toml", (toy.root / "loop.toml").read_text().replace("tyo", "toy"))
    mended = night(toy)
    assert (mended.code, statuses(mended)) == (0, ["completed", "completed"])
    assert not toy.events("n-2", "resumed")


def test_an_unforeseen_error_costs_one_slot(toy):
    toy.configure(RESEARCH + EVAL_ONLY)
    toy.pool.faults.append(ZeroDivisionError("unforeseen"))
    done = night(toy)
    assert statuses(done) == ["error", "completed"]
    assert "unforeseen" in done.json["slots"][0]["detail"]


def test_a_broken_hash_fails_the_night_loudly_even_when_quiet(toy):
    toy.run("--iters", "0")
    toy.write("best/toy/solver.py", solver(1))
    toy.configure(EVAL_ONLY)
    done = night(toy, "--quiet")
    assert (done.code, done.json["status"]) == (1, "check_failed")
    assert "CHECK FAILED" in done.stdout and "best/toy/solver.py" in done.stdout


def test_a_regression_fails_the_night(inline_toy, tmp_path):
    worse = tmp_path / "worse"
    toy = inline_toy(challenger=solver(f"9 if __import__('os').path.exists({str(worse)!r}) else 5"))
    toy.run("--iters", "0")
    worse.touch()
    toy.configure("time = 2\n" + EVAL_ONLY)
    done = night(toy)
    assert (done.code, done.json["status"]) == (1, "check_failed")
    assert "regressed" in done.stdout


def test_unused_time_goes_to_the_next_slot(toy):
    toy.configure(slot(eval_only=True, minutes=30) + slot(eval_only=True, minutes=10))
    night(toy)
    minutes = [(each["deadline_epoch"] - each["at"]) / 60 for each in events(toy, "granted")]
    assert 29 < minutes[0] <= 30 and 35 < minutes[1] <= 40
    assert (
        toy.events("n-2", "frozen")[0]["limits"]["deadline_epoch"]
        == events(toy, "granted")[1]["deadline_epoch"]
    )


def test_the_slots_share_one_budget_and_the_tuner_takes_none_of_it(inline_toy):
    toy = inline_toy()
    paid(toy, excess=20)
    toy.configure("[night]\nbudget = 0.08\n" + slot(iters=1) + slot(iters=40) + slot(provider="tuner"))
    done = night(toy)
    first, second, _ = (each["spent_usd"] for each in done.json["slots"])
    assert [each["budget"] for each in events(toy, "granted")] == pytest.approx([0.04, 0.08 - first, 0])
    assert first > 0 and second > 0
    assert done.json["spent_usd"] == pytest.approx(first + second) and done.json["spent_usd"] <= 0.08


def test_money_granted_to_a_slot_that_can_be_resumed_is_not_granted_again(inline_toy):
    toy = inline_toy()
    paid(toy, excess=20)
    toy.configure("[night]\nbudget = 0.1\n" + slot(iters=2) + slot(iters=1))
    toy.pool.faults.append(OSError(5, "Input/output error"))
    assert statuses(night(toy)) == ["interrupted", "completed"]
    assert statuses(night(toy)) == ["completed", "completed"]
    assert [each["budget"] for each in events(toy, "granted")] == pytest.approx([0.05] * 3)


@pytest.mark.slow
def test_an_interrupt_ends_the_night_and_running_it_again_resumes(interrupted):
    first = interrupted.first
    assert (first.code, first.json["status"], statuses(first)) == (
        1,
        "interrupted",
        ["interrupted", "waiting"],
    )
    assert "To go on: loop night --night-id n" in first.stdout
    interrupted.write("loop.toml", "alpha = 0.2\n" + (interrupted.root / "loop.toml").read_text())
    done = night(interrupted)
    assert (done.code, statuses(done), done.json["slots"][0]["promoted"]) == (0, ["completed"] * 2, True)


def test_the_morning_says_that_an_unfinished_night_needs_starting_and_what_that_would_do(
    interrupted, monkeypatch
):
    for advice in ("goes on only if it is started again", "past its deadline"):
        for command in ("status", "report", "resume"):
            (line,) = [line for line in interrupted.loop(command).stdout.splitlines()[:-1] if advice in line]
            assert "loop night --night-id n" in line
        real = time.time
        monkeypatch.setattr(time, "time", lambda real=real: real() + 23.5 * 3600)


def test_a_slot_whose_deadline_has_passed_still_writes_its_evidence(interrupted, monkeypatch):
    a_day_later(monkeypatch)
    interrupted.loop("pause")
    done = night(interrupted)
    assert (done.code, done.json["resumable"], statuses(done)[1]) == (1, False, "skipped")
    assert (
        json.loads((interrupted.root / "runs/n-1/toy/evidence.json").read_bytes())["stop_reason"]
        == "deadline"
    )


@pytest.mark.slow
def test_the_next_night_concludes_one_that_nobody_resumed(interrupted, monkeypatch):
    a_day_later(monkeypatch)
    assert night(interrupted, name="next").code == 0
    assert (interrupted.root / "runs/n-1/toy/evidence.json").exists()
    assert events(interrupted, "closed")[-1]["final"]


def test_a_damaged_old_record_does_not_stop_tonight(toy):
    toy.configure(EVAL_ONLY)
    night(toy)
    toy.write("runs/n/night.jsonl", (toy.root / "runs/n/night.jsonl").read_text().replace("toy", "tyo", 1))
    assert "night.jsonl is damaged at line 1" in night(toy).stderr
    assert night(toy, name="next").code == 0


def test_a_dry_run_shows_the_plan_and_writes_nothing(toy):
    paid(toy)
    toy.configure("[night]\nbudget = 5\nminutes = 30\n" + slot(time=7, budget=3) + EVAL_ONLY)
    before = set(toy.root.rglob("*"))
    done = night(toy, "--dry-run")
    assert (done.code, done.json["worst_case_usd"], done.json["seconds"]) == (0, pytest.approx(2.84), 1800)
    assert "7 s a cell, asks writer, at most $2.84" in done.stdout and "cut in proportion" in done.stdout
    assert {path for path in set(toy.root.rglob("*")) - before if "__pycache__" not in path.parts} == set()
    toy.configure(slot(provider="writter"))
    refused = night(toy, "--dry-run")
    assert refused.code == 2 and "Did you mean 'writer'?" in refused.stdout


def test_a_dry_run_promises_no_slot_more_than_the_night_has(toy):
    paid(toy)
    toy.configure("[night]\nbudget = 1\n" + slot())
    assert "at most $1.00" in night(toy, "--dry-run").stdout


def test_notify_gets_the_summary_once_with_the_variables_of_the_env_file(toy, monkeypatch):
    monkeypatch.setenv("NIGHT_TEST_KEY", "restored afterwards")
    toy.write("keys", "# mine\nexport NIGHT_TEST_KEY='dummy value'\n")
    script = "import os, sys; open('told', 'a').write(os.environ['NIGHT_TEST_KEY'] + '|' + sys.stdin.read())"
    toy.configure(
        f'[night]\nenv_file = "keys"\nnotify = {json.dumps([sys.executable, "-c", script])}' + EVAL_ONLY
    )
    done = night(toy)
    night(toy)
    key, _, told = (toy.root / "told").read_text().partition("|")
    assert (key, json.loads(told)) == ("dummy value", done.json)


def test_a_broken_notify_or_env_file_is_reported_and_the_night_stands(toy):
    toy.write("keys", "KEY = dummy-secret\n")
    toy.configure('[night]\nenv_file = "keys"\nnotify = "./absent --now"' + EVAL_ONLY)
    done = night(toy, "--quiet")
    assert done.code == 0
    assert "./absent could not start" in done.stderr and "keys, line 1" in done.stderr
    assert "dummy-secret" not in done.stderr


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("", "has no slots"),
        ("[[night.slots]]\nminutes = 3", "night.slots.0.problem is missing"),
        (slot(minuts=3), "Did you mean 'minutes'?"),
        (slot(minutes=0), "minutes cannot be 0"),
        (slot(wall_minutes=3), "use 'minutes'"),
        (slot(rotate=["a"]), "two or more different providers"),
        (slot(rotate=["a", "b"], provider="a"), "not both"),
        (slot(rotate=["a", "b"], eval_only=True), "cannot take 'rotate'"),
        ("[night]\ndeadline = 6", "deadline cannot be 6: write a local time"),
    ],
)
def test_a_mistake_in_the_table_is_named(toy, table, message):
    toy.configure(table)
    done = night(toy)
    assert done.code == 2 and message in done.stderr


def test_a_night_id_cannot_leave_the_runs_folder(toy):
    toy.configure(EVAL_ONLY)
    done = night(toy, name="../out")
    assert done.code == 2 and "--night-id cannot be '../out'" in done.stderr


def test_the_starter_night_can_run_and_calls_no_model(inline_toy, tmp_path):
    toy, fresh = inline_toy(), tmp_path / "fresh"
    toy.root = fresh
    toy.loop("init")
    done = toy.loop("night", "--dry-run")
    assert (done.code, done.json["worst_case_usd"]) == (0, 0)
    assert {each["asks"] for each in done.json["slots"]} == {"the tuner", "nobody"}
