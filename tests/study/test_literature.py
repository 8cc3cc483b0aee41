"""A study that reads PDFs and a loopback catalogue, and the citations in its paper."""

import io
import re
import sys

import pytest
import typst
from pypdf import PdfReader

from nightloop.literature.library import Library
from nightloop.store.searches import Paper
from nightloop.study.paper.citations import bibtex, reference_list
from nightloop.study.paper.numerals import masked, stray_numbers
from nightloop.study.paper.typeset import typeset
from tests.literature.loopback import ARXIV_KEY, DOI_KEY, FILLER, pdf, work
from tests.study.scripts import NEW, direction, prose, recompute
from tests.toy import proposal, solver

CITING = prose(f"Descent is known [@{DOI_KEY}], as are annealing [@2101.00001] and more [@own paper.pdf].")


def text_of(data):
    return " ".join(" ".join(page.extract_text() for page in PdfReader(io.BytesIO(data)).pages).split())


def with_a_pdf(study):
    path = study.folder / "references" / "own paper.pdf"
    pages = ("Our paper. DOI: 10.5555/own.7", *[FILLER * 5] * 10, "Gradients stall on a plateau.")
    path.write_bytes(pdf(*pages, *[FILLER * 5] * 10, title="On plateaus", author="Own Writer"))
    return path


@pytest.mark.slow
def test_every_citation_resolves_to_a_retrieved_record(toy_study, catalogue, monkeypatch):
    study = toy_study(
        directions=[direction("Descend") + "SEARCH: gradient plateau hidden-one cooling"],
        novelty=["It is in [@doi:10.5555/invented].\nVERDICT: tried", NEW],
        paper=[prose("See [@doi:10.5555/invented].")] * 3 + [CITING],
    )
    with_a_pdf(study)
    catalogue.works = [work(pdf_url=f"{catalogue.url}/open.pdf"), work("Never cited", "10.5555/toy.2")]
    study.toy.configure(catalogue.table("openalex", "arxiv"))
    failed = study.run("--pdf")
    assert (failed.json["status"], "10.5555/invented" in failed.json["detail"]) == ("check_failed", True)
    assert not (study.folder / "paper").exists()

    result = study.run().json
    queries = ["toy less excess", "gradient plateau cooling"]
    assert [each["search"] for each in catalogue.asked("/works")] == queries
    assert [each["query"] for each in study.events("searching")] == queries
    judged, corrected = study.prompts("novelty")
    assert all(text in judged for text in ("Gradients stall", "cooling rate of 0.97", "Annealing is slow"))
    assert len(judged) < 20_000 and "is not among the given references" in corrected
    assert (
        "| Descend (judged new) | gradient plateau cooling | references/: 1 found; OpenAlex: 2" in study.paper
    )

    labels = re.findall(r"\[([^\[\]]+)\]\(#references\)", study.paper)
    assert labels == ["Authör et al. 2019", "Writer 2021", "own paper.pdf"]
    ids = ["doi.org/10.5555/toy.1", "arxiv.org/abs/2101.00001", "doi.org/10.5555/own.7"]
    for label, link in zip(labels, ids, strict=True):
        assert re.search(rf"^- \*\*{label}\*\*: .*\(https://{link}\)", study.paper, re.MULTILINE)
    entries = re.findall(r"^@\w+\{(.+),$", (study.folder / "paper/references.bib").read_text("utf-8"), re.M)
    assert entries == [DOI_KEY, ARXIV_KEY, "own_paper.pdf", "notes.md"]
    typeset_text = text_of((study.folder / result["pdf"]).read_bytes())
    assert "Descent is known (Authör et al. 2019)" in typeset_text and "Never cited" not in typeset_text
    assert f"{recompute(study.folder / 'paper', monkeypatch)['h1.c1.gain']:+.2%}" in typeset_text


@pytest.mark.slow
def test_an_outage_is_a_caution_and_an_interrupted_search_is_made_again(toy_study, catalogue, monkeypatch):
    study = toy_study()
    study.toy.configure(catalogue.table("openalex"))
    search, calls = Library.search, []

    def interrupted_once(library, query):
        calls.append(query)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return search(library, query)

    monkeypatch.setattr(Library, "search", interrupted_once)
    assert study.run().json["status"] == "interrupted"
    catalogue.next["/works"] = [(503, {}, b"")] * 3
    assert study.run("--checkpoint").json["checkpoint"] == "directions"
    assert calls == ["toy less excess", "toy Descend", "toy Descend"]
    assert "OpenAlex: no answer (HTTP 503)" in (study.folder / "directions.toml").read_text("utf-8")
    assert study.run().code == 0
    assert "A source gave no full answer when this direction's novelty was judged: Descend" in study.paper


@pytest.mark.slow
def test_a_studys_authors_search_its_references_and_what_they_find_may_be_cited(toy_study, catalogue):
    study = toy_study(
        generation=['TOOL: literature {"query": "descent"}', proposal(solver(5))],
        paper=[prose("An author read [@doi:10.5555/late].")],
    )
    study.toy.configure("turns = 3\n" + catalogue.table("openalex"))
    catalogue.works = [work(doi="10.5555/late")]
    catalogue.next["/works"] = [(200, {}, b'{"meta": {}, "results": []}')] * 4
    assert study.run().code == 0
    assert "Passage: Descent has not been tried." in study.prompts("generation")[1]
    assert "| A model in h1 | descent |" in study.paper and "doi.org/10.5555/late" in study.paper


@pytest.mark.slow
def test_a_bad_pdf_or_a_missing_typesetter_stops_the_study_before_it_spends(toy_study, monkeypatch):
    study = toy_study()
    path = with_a_pdf(study)
    whole = path.read_bytes()
    path.write_bytes(whole[:500])
    refused = study.run()
    assert (refused.code, "own paper.pdf: it is damaged" in refused.stderr) == (2, True)
    path.write_bytes(whole)
    monkeypatch.setitem(sys.modules, "typst", None)
    assert "nightloop[pdf]" in study.run("--pdf").stderr
    assert not (study.folder / "record").exists()
    study.run("--budget", 0)
    path.write_bytes(pdf("Another paper."))
    assert "own paper.pdf has changed. Restore it, or" in study.run().stderr


def test_a_records_text_stays_text_in_bibtex_and_in_the_pdf(tmp_path):
    title = r'50% of {a} \b #read("x") $y$ [z](u) <i> @me & _c_ } ~'
    papers = [
        Paper(key="doi:10.5555/a_b", source="openalex", title=title, doi="10.5555/a(b)<c>", year=2020),
        Paper(key="a b.md", authors=("Toys and Games, Inc., Ltd.", "others")),
        Paper(key="a_b.md"),
    ]
    (tmp_path / "all.bib").write_text(bibtex(papers), encoding="utf-8")
    source = b'#bibliography("all.bib", full: true)'
    parsed = text_of(typst.compile(source, root=tmp_path, ignore_system_fonts=True))
    assert "50% of" in parsed and "Toys and Games, Inc., Ltd." in parsed and "[3]" in parsed
    (tmp_path / "paper.md").write_text(reference_list(papers), encoding="utf-8")
    assert title in text_of(typeset(tmp_path / "paper.md").read_bytes())


STATEMENT = "Routes have over **200 customers**. We want at least 5% in 1.5 seconds, on three depots."


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ('Is "5%" relative?', 'Is "5%" relative?'),
        (
            "With 200 customers and three depots it gains 9%.",
            "With 200 customers and three depots it gains (n).",
        ),
        ("Is at least 5% in 1.5 seconds enough?", "Is at least 5% in 1.5 seconds enough?"),
        ('It gains 5% on three runs of "20 customers".', 'It gains (n) on (n) runs of "(n) customers".'),
    ],
)
def test_only_numbers_that_quote_the_statement_stay(written, shown):
    assert masked(written, statement=STATEMENT) == shown


def test_prose_may_quote_a_phrase_of_the_statement_but_not_adopt_its_numbers():
    text = 'The aim was \u201cat least 5%\u201d, on "over 200 customers". It took "1.5", or "at least 6%".'
    assert stray_numbers(text, "", STATEMENT) == ["1.5", "6%"]


@pytest.mark.slow
def test_the_paper_keeps_the_statements_numbers(toy_study):
    study = toy_study(
        f"Problem: toy\n\n{STATEMENT}",
        gaps=['GAP: Does "at least 5%" hold for 7 seeds?'],
        directions=[direction("Split 200 customers")],
    )
    study.run()
    assert '"at least 5%" hold for (n) seeds' in study.paper and "h1: Split 200 customers" in study.paper
