"""The paper of a single run, and what a model's prose may hold."""

import re

import pytest
from pypdf import PdfReader

from nightloop.store.budget import SharedBudget
from nightloop.store.workspace import Workspace
from nightloop.study.asking import Unusable
from nightloop.study.paper import write_paper
from nightloop.study.paper.facts import plain_number
from nightloop.study.paper.prose import read_sections
from nightloop.study.paper.subject import Experiment, Source, Subject
from tests.study.scripts import prose, recompute
from tests.toy import proposal, solver

SUBJECT = Subject(
    "A title",
    "toy",
    [Experiment("h1", "Descend", "", "confirmed", "", None)],
    references={"smith-2020.txt": "On X-n101 it gained 12%, a 3x speed-up."},
    study=Source("study", None, 1, "", [plain_number("h1.gain", "", 1, (1,))]),
)


def paper_of(toy):
    workspace = Workspace(toy.root)
    return write_paper(workspace, workspace.run_folder("night", "toy"))


@pytest.mark.parametrize(
    "text",
    [
        *(
            "It gains 12%.",
            "A 3x gain.",
            "By 1e-3.",
            "Seven runs.",
            "Twenty-five runs.",
            "It is twice as fast.",
        ),
        *("A third better.", "Half the time.", "A tenfold gain.", "By ½.", "By ٣.", "By t**e**n.", "&half;"),
        *("{{h1.gain}}0", "{{h1.gain}}.{{h1.gain}}", "{{h1.loss}}", "{{ 5 }}", "{{h1.gain", "As h7 shows."),
        *("By {{h1.gain}}%.", "By -{{h1.gain}}.", "By .{{h1.gain}}.", "By {{h1.gain}}k.", "By Ⅻ."),
        *("{{h1.gain}}\u200b{{h1.gain}}", "{{h1.gain}}**{{h1.gain}}**", "{{h1.gain}} {{h1.gain}}"),
        *("{{h1.gain}}/{{h1.gain}}", "{{h1.gain}} %", "{{h1.gain}} per cent", "{{h1.gain}}-fold"),
        *("By \u2212{{h1.gain}}.", "${{h1.gain}}", "In twentyfive runs.", "A threehundredfold gain."),
        *("See [@jones.txt].", "See [Jones].", "Jones et al. agree.", "See https://example.org/paper."),
        *("Fine.\n## References\nJones.", "", "Hides the rest: <!--", "Hides the rest:\n```"),
    ],
)
def test_prose_is_refused(text):
    with pytest.raises(Unusable):
        read_sections(prose(text), SUBJECT)


def test_placeholders_labels_names_and_given_references_are_accepted():
    text = "H1 often gains {{h1.gain}} on X-n101 with 2-opt, as someone first said [@smith-2020.txt]."
    text += " It was **{{h1.gain}}** ({{h1.gain}}, {{h1.gain}}; a {{h1.gain}}-second run), or {{h1.gain}}."
    assert read_sections(prose(text), SUBJECT)["Abstract"] == text


def test_the_tuners_idea_keeps_its_numbers(inline_toy):
    toy = inline_toy(start="EXCESS = 10  # tune: 0..20\n" + solver("EXCESS"))
    idea = toy.run("--provider", "tuner", "--iters", 1, "--run-id", "night").json["candidates"][0]["idea"]
    assert "EXCESS 10 -> " in idea
    assert idea.replace(">", r"\>") in paper_of(toy).read_text(encoding="utf-8")


def test_without_a_model_the_prose_is_a_template_and_the_numbers_trace_to_the_ledger(inline_toy, monkeypatch):
    sometimes = solver("None if seed % 7 == 0 else 20 + seed % 5")
    toy = inline_toy(challenger=solver("3 + seed % 9"), manifest='no_answer = "worst"')
    result = toy.run("--iters", 0, "--run-id", "night", "--candidate", toy.write("worse.py", sometimes)).json
    paper = paper_of(toy)
    text = paper.read_text(encoding="utf-8")
    assert "No model wrote this paper" in text
    assert f"[{result['confirmation']['mean']:+.2%}][run.c2.gain]" in text
    assert all((paper.parent / link).is_file() for link in re.findall(r"\]\(([^#)]+)\)", text))

    first, last = map(int, re.search(r"`run.c2.gain` .* (\d+)-(\d+) \|", text).groups())
    kinds = [event["type"] for event in toy.events("night")[first - 1 : last]]
    assert set(kinds) <= {"confirmation_opened", "paired", "decided"}
    assert recompute(paper.parent, monkeypatch)["run.c2.low"] == pytest.approx(result["confirmation"]["low"])

    ledger = paper.parent.parent / "ledger.jsonl"
    ledger.write_bytes(ledger.read_bytes().replace(b'"seconds":5.0', b'"seconds":6.0'))
    with pytest.raises(ValueError, match="has changed"):
        recompute(paper.parent, monkeypatch)


def test_a_runs_paper_keeps_the_numbers_of_the_users_mission_and_can_be_a_pdf(inline_toy):
    toy = inline_toy()
    mission = toy.write("mission.toml", 'hypothesis = "A step of 5 helps."')
    toy.run("--iters", 0, "--mission", mission, "--run-id", "night")
    assert "--pdf goes with --paper" in toy.loop("report", "--pdf").stderr
    pdf = PdfReader(toy.loop("report", "--paper", "--pdf").json["pdf"])
    assert "A step of 5 helps." in pdf.pages[0].extract_text()


def test_the_notebook_fails_if_the_paper_misstates_a_number(inline_toy, monkeypatch):
    toy = inline_toy()
    toy.run("--eval-only", "--run-id", "night")
    folder = paper_of(toy).parent
    assert recompute(folder, monkeypatch)["run.t1.value"] == 117
    notebook = folder / "paper.ipynb"
    notebook.write_bytes(notebook.read_bytes().replace(b"117.0", b"116.0"))
    with pytest.raises(ValueError, match=r"the paper says 116"):
        recompute(folder, monkeypatch)


def test_a_configured_model_is_paid_once_and_its_claims_are_not_quoted(inline_toy):
    toy = inline_toy()
    boast = proposal(solver(30), idea="Gains 73% | {{run.alpha}}.")
    toy.add_provider("author", generation=[boast], paper=[prose("It gained {{run.c1.race_gain}}.")])
    toy.run("--iters", 1, "--run-id", "night")
    text = paper_of(toy).read_text(encoding="utf-8")
    assert "A model wrote the prose" in text
    assert r"Gains (n) \| \{\{run.alpha\}\}." in text
    assert paper_of(toy).read_text(encoding="utf-8") == text
    assert len(toy.prompts("author", "paper")) == 1


def test_the_prose_is_paid_only_from_what_the_run_left(inline_toy):
    toy = inline_toy()
    toy.add_provider("author")
    toy.run("--iters", 0, "--budget", 0.005, "--run-id", "night")
    assert "no call to a model fitted the budget" in paper_of(toy).read_text(encoding="utf-8")
    assert toy.prompts("author", "paper") == []


def test_the_prose_respects_a_shared_budget(inline_toy):
    toy = inline_toy()
    toy.configure('ledger = "shared.jsonl"\nbudget = 1')
    toy.add_provider("author", paper=[prose("Nothing was raced.")])
    toy.run("--iters", 0, "--run-id", "night")
    SharedBudget(toy.root / "shared.jsonl").settle("another run", 1)
    assert "no call to a model fitted the budget" in paper_of(toy).read_text(encoding="utf-8")
