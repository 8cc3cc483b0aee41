"""The lab notebook in the terminal, on the page and in the progress lines. Every reply is scripted."""

import pytest

from tests.engine.test_lab import edit

MARKUP = "<script>alert(1)</script> [bold]x[/bold] \x1b[2J"
TURNS = [
    f"IDEA: Go lower.\n{MARKUP}\n{edit(10, 5)}"
    + 'TOOL: ask {"role": "theorist", "question": "Is five low?"}',
    f"{edit(99, 1)}" + 'TOOL: note {"text": "Never kept."}',
    "That is my candidate.",
    'TOOL: give_up {"reason": "The excess is a wall."}',
]


@pytest.fixture
def night(inline_toy):
    toy = inline_toy()
    toy.add_provider("one", generation=TURNS)
    toy.add_provider("local", ask=["Five is low enough."], price="{ call = 0.5 }")
    toy.write("roles/theorist.md", "Think.")
    toy.configure('[roles.author]\nturns = 6\nmay_ask = ["theorist"]')
    toy.configure('[roles.theorist]\nprovider = "local"\nprompt = "roles/theorist.md"')
    return toy, toy.run("--iters", 2, "--run-id", "night", "--provider", "one")


def test_a_candidate_has_its_notebook(night):
    toy, _ = night
    notebook = toy.loop("show", "c1", "--json").json["notebook"]
    first, second, _ = notebook["turns"]
    assert first["said"] == f"IDEA: Go lower.\n{MARKUP}" and "+    return 5" in first["diff"]
    (asked,) = first["experiments"]
    assert (asked["arguments"], asked["output"]) == ("theorist: Is five low?", "Five is low enough.")
    assert "return 99" in second["said"] and "could not be applied" in second["remark"]
    assert not second["diff"] and second["experiments"][0]["failed"]
    assert [turn["spent"]["usd"] for turn in notebook["turns"]] == pytest.approx([0.51, 0.01, 0.01])
    assert (notebook["spent"]["usd"], notebook["ending"]) == (pytest.approx(0.53), "Submitted c1.")
    shown = toy.loop("show", "c1").stdout
    assert "[bold]x[/bold]" in shown and "\x1b" not in shown and "Five is low enough." in shown


def test_an_author_that_gave_up_has_one_too(night):
    toy, finished = night
    assert "lab3 (one) gave up: The excess is a wall." in finished.stderr
    assert "lab1 (one) turn 1: edit; ask theorist: Is five low?" in finished.stderr
    assert "Gave up" in toy.loop("show").stdout
    assert toy.loop("show", "lab3", "--json").json["ending"] == "Gave up: The excess is a wall."
    missing = toy.loop("show", "night", "lab9")
    assert missing.code == 2 and "lab1, lab3" in missing.stderr


def test_the_page_shows_every_notebook_as_text(night):
    page = (night[0].root / "runs/night/toy/report.html").read_text()
    assert "&lt;script&gt;alert(1)" in page and "<script" not in page
    assert "Five is low enough." in page and "Gave up: The excess is a wall." in page
