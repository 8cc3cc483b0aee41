"""Damage is named with its remedy, and a repair gives back no alpha."""

import shutil

import pytest

from nightloop.engine.state.history import History
from nightloop.store.workspace import Workspace
from tests.toy import PROBLEM, solver


def race(toy, excess):
    return toy.run("--iters", 0, "--candidate", toy.write("candidate.py", solver(excess)))


@pytest.fixture
def toy(inline_toy):
    toy = inline_toy()
    result = race(toy, 5)
    assert result.json["promoted"]
    toy.journal = toy.root / "memory/toy/journal.jsonl"
    toy.champion = next((toy.root / "best/toy/champions").glob("0001-*"))
    toy.beaten = toy.events(result.json["run_id"], "frozen")[0]["champion"]
    return toy


def spent(toy):
    return History(Workspace(toy.root), "toy").lifetime_spent(toy.beaten)


DAMAGE = {
    "a changed word": lambda data: data.replace(b'"opened"', b'"opxned"', 1),
    "a changed hash": lambda data: data[:12] + b"x" + data[13:],
    "a lost first line": lambda data: data.partition(b"\n")[2],
    "a lost newline": lambda data: data.replace(b"\n", b" ", 1),
    "a changed last newline": lambda data: data[:-1] + b" ",
    "an unreadable last line": lambda data: data[:-2] + b"\n",
    "zeros": lambda data: bytes(400) + data[400:],
    "emptied": lambda data: b"",
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_journal_is_named_and_repaired_with_its_alpha(toy, damage):
    before, damaged = spent(toy), DAMAGE[damage](toy.journal.read_bytes())
    toy.journal.write_bytes(damaged)
    (toy.journal.parent / "index.sqlite").unlink()
    (fault,) = toy.loop("verify").json["faults"]
    assert "memory/toy/journal.jsonl" in fault and "loop repair --problem toy" in fault
    assert toy.loop("repair").code == 0
    kept = [path.read_bytes() for path in toy.journal.parent.glob("journal.damaged-*")]
    assert kept == ([damaged] if damaged else [])
    assert 0 < before <= spent(toy) < 0.05
    assert toy.loop("repair").json["repairs"] == []
    assert race(toy, 2).json["promoted"]
    assert toy.loop("verify").json["faults"] == []


@pytest.mark.parametrize("has_index", [True, False])
def test_alpha_that_no_ledger_or_evidence_holds_is_still_not_given_back(toy, has_index):
    before = spent(toy)
    race(toy, 7)
    toy.loop("rollback", "--problem", "toy")
    race(toy, 12)
    shutil.rmtree(toy.root / "best")
    shutil.rmtree(toy.root / "runs")
    toy.journal.write_bytes(DAMAGE["a changed word"](toy.journal.read_bytes()))
    assert "loop repair" in race(toy, 4).stdout
    if not has_index:
        (toy.journal.parent / "index.sqlite").unlink()
    assert ("cannot be known" in toy.loop("repair").stdout) != has_index
    assert spent(toy) == before if has_index else spent(toy) >= before


def test_doctor_names_damage(toy, monkeypatch):
    monkeypatch.setattr("nightloop.commands.doctor.diagnose", lambda name: None)
    toy.journal.write_bytes(DAMAGE["a changed word"](toy.journal.read_bytes()))
    result = toy.loop("doctor")
    assert result.code == 1 and "loop repair --problem toy" in result.stdout


def test_a_damaged_ledger_is_named_though_nothing_was_promoted(inline_toy):
    toy = inline_toy()
    ledger = toy.root / "runs" / race(toy, 12).json["run_id"] / "toy/ledger.jsonl"
    ledger.write_bytes(ledger.read_bytes().replace(b"raced", b"rxced", 1))
    (fault,) = toy.loop("verify").json["faults"]
    assert "ledger.jsonl is damaged" in fault and "backup" in fault


@pytest.mark.parametrize("pattern", ["evidence.json", "solutions/*", "problem/problem.py"])
def test_no_run_builds_on_damaged_evidence_until_it_is_restored(toy, pattern):
    path = next(toy.champion.glob(pattern))
    path.write_bytes(path.read_bytes() + b" ")
    refused = race(toy, 2)
    assert refused.code != 0 and path.name in refused.stdout and "loop repair" in refused.stdout
    assert toy.loop("repair").code == 0
    assert race(toy, 2).json["promoted"]


def test_verify_says_ok_only_if_it_rechecked_everything(toy):
    assert "toy: ok" in toy.loop("verify").stdout
    toy.write("problems/toy/problem.py", PROBLEM + "# changed\n")
    assert "toy: NO VALUE RECHECKED" in toy.loop("verify").stdout
    race(toy, 2)
    assert "toy: ONLY PARTLY RECHECKED" in toy.loop("verify").stdout


@pytest.mark.parametrize("in_a_race", [False, True])
def test_a_champion_that_a_mended_verifier_refuses_is_withdrawn(toy, in_a_race):
    toy.write("problems/toy/problem.py", PROBLEM.replace("solution < 0", "solution < 6"))
    if in_a_race:  # The candidate fails on the second target, so the champion runs but is not replaced.
        race(toy, "20 if instance['base'] == 107 else 3")
    else:
        toy.run("--eval-only")
    (fault,) = toy.loop("verify").json["faults"]
    assert "withdrawn" in fault and "loop rollback --problem toy --to 0" in fault
    assert fault in toy.loop("report").json["failed"]
    assert toy.loop("approve", "--problem", "toy", "--yes").code != 0
    toy.write("problems/toy/problem.py", PROBLEM)
    toy.run("--eval-only")
    assert toy.loop("verify").json["faults"] == []


@pytest.mark.parametrize("lose", [lambda path: path.write_bytes(b""), lambda path: path.unlink()])
def test_no_run_starts_on_a_journal_that_has_gone(toy, lose):
    lose(toy.journal)
    refused = race(toy, 2)
    assert refused.code and "loop repair --problem toy" in " ".join((refused.stdout + refused.stderr).split())
    assert any("loop repair --problem toy" in line for line in toy.loop("report").json["failed"])
    assert toy.loop("repair").code == 0 and race(toy, 2).json["promoted"]


def test_the_morning_says_that_a_new_champion_has_gone(toy):
    shutil.rmtree(toy.root / "best/toy")
    assert any("best/toy is missing" in line for line in toy.loop("report").json["failed"])
