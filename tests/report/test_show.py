import shutil

from nightloop.engine.state.race_table import Candidate
from nightloop.problem.solver import Solver
from nightloop.report.candidates import diff_against
from nightloop.store.blobs import Blobs
from nightloop.store.events import Proposed
from tests.report.mornings import page_of, promoted, written_by_a_model


def test_by_default_it_shows_the_latest_run_and_restores_its_page(inline_toy):
    toy = promoted(inline_toy)
    toy.run("--run-id", "second", "--eval-only")
    assert toy.loop("show").json["run_id"] == "second"
    page = page_of(toy)
    (toy.root / "runs/first/toy/report.html").unlink()
    shown = toy.loop("show", "fir")
    assert "New champion: c1" in shown.stdout and "resumed" not in shown.stdout
    assert shown.json["report_path"] == "runs/first/toy/report.html" and page_of(toy) == page


def test_a_candidate_shows_its_idea_gains_review_diff_and_logs_as_plain_text(inline_toy):
    toy = written_by_a_model(inline_toy, "[bold]so[/bold]\x1b[2J")
    winner, loser = toy.loop("show", "c2"), toy.loop("show", "first/toy", "1")
    for expected in (
        "Idea [bold]so",
        "which flatter",
        "Confirmed: +",
        "Review by reader: pass",
        "+    return 5",
    ):
        assert expected in winner.stdout
    assert "crash: RuntimeError: [bold]so" in loser.stdout
    assert "\x1b" not in winner.stdout + loser.stdout
    assert toy.loop("show", "first", winner.json["hash"][:8]).json["id"] == "c2"


def test_a_reply_without_a_solver_is_shown_in_place_of_a_log(inline_toy):
    toy = inline_toy()
    toy.add_provider("mute", generation=["No code today."])
    toy.run("--provider", "mute", "--iters", 1)
    assert toy.loop("show", "c1").json["logs"] == [{"cell": "the model's reply", "text": "No code today."}]


def test_mistakes_get_suggestions(inline_toy):
    assert "There is no run in" in inline_toy("empty").loop("show").stderr
    toy = promoted(inline_toy)
    assert "Did you mean 'first'?" in toy.loop("show", "frist").stderr
    assert "no candidate 'c9'. It has c1." in toy.loop("show", "c9").stderr
    shutil.copytree(toy.root / "runs/first/toy", toy.root / "runs/first/other")
    ambiguous = toy.loop("show", "first")
    assert ambiguous.code == 2 and "first/toy" in ambiguous.stderr and "first/other" in ambiguous.stderr
    assert toy.loop("show", "first", "--problem", "toy").code == 0


def test_a_carriage_return_cannot_hide_code_behind_a_comment_in_a_diff(tmp_path):
    before, after = Solver.from_source("pass\n"), Solver.from_source("# harmless\rimport os\n")
    blobs = Blobs(tmp_path)
    proposed = Proposed(
        candidate="c1", origin="file", provider="file", idea="", solver=blobs.put_solver(after)
    )
    assert "+# harmless\n+import os\n" in diff_against(blobs, blobs.put_solver(before), Candidate(proposed))
