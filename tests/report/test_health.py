"""The morning names each failure with what to do about it."""

from typing import get_args

import pytest

from nightloop.models.transports.contract import FailureKind
from tests.night.nights import night, slot
from tests.report.mornings import promoted
from tests.toy import proposal, solver

CRASHING = "def solve(instance, seconds, seed):\n    raise RuntimeError('no')\n"


def test_a_model_whose_candidates_are_all_broken_is_a_failure(inline_toy):
    toy = inline_toy()
    toy.add_provider("bad", generation=[proposal(CRASHING)], repair=[proposal(CRASHING + "x = 1\n")])
    toy.add_provider("good", generation=[proposal(solver(5), "Halve the excess.")])
    run = toy.run("--run-id", "first", "--iters", 1)
    report = toy.loop("report")
    (failure,) = report.json["failed"]
    assert run.code == 0 and "from bad was usable" in failure and "loop show first c" in failure
    bad, good = (report.json["providers"][name] for name in ("bad", "good"))
    assert (bad["usable"], good["usable"]) == (0, 1) and bad["candidates"] > 0
    assert round(bad["spent_usd"] + good["spent_usd"], 8) == report.json["spent_usd"]
    assert "1 of 1 candidate usable" in report.stdout and "Halve the excess." in report.json["changed"][0]


def test_a_failed_call_is_counted_by_kind_and_has_a_remedy(inline_toy):
    toy = inline_toy()
    toy.add_provider("one", generation=["exit 77"])
    toy.add_provider("two", generation=[proposal(solver(30))])
    toy.run("--iters", 1)
    result = toy.loop("report").json
    assert result["providers"]["one"]["failures"] == {"login": 1}
    assert "1 call to one failed (login). Log in again" in result["failed"][0]


def test_every_kind_of_failure_has_its_own_remedy():
    from nightloop.report.health import REMEDIES

    assert set(get_args(FailureKind)) - {"cancelled"} <= set(REMEDIES)


@pytest.mark.slow
def test_an_earlier_nights_promotion_is_not_last_nights(inline_toy):
    toy = inline_toy(challenger=solver(5))
    toy.configure(slot(iters=0))
    assert night(toy, name="monday").json["slots"][0]["promoted"]
    night(toy, name="tuesday")
    result = toy.loop("report").json
    assert result["summary"].startswith("Last night (tuesday)") and result["changed"] == []
    assert [run["run_id"] for run in result["runs"]] == ["tuesday-1"]
    toy.run("--run-id", "by-hand", "--candidate", toy.write("mine.py", solver(2)))
    result = toy.loop("report").json
    assert "1 other run since" in result["summary"]
    assert result["changed"][0].startswith("toy (by-hand, outside the night): new champion")


def test_damage_to_the_journal_and_to_evidence_is_named(inline_toy):
    toy = promoted(inline_toy)
    journal = toy.root / "memory/toy/journal.jsonl"
    journal.write_bytes(journal.read_bytes().replace(b'"opened"', b'"opxned"', 1))
    evidence = next(toy.root.glob("best/toy/champions/0001-*/evidence.json"))
    evidence.write_bytes(evidence.read_bytes() + b" ")
    failed = toy.loop("report").json["failed"]
    assert any("journal.jsonl is damaged" in line for line in failed)
    assert "loop repair --problem toy" in failed[0]
    assert any("evidence.json" in line for line in failed)
    assert all("loop repair" in line for line in failed)


def test_the_leader_is_named(inline_toy):
    toy = inline_toy()
    run = toy.run("--iters", 0, "--candidate", toy.write("mine.py", solver(9.9)), "--min-effect", 0.2)
    report = toy.loop("report")
    assert report.json["leaders"]["toy"]["hash"] == run.json["leader"]["hash"]
    assert f"Leader   toy: {run.json['leader']['hash'][:12]}" in report.stdout
