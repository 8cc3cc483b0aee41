"""A real night in a process of its own, steered from this one."""

import shlex

import pytest

from nightloop.store.control import Control
from nightloop.store.workspace import Workspace
from tests.night.nights import EVAL_ONLY, events, night, slot, statuses
from tests.toy import finish, proposal, solver, wait_until

NIGHT = ("night", "--night-id", "n")


@pytest.fixture
def toy(inline_toy):
    """Its first slot races one paid candidate, and then hangs in a second call."""
    toy = inline_toy()
    toy.add_provider("writer", generation=[proposal(solver(20)), "sleep 200", proposal(solver(21))])
    toy.configure("[night]\nbudget = 1" + slot(iters=3, workers=1, postmortem_limit=0) + EVAL_ONLY)
    return toy


@pytest.fixture
def hanging(toy):
    process = toy.start(*NIGHT)
    try:
        wait_until(lambda: len(toy.prompts("writer", "generation")) == 2 and toy.events("n-1", "judged"))
        yield process
    finally:
        process.kill()
        process.communicate()


@pytest.mark.slow
def test_a_killed_night_leaves_no_lock_and_resumes_with_time_and_spend_counted(toy, hanging):
    for name in ("n", "other"):
        second = night(toy, name=name)
        assert second.code == 3 and f"process {hanging.pid} on" in second.stderr
    hanging.kill()
    hanging.wait()
    left = toy.loop("status").json
    assert left["nights"] == left["runs"] == []
    assert [(each["id"], each["status"]) for each in left["resumable"]] == [("n", "interrupted")]
    before = left["last_night"]
    assert before["spent_usd"] == 0.02 and before["seconds"] > 0
    done = finish(toy.start(*shlex.split(left["resumable"][0]["command"])[1:]))
    assert (done.code, statuses(done)) == (0, ["completed", "completed"])
    assert done.json["spent_usd"] > before["spent_usd"]
    attempts = [each["seconds"] for each in events(toy, "returned")]
    assert attempts[0] == pytest.approx(before["seconds"], abs=0.1)
    assert done.json["seconds"] == pytest.approx(sum(attempts), abs=0.2)


@pytest.mark.slow
def test_a_paused_night_waits_and_goes_on_by_itself(toy, hanging):
    status = toy.loop("status")
    (live,), (run,) = status.json["nights"], status.json["runs"]
    assert (live["status"], [each["status"] for each in live["slots"]]) == ("running", ["running", "waiting"])
    assert str(hanging.pid) in run["holder"] and run["cells"] > 0 and 0 < run["seconds_left"] <= 3600
    assert "Racing, asking writer" in status.stdout and "$0.02 of $1.00" in status.stdout
    assert toy.loop("report").json["summary"].startswith("This night (n): running")
    assert toy.loop("pause").json["reached"] == ["n"]
    wait_until(lambda: events(toy, "returned"))
    paused = toy.loop("status").json
    assert (paused["nights"][0]["status"], paused["runs"], paused["resumable"]) == ("paused", [], [])
    assert "n goes on by itself" in toy.loop("resume").stdout
    done = finish(hanging)
    assert (done.code, statuses(done)) == (0, ["completed", "completed"])


@pytest.mark.slow
def test_stop_writes_the_evidence_and_a_scheduled_night_that_waited_still_runs(toy, hanging):
    toy.write("loop.toml", 'sandbox = "process"\n' + EVAL_ONLY)
    scheduled = toy.start("night", "--scheduled", "--night-id", "tonight")
    try:
        assert "Waiting for it to end" in scheduled.stderr.readline()
        assert toy.loop("stop").json["reached"] == ["n"]
        done = finish(hanging)
        assert finish(scheduled).code == 0
    finally:
        scheduled.kill()
    assert (done.code, done.json["status"], statuses(done)) == (1, "stopped", ["completed", "skipped"])
    assert (toy.root / "runs/n-1/toy/evidence.json").exists()
    assert toy.loop("status").json["resumable"] == []


def test_resume_prints_a_command_that_continues_a_paused_run(inline_toy):
    toy = inline_toy("with space", challenger=solver(5))
    toy.loop("pause")
    assert toy.run("--run-id", "r").json["status"] == "paused"
    (waiting,) = toy.loop("resume").json["resumable"]
    done = toy.loop(*shlex.split(waiting["command"])[1:])
    assert (done.json["run_id"], done.json["promoted"]) == ("r", True)
    assert "Nothing is running" in toy.loop("stop").stdout


@pytest.mark.parametrize("command", ["status", "pause", "resume", "stop", "prune"])
def test_a_mistyped_workspace_is_refused(inline_toy, command):
    toy = inline_toy()
    toy.root /= "absent"
    assert toy.loop(command).code == 2 and not toy.root.exists()


def test_status_names_a_damaged_ledger(inline_toy):
    toy = inline_toy()
    toy.write("runs/r/toy/ledger.jsonl", "{}\n{}\n")
    assert "runs/r/toy/ledger.jsonl is damaged" in toy.loop("status").stdout


def test_a_mistake_in_loop_toml_does_not_hide_that_the_request_was_made(inline_toy):
    toy = inline_toy()
    control = Control(Workspace(toy.root))
    toy.configure("budgte = 3")
    assert "The workspace is paused. But " in toy.loop("pause").stderr and control.paused
    assert "The workspace is not paused now. But " in toy.loop("resume").stderr and not control.paused
    assert "Whatever is at work is stopping. But " in toy.loop("stop").stderr and control.stopped
