"""What a search returns, and the ids by which a paper is known."""

import re
import unicodedata
from dataclasses import dataclass

from nightloop.errors import NightloopError
from nightloop.search.quoting import one_line
from nightloop.store.formats import Fact
from nightloop.store.searches import Paper, Search

DOI = r"10\.\d{4,9}/[!-~]{1,200}"
ARXIV_ID = r"\d{4}\.\d{4,5}|[a-z-]+(?:\.[A-Za-z]{2})?/\d{7}"
MOST_AUTHORS = 20
OTHER_AUTHORS = "others"
"""This ends a list of authors that was cut, as it does in BibTeX."""

NOT_UNDERSTOOD = "its reply could not be understood"

_ARXIV_DOI = "10.48550/arxiv."


class Unavailable(NightloopError):
    """A source or a paper cannot be had. The message is a clause that says why."""


class Hit(Fact):
    paper: Paper
    abstract: str = ""
    pdf_url: str = ""
    passages: tuple[str, ...] = ()
    """The parts of its full text that match the query best."""
    unread: str = ""
    """Why its full text could not be read."""


@dataclass(frozen=True)
class Findings:
    search: Search
    hits: tuple[Hit, ...]


def catalogue_paper(
    source: str, *, title: str, authors: list[str], year: int | None, venue: str, doi: str, arxiv: str
) -> Paper | None:
    """Returns None if there is no title or no id, because nobody could check such a citation."""
    found = re.search(DOI, doi)
    doi = found[0].lower().rstrip(",;") if found else ""
    if doi.startswith(_ARXIV_DOI):
        doi, arxiv = "", doi.removeprefix(_ARXIV_DOI)
    found = re.fullmatch(rf"({ARXIV_ID})(?:v\d+)?", arxiv)
    arxiv = found[1] if found else ""
    if not (title.strip() and (doi or arxiv)):
        return None
    names = [one_line(name, 100) for name in authors if name.strip()]
    return Paper(
        key=re.sub(r"[^\w./:-]", "_", f"doi:{doi}" if doi else f"arxiv:{arxiv}"),
        source=source,
        title=one_line(title, 400),
        authors=(*names[:MOST_AUTHORS], OTHER_AUTHORS) if len(names) > MOST_AUTHORS else tuple(names),
        year=year if year and 0 < year < 10_000 else None,
        venue=one_line(venue, 200),
        doi=doi,
        arxiv=arxiv,
    )


def ids_of(paper: Paper) -> set[str]:
    """Every name of this paper, as `compared` gives it. Two records that share one are the same paper."""
    names = {paper.key, paper.doi and f"doi:{paper.doi}", paper.arxiv and f"arxiv:{paper.arxiv}"}
    return {compared(name) for name in names if name}


def compared(name: str) -> str:
    """A model cannot see how many spaces a file's name has, or that macOS stores its accents apart."""
    return " ".join(unicodedata.normalize("NFC", name).lower().split())


def described(paper: Paper) -> str:
    """One line, such as `A. Author, B. Author (2020). The title. The journal.`"""
    authors = ", ".join(paper.authors[:3]) + (" and others" if len(paper.authors) > 3 else "")
    parts = (f"{authors} ({paper.year})" if paper.year else authors, paper.title, paper.venue)
    return " ".join(part.strip() + ("" if part[-1] in ".?!" else ".") for part in parts if part)
