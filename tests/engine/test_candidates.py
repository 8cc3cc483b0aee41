import pytest

from nightloop.engine.cells.old_cells import CHECKED_CELLS
from nightloop.problem.solver import Solver
from tests.toy import solver

TUNABLE = "EXCESS = 10.0  # tune: 0..20\n\n\n" + solver("EXCESS")


def test_the_tuner_is_the_default_and_improves_the_champion_over_the_nights(inline_toy):
    toy = inline_toy(start=TUNABLE)
    nights = [toy.run("--run-id", f"night-{night}", "--iters", 4).json for night in range(3)]
    assert {one["provider"] for night in nights for one in night["candidates"]} == {"tuner"}
    assert float((toy.root / "best/toy/solver.py").read_text().split()[2]) < 5
    assert toy.loop("verify").code == 0


def test_a_retuned_challenger_must_be_clearly_better_to_displace_it(inline_toy):
    toy = inline_toy(challenger="SPARE = 0.5  # tune: 0..1\n\n\n" + solver("1 + SPARE / 100"))
    result = toy.run()
    assert [one["provider"] for one in result.json["candidates"]] == ["bundled", *["tuner"] * 3]
    assert result.statuses[0] == "promoted"


def test_a_superseded_challenger_runs_only_when_it_is_named(inline_toy):
    toy = inline_toy(challenger=solver(6), manifest='superseded = ["better.py"]')
    toy.write("problems/toy/challengers/newer.py", solver(4))
    assert (
        toy.loop("solve", "--problem", "toy", "a").json["solver_hash"] == Solver.from_source(solver(4)).hash
    )
    assert toy.run("--iters", 0).statuses == ["promoted"]
    named = toy.run("--iters", 0, "--candidate", toy.folder / "challengers/better.py")
    assert named.statuses == ["lost", "duplicate"]  # The second is newer.py, the champion by now.


def test_a_syntax_error_never_costs_a_cell(inline_toy):
    toy = inline_toy()
    result = toy.run("--iters", 0, "--candidate", toy.write("broken.py", "def solve(:\n"))
    assert (result.code, result.json["status"], result.statuses) == (1, "no_work", ["invalid"])
    assert "line 1" in result.json["candidates"][0]["reason"]
    assert toy.pool.cells == []


def test_a_duplicate_from_an_earlier_night_never_costs_a_cell(inline_toy):
    toy = inline_toy(challenger=solver(20), manifest="any_target = true")
    assert toy.run("--iters", 0).statuses == ["lost"]
    toy.write("problems/toy/challengers/better.py", "# The same tree.\n" + solver("(20)"))
    again = toy.run("--iters", 0)
    assert (again.code, again.statuses, again.json["cells"]) == (1, ["duplicate"], 0)
    assert toy.run("--iters", 0, "--time", 6).statuses == ["lost"]
    assert toy.run("--iters", 0, "--targets", "a,extra").statuses == ["lost"]


@pytest.mark.in_order("With spare workers, how many cells run ahead of a verdict differs from run to run.")
def test_a_candidate_file_is_always_raced_and_reuses_the_champions_cells(inline_toy):
    toy = inline_toy()
    arguments = ("--iters", 0, "--development-seeds", 5, "--candidate", toy.write("tie.py", solver("5 + 5")))
    first, second = toy.run(*arguments).json, toy.run(*arguments).json
    assert second["candidates"][0]["cells"] == first["candidates"][0]["cells"] > 0
    assert second["cells"] == second["candidates"][0]["cells"] + CHECKED_CELLS < first["cells"]


def test_the_index_is_rebuilt_from_the_journal(inline_toy):
    toy = inline_toy(challenger=solver(20))
    toy.run("--iters", 0)
    index = toy.root / "memory/toy/index.sqlite"
    for spoil in (index.unlink, lambda: index.write_bytes(b"not a database" * 100)):
        spoil()
        assert toy.run("--iters", 0).statuses == ["duplicate"]


@pytest.mark.parametrize(
    ("answer", "kind"),
    [("1 / 0", "crash"), ("-1", "infeasible"), ("None", "no_answer"), ("{'value': 0}", "infeasible")],
)
def test_a_failed_cell_disqualifies_with_a_named_reason(inline_toy, answer, kind):
    (candidate,) = inline_toy(challenger=solver(answer)).run("--iters", 0).json["candidates"]
    assert (candidate["status"], candidate["cells"]) == ("failed", 1)
    assert candidate["reason"].startswith(f"{kind} on a")


def test_a_failed_cell_in_confirmation_disqualifies_too(inline_toy):
    result = inline_toy(challenger=solver("1 if instance['base'] < 110 else -1")).run("--iters", 0)
    assert (result.statuses, result.json["confirmed"]) == (["failed"], False)


def test_a_champions_failed_cells_count_as_the_cap_and_are_reported(inline_toy):
    toy = inline_toy(start=solver("1 / 0"), challenger=solver(50))
    result = toy.run("--iters", 0)
    assert result.json["promoted"] and "The champion failed" in result.stdout
    assert toy.loop("verify").code == 0


def test_no_answer_can_be_the_worst_score_instead_of_a_failure(inline_toy):
    toy = inline_toy(challenger=solver("None"), manifest='no_answer = "worst"')
    assert toy.run("--iters", 0).statuses == ["lost"]


def test_a_value_far_beyond_the_record_is_held_as_suspect(inline_toy):
    toy = inline_toy(challenger=solver(0))
    toy.write("problems/toy/records.csv", "target,value\na,116\n")
    result = toy.run("--iters", 0)
    assert (result.statuses, result.json["publishable"]) == (["suspect"], False)
    assert '"value":107' not in "".join(path.read_text() for path in toy.root.glob("best/toy/solutions/*"))


def test_a_suspect_champion_is_not_thereby_beaten(inline_toy):
    toy = inline_toy(start=solver(0), challenger=solver(9))
    toy.write("problems/toy/records.csv", "target,value\na,116\nb,110\n")
    result = toy.run("--iters", 0)
    assert result.statuses == ["lost"] and "Held as suspect" in result.stdout


def test_the_three_claims_are_separate(inline_toy):
    toy = inline_toy(challenger=solver(5))
    toy.write("problems/toy/baseline.py", solver(4))
    claims = toy.run("--iters", 0).json["claims"]
    assert (claims["beats_champion"], claims["beats_baseline"], claims["publishable"]) == (True, False, False)
    toy.write("problems/toy/records.csv", "target,value\na,110.5\n")
    claims = toy.run("--iters", 0, "--candidate", toy.write("mine.py", solver(3))).json["claims"]
    assert (claims["beats_baseline"], claims["beats_record"], claims["publishable"]) == (
        True,
        {"a": 110},
        True,
    )


def test_only_a_release_check_makes_a_run_publishable(inline_toy):
    toy = inline_toy(challenger=solver(5))
    source = toy.folder / "problem.py"
    source.write_text(source.read_text().replace("def release_check", "def unused"))
    result = toy.run("--iters", 0).json
    assert (result["promoted"], result["publishable"]) == (True, False)


def test_the_process_sandbox_runs_only_the_problems_own_code(inline_toy):
    toy = inline_toy(start=TUNABLE)
    toy.write("loop.toml", 'sandbox = "process"\n')
    assert toy.run().code == 0
    foreign = ("--iters", 0, "--candidate", toy.write("mine.py", solver(0)))
    refused = toy.run(*foreign)
    assert refused.code == 2 and "mine.py" in refused.stderr and "--allow-unisolated" in refused.stderr
    assert toy.run(*foreign, "--allow-unisolated").json["promoted"]
    for command in (["run"], ["run", "--eval-only"], ["run", "--sandbox", "auto"], ["solve", "a"]):
        refused = toy.loop(*command, "--problem", "toy")
        assert refused.code == 2 and "not the champion" in refused.stderr


@pytest.mark.in_order("It expects the first pair that is started to be the first that finishes.")
def test_an_undecided_confirmation_carries_on_where_it_stopped(inline_toy, monkeypatch):
    toy = inline_toy(challenger=solver(5))
    submit = toy.pool.submit

    def stop_after_four_pairs(cells, host_class=None):
        if len(toy.events("first", "paired")) == 4:
            toy.write(".nightloop/stop", "now")
        return submit(cells, host_class)

    with monkeypatch.context() as patch:
        patch.setattr(toy.pool, "submit", stop_after_four_pairs)
        first = toy.run("--iters", 0, "--run-id", "first")
    assert (first.code, first.json["stop_reason"], first.statuses) == (0, "stopped", ["undecided"])
    toy.run("--iters", 0, "--time", 4, "--min-effect", 0.5, "--run-id", "other-time")
    assert toy.events("other-time", "confirmation_opened") == []
    second = toy.run("--iters", 0, "--run-id", "second")
    assert second.statuses == ["duplicate", "promoted"]
    assert toy.events("second", "paired")[0]["pair"]["index"] == 4
    (opened,), (reopened,) = (toy.events(run, "confirmation_opened") for run in ("first", "second"))
    assert (reopened["plan"], reopened["secret"]) == (opened["plan"], opened["secret"])
    (found,) = toy.loop("verify").json["problems"]
    assert (found["faults"], found["not_rechecked"]) == ([], [])


def test_the_provenance_states_all_the_alpha_spent_against_the_old_champion(inline_toy):
    toy = inline_toy(challenger=solver("1 if instance['base'] < 110 else 12"))
    assert toy.run("--iters", 0).statuses == ["rejected"]
    result = toy.run("--iters", 0, "--candidate", toy.write("mine.py", solver(5)), "--run-id", "second")
    share = toy.events("second", "confirmation_opened")[0]["plan"]["alpha"]
    assert share < 0.008, "each test against one champion gets less than the one before"
    assert f'"alpha_spent": {0.008 + share}' in (toy.root / "best/toy/confirmation.json").read_text()
    assert "served 1 earlier confirmation" in result.stdout
