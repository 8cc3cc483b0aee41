import re
import signal

import pytest

from nightloop.report.html.charts import Axis, percent_label
from tests.report.mornings import DRAWING, MARKUP, page_of, promoted, section, words_of, written_by_a_model
from tests.toy import PROBLEM, Toy, finish, solver, wait_until


def test_the_page_has_every_section_with_the_verdict_first_and_needs_nothing_else(inline_toy):
    toy = inline_toy(challenger=solver(5))
    toy.write("problems/toy/problem.py", DRAWING)
    decision, page = toy.run("--run-id", "first").json["confirmation"], page_of(toy)
    sections = "verdict funnel confirmation gains lineage convergence diff solution spend limits"
    assert re.findall(r'<section id="(\w+)"', page) == sections.split()
    assert "toy has a new champion" in section(page, "verdict")
    assert f"Confirmed gain {decision['mean']:+.2%}" in section(page, "verdict")
    assert re.search("confirmation the estimate.*hidden-.*race flattering", section(page, "gains"))
    assert "- return 10 + return 5" in section(page, "diff")
    assert {source[:5] for source in re.findall(r'(?:src|href)="([^"]*)"', page)} == {"data:"}
    assert "data:image/png" in page and "<script" not in page and str(toy.root) not in page


def test_the_funnel_lineage_and_spend_tell_what_happened_and_markup_stays_text(inline_toy):
    page = page_of(written_by_a_model(inline_toy, MARKUP))
    assert "Proposed 2 Valid and new 2 Ran 1 Past the screen 1" in section(page, "funnel")
    assert re.search("c1 .* failed .* c2 .* promoted .* Made from c1", section(page, "lineage"))
    assert "writer repair 1 0 - $0.01" in section(page, "spend")
    assert "<script" not in page and "<img" not in page
    assert all(f"{place} &lt;img" in page for place in ("Idea", "Review", "#", "RuntimeError:"))


def test_keys_and_local_paths_stay_out_of_the_page(inline_toy):
    toy, key = inline_toy(), "sk-ant-" + "x" * 30
    mine = toy.write("mine.py", solver(5, f"# {key} in {toy.root}/notes"))
    broken = toy.write("broken.py", solver("open('/opt/somewhere/absent.txt')"))
    elsewhere = toy.root.parent / "elsewhere"
    toy.run("--run-id", "r", "--candidate", mine, "--candidate", broken, "--evidence-root", elsewhere)
    page = (elsewhere / "r/toy/report.html").read_text(encoding="utf-8")
    assert "[redacted] in ./notes" in page and "absent.txt" in page
    assert key not in page and str(toy.root.parent) not in page and "/opt/somewhere" not in page


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--eval-only"], ["The champion was rerun", "The provenance holds", "The champion on each target"]),
        (["--time", 1, "--candidate", "mine.py"], ["Short run", "The champion stands", "cannot promote"]),
        (["--iters", 0], ["The run did no work", "No pair has finished"]),
    ],
)
def test_each_kind_of_run_gets_its_own_words(inline_toy, monkeypatch, flags, expected):
    toy = promoted(inline_toy)
    monkeypatch.chdir(toy.write("mine.py", solver(2)).parent)
    toy.run("--run-id", "second", *flags)
    words = words_of(page_of(toy, "second"))
    assert [each for each in expected if each not in words] == []


def test_a_calibration_shows_its_noise(inline_toy):
    toy = inline_toy(start=solver("10 + seed % 5"))
    found = toy.loop("calibrate", "--problem", "toy").json
    toy.loop("show")
    assert f"Noise {found['noise']:.3%}" in words_of(page_of(toy, found["run_id"]))


@pytest.mark.slow
def test_an_interrupted_run_leaves_a_page_without_stopping_to_draw(tmp_path):
    toy = Toy(tmp_path, challenger=solver(20))
    toy.write("problems/toy/problem.py", DRAWING)
    toy.add_provider("slow", generation=["sleep 200"])
    process = toy.start("run", "--problem", "toy", "--run-id", "first", "--provider", "slow", "--workers", 1)
    wait_until(lambda: any(event["candidate"] == "champion" for event in toy.events("first", "raced")))
    process.send_signal(signal.SIGINT)
    assert finish(process).json["status"] == "interrupted"
    assert "The run is unfinished" in page_of(toy) and "data:image/png" not in page_of(toy)


def test_a_broken_draw_hook_costs_only_the_picture(inline_toy):
    toy = inline_toy(challenger=solver(5))
    toy.write("problems/toy/problem.py", PROBLEM + "\n\ndef draw(axes, instance, solution):\n    1 / 0\n")
    assert toy.run("--run-id", "first").code == 0
    assert "ZeroDivisionError" in section(page_of(toy), "solution")


def test_a_page_that_cannot_be_written_does_not_change_the_result(inline_toy):
    toy = inline_toy(challenger=solver(5))
    (toy.root / "runs/first/toy/report.html").mkdir(parents=True)
    finished = toy.run("--run-id", "first")
    assert (finished.code, finished.json["promoted"]) == (0, True)
    assert "report.html could not be written" in finished.stderr


@pytest.mark.parametrize("values", [[0.0], [5.0, 5.0], [-1e-12, 1e-12], [1e9, 1e9 + 3], [-0.3, 0.07]])
def test_an_axis_holds_its_values_and_has_ticks(values):
    axis = Axis.around(values, percent_label)
    assert all(0 < axis.at(value) < 100 for value in values)
    assert 2 <= len(axis.ticks) <= 6 and all(-1e-6 <= axis.at(at) <= 100.001 for at, _ in axis.ticks)


def test_a_confirmation_on_one_target_shows_only_the_interval_that_allows_for_its_early_stop(inline_toy):
    toy = inline_toy(challenger=solver("5 + seed % 3"))
    manifest = toy.folder / "problem.toml"
    manifest.write_text(manifest.read_text().replace(', "hidden-two"', ""))
    toy.run("--run-id", "first")
    assert section(page_of(toy), "gains").partition("in the race")[0].count("% to ") == 1
