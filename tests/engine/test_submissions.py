"""What runs do with solvers that were submitted through `loop mcp`. Every reply here is scripted."""

import json

import pytest

from nightloop.engine.state.recorder import Recorder
from nightloop.problem.solver import Solver
from nightloop.store.events import Proposed
from nightloop.store.locks import hold
from nightloop.store.outside import Submissions
from nightloop.store.workspace import Workspace
from tests.toy import solver

UNREVIEWED = "came from outside, through `loop mcp`, and had no review"


class Killed(BaseException):
    pass


def submit(toy, excess):
    code = Solver.from_source(solver(excess))
    Submissions(Workspace(toy.root), "toy").add(code, Solver.from_source(solver(10)), f"Make it {excess}.")
    return f"submission-{code.hash[:12]}"


def run(toy, run_id, *flags):
    return toy.run("--run-id", run_id, "--iters", 0, "--json", *flags)


def kill_after_intake(toy, monkeypatch, run_id, *flags):
    record = Recorder.record

    def record_and_die(recorder, event):
        record(recorder, event)
        if isinstance(event, Proposed):
            raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(Recorder, "record", record_and_die)
        run(toy, run_id, *flags)


def evidence(toy, run_id):
    return json.loads((toy.root / "runs" / run_id / "toy" / "evidence.json").read_text())["candidates"]


def test_a_submission_is_listed_raced_once_and_promoted_without_a_model(inline_toy):
    toy = inline_toy()
    names = [submit(toy, 5), submit(toy, 20)]
    assert toy.run("--dry-run", "--json").json["entrants"] == names
    assert run(toy, "first").statuses == ["promoted", "lost"]
    assert [(one["outside"], one["reviewed"]) for one in evidence(toy, "first")] == [(True, False)] * 2
    assert evidence(toy, "first")[0]["proposal"]["idea"] == "Make it 5."
    assert UNREVIEWED in (toy.root / "runs/first/toy/report.html").read_text()
    assert UNREVIEWED in " ".join(toy.loop("show", "first").stdout.split())
    assert toy.loop("verify").code == 0
    assert run(toy, "second").statuses == []


def test_the_verdict_says_that_a_file_had_no_review(inline_toy):
    toy = inline_toy()
    finished = toy.run("--run-id", "one", "--iters", 0, "--candidate", toy.write("mine.py", solver(5)))
    assert "as a --candidate file, and had no review" in " ".join(finished.stdout.split())
    assert evidence(toy, "one")[0]["outside"]


@pytest.mark.parametrize(("verdict", "status"), [("pass", "promoted"), ("flag", "blocked")])
def test_a_run_with_a_model_reviews_it(inline_toy, verdict, status):
    toy = inline_toy()
    toy.add_provider("one", review=[f"VERDICT: {verdict}"])
    submit(toy, 5)
    assert toy.run("--dry-run", "--iters", 0, "--json").json["worst_case_usd"] > 0
    assert run(toy, "first").statuses == [status]
    assert evidence(toy, "first")[0]["reviewed"]
    assert run(toy, "second").statuses == []


def test_it_is_kept_if_the_review_could_not_be_had(inline_toy):
    toy = inline_toy()
    toy.add_provider("one", review=["VERDICT: pass"])
    submit(toy, 5)
    assert run(toy, "first", "--budget", 0.001).statuses == ["blocked"]
    assert run(toy, "second").statuses == ["promoted"]


def test_the_next_run_takes_over_from_a_killed_one_which_then_lets_it_go(inline_toy, monkeypatch):
    toy = inline_toy()
    submit(toy, 20)
    kill_after_intake(toy, monkeypatch, "killed")
    assert run(toy, "next").statuses == ["lost"]
    resumed = run(toy, "killed").json
    assert [(one["status"], one["cells"]) for one in resumed["candidates"]] == [("unfinished", 0)]


def test_a_run_that_is_at_work_keeps_its_submission_and_ignores_later_ones(inline_toy, monkeypatch):
    toy = inline_toy()
    given = ("--candidate", toy.write("mine.py", solver(30)))
    submit(toy, 20)
    kill_after_intake(toy, monkeypatch, "first", *given)
    with hold(Workspace(toy.root).run_folder("first", "toy").lock, "The run"):
        assert run(toy, "beside").statuses == []
    submit(toy, 5)
    assert run(toy, "first", *given).statuses == ["lost", "lost"]
    assert run(toy, "later").statuses == ["promoted"]


def test_it_is_kept_if_the_run_ends_before_judging_it(inline_toy):
    toy = inline_toy()
    submit(toy, 5)
    assert run(toy, "hurried", "--wall-minutes", 0.05).statuses == ["unfinished"]
    assert run(toy, "next").statuses == ["promoted"]


def test_it_waits_out_missions_reruns_and_runs_without_a_sandbox(inline_toy):
    toy = inline_toy()
    name = submit(toy, 5)
    mission = toy.write("mission.json", json.dumps({"hypothesis": "Less is more.", "success": "A gain."}))
    assert run(toy, "mission", "--mission", mission).statuses == []
    assert run(toy, "rerun", "--eval-only").statuses == []
    toy.write("loop.toml", 'sandbox = "process"\n')
    bare = run(toy, "bare")
    assert bare.statuses == [] and f"{name} waits" in bare.stderr and "needs Docker" in bare.stderr
    assert run(toy, "allowed", "--allow-unisolated").statuses == ["promoted"]
