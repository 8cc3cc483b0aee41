"""A broken machine, or a broken problem, is not a bad solver."""

import errno
import itertools
import os
import time

import pytest

from nightloop.errors import MachineError
from tests.toy import Toy, solver

NIGHT = ("--run-id", "night", "--iters", 0)


def test_a_fault_is_retried_and_counts_against_nobody(inline_toy):
    toy = inline_toy(challenger=solver(5))
    toy.pool.faults += [MachineError("the daemon hiccuped")] * 2
    assert toy.run(*NIGHT).statuses == ["promoted"]
    assert len(toy.events("night", "job_faulted")) == 2


@pytest.mark.in_order("The three faults all strike the same job only if there is one worker.")
def test_a_lasting_fault_stops_the_run_as_resumable(inline_toy):
    toy = inline_toy(challenger=solver(5))
    toy.pool.faults += [MachineError("the daemon is gone")] * 3
    stopped = toy.run(*NIGHT)
    assert (stopped.code, stopped.json["status"], stopped.statuses) == (1, "worker_unavailable", ["smoke"])
    assert "the daemon is gone" in stopped.stdout
    assert toy.run(*NIGHT).statuses == ["promoted"]


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
@pytest.mark.parametrize("writes", [0, 9, 40, 75, 110])
def test_a_disk_that_fails_at_any_point_leaves_a_resumable_run(inline_toy, monkeypatch, code, writes):
    toy, written = inline_toy(challenger=solver(5)), itertools.count()

    def fsync(descriptor):
        if next(written) >= writes:
            raise OSError(code, os.strerror(code))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        stopped = toy.run(*NIGHT)
    assert (stopped.code, stopped.json["status"]) == (1, "interrupted")
    assert os.strerror(code) in stopped.stdout
    assert toy.run(*NIGHT).statuses == ["promoted"]
    assert toy.loop("verify").code == 0


@pytest.mark.parametrize("jump", [-86400, 86400])
def test_a_clock_that_jumps_changes_no_verdict(inline_toy, monkeypatch, jump):
    toy, now = inline_toy(challenger=solver(5)), time.time
    monkeypatch.setattr(time, "time", lambda: now() + jump * (len(toy.pool.cells) > 5))
    result = toy.run(*NIGHT, "--wall-minutes", 60)
    assert result.statuses == ["promoted"]
    assert result.json["seconds"] < 600


def test_sleeping_through_the_deadline_ends_the_run_with_its_evidence(inline_toy, monkeypatch):
    toy, now = inline_toy(challenger=solver(5)), time.time
    deadline = now() + 3600
    monkeypatch.setattr(time, "time", lambda: now() + 7200 * (len(toy.pool.cells) > 5))
    result = toy.run(*NIGHT, "--deadline-epoch", deadline)
    assert (result.code, result.json["stop_reason"], result.statuses) == (0, "deadline", ["unfinished"])
    assert (toy.root / "runs/night/toy/evidence.json").exists()


def test_a_deadline_that_allows_no_work_is_no_success(inline_toy):
    result = inline_toy(challenger=solver(5)).run(*NIGHT, "--deadline-epoch", time.time() + 2)
    assert (result.code, result.json["status"], result.json["cells"]) == (1, "no_work", 0)


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("return {}[solution]", "crashed with KeyError"),
        ("__import__('time').sleep(5)", "did not return"),
        ("return 'high'", "not a number"),
    ],
)
def test_a_broken_verifier_stops_the_run_and_is_blamed(inline_toy, body, said):
    toy = inline_toy(challenger=solver(5), manifest="verifier_seconds = 1")
    source = toy.folder / "problem.py"
    source.write_text(f"{source.read_text()}\ndef evaluate(instance, solution):\n    {body}\n")
    result = toy.run(*NIGHT)
    assert (result.code, result.json["status"], result.statuses) == (1, "error", ["smoke"])
    assert said in result.json["detail"] and "evaluate()" in result.json["detail"]


@pytest.mark.slow
def test_spaces_accents_and_the_c_locale(tmp_path):
    toy = Toy(tmp_path / "mon dossier d'été", challenger="# \N{MINUS SIGN} é\n" + solver(5))
    locale = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    assert toy.run(*NIGHT, "--development-seeds", 1, **locale).statuses == ["promoted"]
    assert "\N{MINUS SIGN}" in (toy.root / "best/toy/solver.py").read_text(encoding="utf-8")
    assert toy.loop("verify", **locale).code == 0


def test_an_unwritable_workspace_is_refused_before_its_memory_is_opened(inline_toy, monkeypatch):
    toy = inline_toy(challenger=solver(5))
    toy.run("--iters", 0)

    def read_only(*arguments):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    monkeypatch.setattr("os.access", lambda path, mode: not mode & os.W_OK)
    monkeypatch.setattr("fcntl.flock", read_only)
    refused = toy.run(*NIGHT)
    assert refused.code == 2 and "Cannot write in" in refused.stderr
