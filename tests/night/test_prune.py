import os

import pytest

from nightloop.files import read_tree
from nightloop.store.locks import hold
from tests.night.nights import EVAL_ONLY, night, slot
from tests.study.conftest import ToyStudy
from tests.toy import proposal, solver


@pytest.fixture
def toy(inline_toy):
    toy = inline_toy(challenger=solver(5))
    toy.run("--run-id", "won", "--iters", "0")
    toy.run("--run-id", "idle", "--eval-only")
    return toy


def prune(toy, *arguments):
    return toy.loop("prune", "--older-than", "0", *arguments).json


def test_only_what_nothing_needs_is_deleted(toy):
    toy.loop("rollback", "--problem", "toy")
    toy.configure(EVAL_ONLY + slot(problem="absent"))
    night(toy)
    toy.loop("pause")
    toy.run("--run-id", "paused")
    kept = [read_tree(toy.root / name) for name in ("best", "memory")]
    pruned = prune(toy)
    assert pruned["removed"] == ["idle/toy"] and pruned["freed_bytes"] > 0
    assert pruned["kept"] == {"behind a champion": 1, "part of an unfinished night": 1, "can be resumed": 1}
    assert {path.name for path in (toy.root / "runs").iterdir()} == {"won", "paused", "n", "n-1"}
    assert kept == [read_tree(toy.root / name) for name in ("best", "memory")]
    assert toy.loop("verify").code == 0


def test_a_run_goes_once_it_is_old_and_never_in_a_dry_run(toy):
    ledger = toy.root / "runs/idle/toy/ledger.jsonl"
    assert toy.loop("prune").json["removed"] == []
    os.utime(ledger, (0, ledger.stat().st_mtime - 31 * 86400))
    assert toy.loop("prune", "--dry-run").json["removed"] == ["idle/toy"] and ledger.exists()
    assert toy.loop("prune").json["removed"] == ["idle/toy"] and not ledger.exists()


def test_a_locked_run_stays(toy):
    with hold(toy.root / "runs/idle/toy/.run.lock", "The run"):
        assert prune(toy)["kept"]["at work"] == 1


def test_every_run_stays_if_the_champions_cannot_be_read(toy):
    (toy.root / "best/toy/history.jsonl").unlink()
    assert prune(toy)["kept"] == {"its problem's champions cannot be read": 2}


def test_a_link_out_of_runs_is_not_followed(toy, tmp_path):
    (toy.root / "runs/idle").rename(tmp_path / "archive")
    (toy.root / "runs/idle").symlink_to(tmp_path / "archive")
    assert prune(toy)["removed"] == []


@pytest.mark.parametrize("days", ["-1", "nan"])
def test_a_bad_age_is_refused(inline_toy, days):
    done = inline_toy().loop("prune", "--older-than", days)
    assert done.code == 2 and f"cannot be {days}" in done.stderr


@pytest.mark.slow
def test_a_study_can_still_write_its_paper(inline_toy):
    replies = {"generation": [proposal(solver(30))]}
    study = ToyStudy(inline_toy(challenger=solver(20)), "# Less excess\n\nProblem: toy\n", replies)
    assert study.run().code == 0
    assert prune(study.toy)["kept"] == {"part of a study": 2}
    (study.folder / "paper" / "paper.md").unlink()
    assert study.run().code == 0 and "Refuted" in study.paper
