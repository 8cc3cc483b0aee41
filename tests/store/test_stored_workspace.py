"""tests/fixtures/format-1 must open in every later version, so it is never rewritten."""

import shutil

import pytest

from tests.support import ROOT


@pytest.fixture
def stored(inline_toy):
    toy = inline_toy()
    shutil.rmtree(toy.root)
    shutil.copytree(ROOT / "tests/fixtures/format-1", toy.root)
    return toy


def test_it_verifies(stored):
    (found,) = stored.loop("verify").json["problems"]
    assert (found["faults"], found["not_rechecked"], found["champions"]) == ([], [], 1)


def test_it_reports(stored):
    assert stored.run("--run-id", "finished").json["promoted"]
    assert stored.loop("report").code == 0
    assert "Lower the excess." in stored.loop("show", "finished").stdout


def test_it_resumes_and_remembers(stored):
    result = stored.run("--run-id", "unfinished", "--provider", "tuner")
    assert result.statuses == ["promoted", "duplicate"]
    assert stored.loop("verify").json["problems"][0]["champions"] == 2


@pytest.mark.parametrize(
    ("file", "command"),
    [
        ("runs/unfinished/toy/ledger.jsonl", ("run", "--problem", "toy", "--run-id", "unfinished")),
        ("memory/toy/journal.jsonl", ("run", "--problem", "toy")),
        ("best/toy/history.jsonl", ("rollback", "--problem", "toy")),
        ("best/toy/confirmation.json", ("verify",)),
        ("best/toy/solutions/a.json", ("verify",)),
    ],
)
def test_a_file_of_a_newer_format_is_refused_and_left_untouched(stored, file, command):
    path = stored.root / file
    newer = path.read_bytes().replace(b'"format":1', b'"format":2').replace(b'"format": 1', b'"format": 2')
    path.write_bytes(newer)
    result = stored.loop(*command)
    assert result.code != 0
    assert f"{path.name} has format 2" in result.stdout + result.stderr
    assert path.read_bytes() == newer


def test_a_run_that_was_killed_just_after_its_promotion_still_knows_it(stored):
    folder = stored.root / "runs/finished/toy"
    lines = (folder / "ledger.jsonl").read_bytes().splitlines(keepends=True)
    (folder / "ledger.jsonl").write_bytes(b"".join(lines[:-2]))
    evidence = (folder / "evidence.json").read_bytes()
    shutil.rmtree(stored.folder / "challengers")  # The problem and the provider are put back as they were.
    stored.add_provider("one")
    assert stored.run("--run-id", "finished").json["promoted"]
    assert (folder / "evidence.json").read_bytes() == evidence
    (found,) = stored.loop("verify").json["problems"]
    assert (found["faults"], found["champions"]) == ([], 1)
