"""Searching the user's own files."""

import io
import time
from concurrent.futures import CancelledError
from threading import Event

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pypdf import PdfWriter

from nightloop.literature.cache import Cache
from nightloop.literature.library import Library
from nightloop.literature.ranking import PASSAGE_CHARACTERS, best_passages, excerpts, keywords, passages
from nightloop.literature.references import read_reference
from nightloop.study.paper.citations import resolve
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


def test_a_pdf_that_cannot_be_read_is_not_tried_at_every_search(library, put, monkeypatch):
    put("scan.pdf", pdf(""))
    first = library("references").search("annealers").search.outcome
    monkeypatch.setattr("subprocess.run", lambda *_, **__: pytest.fail("It was read again."))
    assert "needs OCR" in first and library("references").search("annealers").search.outcome == first


def test_reading_pdfs_ends_with_the_time_of_the_lab_or_when_it_is_cancelled(library, put):
    put("notes.md", NEEDLE.encode())
    put("paper.pdf", pdf(NEEDLE))
    late = library("references").search("annealers", deadline=time.monotonic()).search
    assert [paper.key for paper in late.papers] == ["notes.md"] and "no time" in late.outcome
    cancelled = Event()
    cancelled.set()
    with pytest.raises(CancelledError):
        library("references").search("annealers", cancelled=cancelled)
    assert len(library("references").search("annealers").hits) == 2


@pytest.mark.parametrize(
    ("saved", "typed"), [("Mu\u0308ller.md", "M\u00fcller.md"), ("two  spaces.md", "two spaces.md")]
)
def test_a_file_is_known_by_its_name_as_a_model_sees_and_types_it(library, put, saved, typed):
    put(saved, NEEDLE.encode())
    [paper] = library("references").search(f"[@{typed}] annealers").search.papers
    assert resolve(typed, {paper.key: paper}) == paper


def test_no_file_is_lost_to_another_with_a_like_name(library, put):
    for name in ("a[1].md", "a_1_.md"):
        put(name, f"{NEEDLE} {name}".encode())
    assert len(library("references").search("annealers").hits) == 2


def test_a_linked_folder_is_searched_and_a_circle_of_links_is_not(library, put, tmp_path):
    put("../elsewhere/notes.md", NEEDLE.encode())
    (tmp_path / "references/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/back").symlink_to(tmp_path / "references")
    assert [each.key for each in library("references").search("annealers").search.papers] == [
        "linked/notes.md"
    ]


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
