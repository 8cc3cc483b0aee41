"""A run that is cut anywhere resumes, loses nothing, repeats nothing, and reaches the same verdict."""

import hashlib
import itertools
import json
import random
import shutil
import signal
import time
from collections import Counter
from pathlib import Path

import pytest

from nightloop import files
from nightloop.models.transports.contract import Reply
from nightloop.store.chain import Chain
from tests.toy import Toy, finish, proposal, solver, wait_until

QUICK = ("--run-id", "night", "--iters", 1, "--development-seeds", 1)
REPLIES = {
    "generation": proposal(solver("undefined")),
    "repair": proposal(solver(5)),
    "review": "VERDICT: pass",
}


class Cut(BaseException):
    """Like `kill -9`: nothing in the product catches it."""


def assert_whole_champion(root):
    best = root / "best" / "toy"
    assert (best / "solver.py").exists() == (best / "confirmation.json").exists()
    if (best / "solver.py").exists():
        stated = json.loads((best / "confirmation.json").read_bytes())["candidate_hash"]
        assert hashlib.sha256((best / "solver.py").read_bytes()).hexdigest() == stated


def assert_nothing_lost_or_repeated(toy, before):
    after = toy.events("night")
    assert after[: len(before)] == before
    cells = Counter((event["candidate"], event["position"]) for event in toy.events("night", "raced"))
    cells.update(
        (event["candidate"], "pair", event["pair"]["index"]) for event in toy.events("night", "paired")
    )
    assert set(cells.values()) == {1}


@pytest.fixture
def scripted(monkeypatch):
    """Stands in for the provider's process, and counts the calls that it serves."""
    served = Counter()

    class Scripted:
        def call(self, request, cancel):
            served[request.purpose] += 1
            return Reply(text=REPLIES.get(request.purpose, "A lesson."), cost_usd=0.004)

    monkeypatch.setattr("nightloop.models.client.open_transport", lambda settings: Scripted())
    monkeypatch.setattr("nightloop.running.leave_page", lambda *arguments, **options: None)  # slow
    return served


@pytest.mark.slow
@pytest.mark.parametrize("stride", [pytest.param(1, marks=pytest.mark.slow), 11])
def test_a_cut_after_every_ledger_event(inline_toy, scripted, monkeypatch, lines_to_cut):
    append = Chain.append
    for line in lines_to_cut:
        toy = inline_toy(f"cut-{line}", challenger=solver(8))
        toy.add_provider("one")
        scripted.clear()

        def append_and_cut(chain, values, line=line):
            written = append(chain, values)
            if chain.path.name == "ledger.jsonl" and written.number == line:
                raise Cut
            return written

        with monkeypatch.context() as patch:
            patch.setattr(Chain, "append", append_and_cut)
            try:
                toy.run(*QUICK)
                break
            except Cut:
                before = toy.events("night")
        assert_whole_champion(toy.root)
        result = toy.run(*QUICK).json
        assert_nothing_lost_or_repeated(toy, before)
        lost = [event for event in toy.events("night", "call_ended") if event["failure"]]
        assert all(event["cost_usd"] == 0.01 for event in lost)
        assert scripted["generation"] <= 1 and scripted["repair"] <= 1
        # A proposal that was lost in flight is paid for and not asked again, so then the challenger wins.
        expected = (
            solver(8) if toy.events("night", "unanswered") and len(result["candidates"]) < 3 else solver(5)
        )
        assert (result["promoted"], (toy.root / "best/toy/solver.py").read_text()) == (True, expected), line
        assert toy.loop("verify").code == 0
        shutil.rmtree(toy.root)
    assert line > 60


@pytest.mark.parametrize("can_swap", [True, False])
@pytest.mark.slow
def test_a_cut_at_every_step_of_a_promotion(inline_toy, scripted, monkeypatch, can_swap):
    if not can_swap:
        monkeypatch.setattr(files, "_swap", lambda first, second: False)
    ready = inline_toy("ready", challenger=solver(8))
    ready.run("--iters", 0)
    second = ("--run-id", "night", "--iters", 0, "--candidate", ready.write("mine.py", solver(5)))

    def cut(*arguments, **options):
        raise Cut

    with monkeypatch.context() as patch, pytest.raises(Cut):
        patch.setattr("nightloop.engine.driver.write_evidence_and_promote", cut)
        ready.run(*second)

    for step in itertools.count(1):
        toy = inline_toy(f"cut-{step}")
        shutil.copytree(ready.root, toy.root, dirs_exist_ok=True)
        taken = itertools.count(1)

        def cutting(real, step=step, taken=taken):
            return lambda *arguments, **options: (cut if next(taken) >= step else real)(*arguments, **options)

        with monkeypatch.context() as patch:
            for owner, name in ((Path, "replace"), (Path, "rename"), (files, "_swap"), (Chain, "append")):
                patch.setattr(owner, name, cutting(getattr(owner, name)))
            patch.setattr(shutil, "rmtree", cutting(shutil.rmtree, taken=taken))
            try:
                toy.run(*second)
                break
            except Cut:
                pass
        assert_whole_champion(toy.root)
        (found,) = toy.loop("verify").json["problems"]
        assert found["champions"] in (1, 2) and not found["faults"], step
        assert toy.run(*second).json["promoted"]
        assert toy.loop("verify").json["problems"][0]["champions"] == 2
        shutil.rmtree(toy.root)
    assert step > 10


@pytest.mark.slow
def test_real_runs_killed_at_seeded_moments(tmp_path):
    toy, moments = Toy(tmp_path, challenger=solver(5)), random.Random(7)
    arguments = ("run", "--problem", "toy", *QUICK)
    for _ in range(5):
        lines = len(toy.events("night")) + moments.randint(1, 12)
        process = toy.start(*arguments)
        wait_until(
            lambda process=process, lines=lines: (
                len(toy.events("night")) >= lines or process.poll() is not None
            )
        )
        time.sleep(moments.random() / 20)
        process.kill()
        finish(process)
        assert_whole_champion(toy.root)
    before = toy.events("night")
    assert toy.loop(*arguments).statuses == ["promoted"]
    assert_nothing_lost_or_repeated(toy, before)
    assert len(toy.events("night", "resumed")) >= 4
    assert toy.loop("verify").code == 0


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, pytest.param(signal.SIGTERM, marks=pytest.mark.slow)])
def test_a_signal_stops_a_run_as_resumable_and_its_call_is_charged(tmp_path, number):
    toy = Toy(tmp_path, challenger="import time\n" + solver("time.sleep(600)"))
    toy.add_provider("one", generation=["sleep 600"])
    process = toy.start("run", "--problem", "toy", "--time", 600, *QUICK)
    (prompt,) = wait_until(lambda: list(toy.root.glob("prompts/one/generation/*")))
    busy = toy.run("--run-id", "night")
    assert busy.code == 3 and f"process {process.pid}" in busy.stderr
    process.send_signal(number)
    result = finish(process, timeout=60)
    assert (result.code, result.json["status"], result.json["resumable"]) == (1, "interrupted", True)
    assert result.json["spent_usd"] == 0.01
    provider = Path("/proc", prompt.name.partition("-")[2], "cmdline")
    wait_until(lambda: not provider.exists() or not provider.read_bytes())


@pytest.fixture
def paused(inline_toy):
    toy = inline_toy(challenger=solver(5))
    toy.write(".nightloop/paused", "")
    assert toy.run(*QUICK, "--budget", 5, "--wall-minutes", 60).json["status"] == "paused"
    (toy.root / ".nightloop/paused").unlink()
    toy.ledger = toy.root / "runs/night/toy/ledger.jsonl"
    return toy


@pytest.mark.slow
def test_a_finished_run_only_prints_its_result_again(paused):
    first, cells = paused.run(*QUICK).json, len(paused.pool.cells)
    ledger = paused.ledger.read_bytes()
    again = paused.run(*QUICK)
    assert again.json == first and "had already finished" in again.stderr
    assert (len(paused.pool.cells), paused.ledger.read_bytes()) == (cells, ledger)


def test_a_finished_run_is_not_passed_off_as_the_answer_to_another_question(inline_toy):
    toy = inline_toy()
    command = ("--run-id", "night", "--iters", 0, "--candidate", toy.write("mine.py", solver(5)))
    assert toy.run(*command).json == toy.run(*command).json
    mission = toy.write("mission.toml", 'hypothesis = "Less is more."\nmin_effect = 0.2\nbudget = 1\n')
    for change in (("--time", 9), ("--eval-only",), ("--dry-run",), ("--mission", mission)):
        refused = toy.run(*command, *change)
        assert refused.code == 2 and change[0] in refused.stderr
    toy.write("mine.py", solver(4))
    refused = toy.run(*command)
    assert refused.code == 2 and "--candidate" in refused.stderr


def test_a_finished_run_prints_its_result_once_its_input_files_are_gone(inline_toy):
    toy = inline_toy()
    mission = toy.write("mission.toml", 'hypothesis = "Less is more."\nmin_effect = 0.01\nbudget = 1\n')
    mine = toy.write("mine.py", solver(5))
    command = ("--run-id", "night", "--iters", 0, "--candidate", mine, "--mission", mission)
    first = toy.run(*command).json
    assert first["promoted"] and toy.run(*command).json == first
    mine.unlink()
    mission.unlink()
    assert toy.run(*command).json == first


def test_a_dry_run_of_a_resume_shows_the_runs_own_settings(paused):
    plan = paused.run("--run-id", "night", "--dry-run").json
    assert (plan["iterations"], plan["budget_usd"]) == (1, 5)
    assert paused.run("--run-id", "night", "--dry-run", "--time", 9).code == 2


@pytest.mark.parametrize(
    "change", [("--time", 9), ("--alpha", 0.1), ("--targets", "a"), ("--budget", 4), ("--wall-minutes", 30)]
)
def test_resuming_with_other_settings_is_refused_by_name(paused, change):
    ledger = paused.ledger.read_bytes()
    refused = paused.run(*QUICK, *change)
    assert refused.code == 2 and change[0] in refused.stderr
    assert paused.ledger.read_bytes() == ledger


def test_a_limit_that_the_run_began_without_is_refused_in_plain_words(paused):
    refused = paused.run(*QUICK, "--deadline-epoch", 4e9)
    assert refused.code == 2 and "it was started without --deadline-epoch, and a limit" in refused.stderr


def test_resuming_after_the_problem_changed_is_refused_by_name(paused):
    paused.write("problems/toy/brief.md", "New.")
    refused = paused.run(*QUICK)
    assert refused.code == 2 and "brief.md" in refused.stderr


@pytest.mark.slow
def test_raising_a_limit_is_allowed_and_recorded(paused):
    assert paused.run(*QUICK, "--budget", 6).json["promoted"]
    assert paused.events("night", "resumed")[0]["limits"] == {
        "budget": 6,
        "wall_minutes": 60,
        "deadline_epoch": None,
        "gpu_minutes": None,
    }


@pytest.mark.slow
def test_a_torn_last_line_is_dropped(paused):
    paused.ledger.write_bytes(paused.ledger.read_bytes() + b'{"hash":"12')
    assert paused.run(*QUICK).json["promoted"]


def test_earlier_damage_is_refused_by_line_number(paused):
    damaged = paused.ledger.read_bytes().replace(b'"alpha":0.01', b'"alpha":0.09')
    paused.ledger.write_bytes(damaged)
    refused = paused.run(*QUICK)
    assert refused.code == 1 and "damaged at line 1" in refused.stderr
    assert paused.ledger.read_bytes() == damaged
