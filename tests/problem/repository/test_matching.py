"""`must_match`, `host_timed` and the default floor. The workers are scripted."""

import pytest

from nightloop.config.tables import validate
from nightloop.errors import UsageError
from nightloop.problem.repository.contract import Benchmark
from nightloop.problem.repository.metric import printed_to_match
from tests.problem.repository.project import COST, Project

MATCH = 'must_match = ["checksum"]\n'


@pytest.mark.parametrize(("checksum", "kind"), [("seed + 1", "mismatch"), ("None", "infeasible")])
def test_a_fast_wrong_patch_is_refused_by_the_race_and_by_try(inline_toy, checksum, kind):
    project = Project(inline_toy(), benchmark=COST + MATCH)
    wrong = {"src/a": "1\n", "src/sum": checksum}
    (candidate,) = project.night(wrong).json["candidates"]
    assert candidate["status"] == "failed" and kind in candidate["reason"]
    assert "checksum" in candidate["reason"]
    for against in ([], ["--against", project.patch(wrong)]):  # Agreeing with a wrong parent is no excuse.
        tried = project.loop("try", project.patch(wrong), "--json", *against).json
        assert (tried["finding"], tried["failures"][0]["kind"]) == ("failed", kind)


def test_a_patch_that_is_right_only_on_the_races_seeds_fails_its_confirmation(inline_toy):
    rehearsal = Project(inline_toy("rehearsal"), benchmark=COST + MATCH)
    rehearsal.night({"src/a": "1\n"}, "--run-id", "one")
    seeds = {event["cell"]["draw"]["seed"] for event in rehearsal.events("one", "raced")}
    project = Project(inline_toy(), benchmark=COST + MATCH)
    night = project.night({"src/a": "1\n", "src/sum": f"seed if seed in {seeds} else 0"}, "--run-id", "two")
    assert night.statuses == ["failed"] and project.events("two", "confirmation_opened")
    assert night.json["candidates"][0]["reason"].endswith("on the same seed, and must match")


def test_a_sibling_must_match_too_and_its_values_are_not_told(inline_toy):
    sibling = f'[benchmarks.other]\ncommand = "other"\n{COST}{MATCH}'
    project = Project(inline_toy(), 'shared = ["src"]', COST + MATCH + sibling)
    (candidate,) = project.night({"src/a": "1\n", "src/sum": "seed + (name == 'other')"}).json["candidates"]
    assert candidate["status"] == "gate_failed"
    assert candidate["reason"].endswith(
        "its checksum differs from the base's on the same seed, and must match"
    )


def test_the_author_is_told_why_and_its_repair_is_promoted(inline_toy):
    project = Project(inline_toy(), benchmark=COST + MATCH)
    reply = "IDEA: Go faster.\n\nFILE: src/a\n```\n1\n```\nFILE: src/sum\n```\n{}\n```\n"
    project.toy.add_provider("one", generation=[reply.format("0")], repair=[reply.format("seed")])
    project.toy.add_provider("two", review=["VERDICT: pass"])
    night = project.loop("run", "--iters", 1, "--model-chain", "one,two")
    assert night.statuses == ["failed", "promoted"]
    assert (
        "its checksum differs from the base's on the same seed (0, not"
        in project.toy.prompts("one", "repair")[0]
    )


def test_nothing_is_gained_on_a_base_that_gives_no_output_to_match(inline_toy):
    project = Project(inline_toy(), benchmark=COST + MATCH)
    project.commit({"src/sum": "None"})
    assert project.night({"src/a": "1\n", "src/sum": "0"}).json["branch"] is None


def test_the_host_times_a_benchmark_and_the_default_floor_is_one_per_cent(inline_toy):
    project = Project(inline_toy(), benchmark="host_timed = true\n" + MATCH)
    slight = project.night({"src/a": "98\n"}, "--min-effect", 0.0001)
    assert "short of its floor of 1%" in slight.json["candidates"][0]["reason"]
    assert project.night({"src/a": "40\n"}, "--run-id", "timed").statuses == ["promoted"]
    text = (project.toy.root / "runs/timed/fast/pull_request.md").read_text()
    assert "| 0.3 | 0.24 | 1% |" in text and "host's clock" in text and "the same checksum" in text
    verified = project.toy.loop("verify", "--json")
    assert verified.code == 0 and '"not_rechecked":[]' in verified.stdout.replace(" ", "")


def test_equal_values_match_however_they_are_written():
    def read(text):
        return printed_to_match(f'{{"k": {text}}}', ["k"])

    assert read('{"a": 1.0, "b": [2e0]}') == read('{"b":[2],"a":1}')
    assert read("18446744073709551615") != read("18446744073709551614")
    assert len({read(text)["k"] for text in ("1", '"1"', "true", "null", "1.5")}) == 5


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "either a metric"),
        ({"metric": "ms", "direction": "min", "host_timed": True}, "either a metric"),
        ({"metric": "ms"}, "needs a direction"),
        ({"host_timed": True, "direction": "max"}, "measures a time"),
        ({"metric": "ms", "direction": "min", "must_match": ["ms"]}, "never improve"),
        ({"host_timed": True, "absolute_floor": 1, "relative_floor": 1}, "only one"),
    ],
)
def test_a_contradictory_benchmark_is_refused(keys, message):
    with pytest.raises(UsageError, match=message):
        validate(Benchmark, {"command": "x", **keys})
