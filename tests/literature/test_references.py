"""Searching the user's own files."""

import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pypdf import PdfWriter

from nightloop.literature.cache import Cache
from nightloop.literature.library import Library
from nightloop.literature.ranking import PASSAGE_CHARACTERS, best_passages, excerpts, keywords, passages
from nightloop.literature.references import read_reference
from tests.literature.loopback import FILLER, pdf

NEEDLE = "Efficient annealers shuffle long strings."


@pytest.fixture
def put(tmp_path):
    def put(name, data):
        path = tmp_path / "references" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)

    return put


def test_the_passage_that_matches_is_found_wherever_it_stands(library, put, catalogue):
    front = "A paper. https://doi.org/10.5555/Own.7.\nReferences\ndoi:10.5555/other"
    put("a.txt", (FILLER * 100 + "Strings are tied.").encode("utf-16"))
    put("deep/My [2] paper.PDF", pdf(front, FILLER, NEEDLE, title="Long strings", author="A. One; B. Two"))
    put("z.md", FILLER.encode())
    first, second = library("references").search("efficient shuffling of a string").hits
    assert NEEDLE in first.passages[0] and "Strings are tied." in second.passages[0]
    paper = first.paper
    assert (paper.key, paper.title, paper.doi) == ("deep/My _2_ paper.PDF", "Long strings", "10.5555/own.7")
    assert paper.authors == ("A. One", "B. Two")
    assert "A paper." in library("references").search(f"[@{paper.key}]").hits[0].passages[0]
    assert not catalogue.requests


def test_files_that_cannot_be_read_are_named_and_the_others_are_searched(library, put, tmp_path):
    locked, data = PdfWriter(), io.BytesIO()
    locked.add_blank_page(100, 100)
    locked.encrypt("dummy password")
    locked.write(data)
    put("locked.pdf", data.getvalue())
    put("scan.pdf", pdf(""))
    put("page.pdf", b"<html>")
    put("notes.md", NEEDLE.encode())
    found = library("references").search("annealers")
    assert [paper.key for paper in found.search.papers] == ["notes.md"]
    for cause in ("locked.pdf: it is damaged or needs a password", "page.pdf: it is not a PDF", "needs OCR"):
        assert cause in found.search.outcome
    assert str(tmp_path) not in found.search.outcome


def test_a_table_of_contents_is_no_passage():
    contents = "".join(f"{number} Long strings . . . . . . . . {number}\n" for number in range(12))
    assert [each.name for each in best_passages({"a": contents, "b": NEEDLE}, ["strings"])] == ["b"]


def test_a_file_that_a_study_has_too_is_listed_once(library, put, tmp_path):
    put("same.md", NEEDLE.encode())
    put("notes.md", b"Other annealers.")
    own = read_reference("notes.md", tmp_path / "references/same.md", Cache(tmp_path))
    papers = Library(library("references").guard, [own]).search("annealers").search.papers
    assert {paper.key for paper in papers} == {"notes.md", "workspace/notes.md"}


def test_excerpts_are_whole_if_they_fit_and_else_the_most_relevant():
    texts = {"long": f"Its title. {FILLER * 100}{NEEDLE} {FILLER * 100}", "short": "Nothing."}
    assert excerpts(texts, "annealers", 10**6) == texts
    chosen = excerpts(texts, "annealers", 5000)
    assert chosen["long"].startswith("Its title.") and NEEDLE in chosen["long"]
    assert chosen["short"] == "Nothing." and len(chosen["long"]) < 5000


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.text(' \n.-_"*:aé\0字', max_size=30), st.integers(1, 300))
def test_passages_lose_nothing_and_any_query_can_be_ranked(text, times):
    parts = passages("", text * times)
    assert "".join("".join(part.text for part in parts).split()) == "".join((text * times).split())
    assert all(len(part.text) <= PASSAGE_CHARACTERS + 3 for part in parts)
    assert set(best_passages({"": text * times}, keywords(text))) <= set(parts)
