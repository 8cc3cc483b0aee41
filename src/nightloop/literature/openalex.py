"""Searching OpenAlex, through pyalex."""

import html
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import pyalex

from nightloop.literature.records import NOT_UNDERSTOOD, Hit, Unavailable, catalogue_paper
from nightloop.literature.web import Errand, session_for

_FIELDS = "doi,title,publication_year,authorships,primary_location,best_oa_location,abstract_inverted_index"
_ENTITY = re.compile(r"&#?\w{1,30};")
_TAG = re.compile(r"""</?[A-Za-z][\w:-]*(?:\s+[\w:-]+=(?:"[^"<>]*"|'[^'<>]*'))*\s*/?>""")


def search(words: Sequence[str], joiner: str, count: int, errand: Errand) -> list[Hit]:
    """Asks for one page. It is longer than is needed, since some works have no id that can be cited."""
    query = " ".join(words) if joiner == "AND" else " OR ".join(words)
    works = pyalex.Works().search(query).select(_FIELDS.split(","))
    pyalex.config.api_key = errand.settings.openalex_key or None
    with session_for(errand) as session:
        # pyalex's own get() takes no session, and always goes to the public address.
        url = f"{errand.home}/works?{urlsplit(works.url).query}&per_page={2 * count}"
        page = works._get_from_url(url, session)
    read = []
    for work in page[: 2 * count]:
        with suppress(ValueError, TypeError, AttributeError):  # One bad record should not cost the others.
            read.append(_hit(work))
    if page and not read:
        raise Unavailable(NOT_UNDERSTOOD)
    return [hit for hit in read if hit][:count]


def _hit(work: Any) -> Hit | None:
    primary, best_open = work.get("primary_location") or {}, work.get("best_oa_location") or {}
    landing_page = best_open.get("landing_page_url") or primary.get("landing_page_url") or ""
    people = (each.get("author") or {} for each in work.get("authorships") or ())
    paper = catalogue_paper(
        "openalex",
        title=_plain(work.get("title")),
        authors=[_plain(person.get("display_name")) for person in people],
        year=work.get("publication_year"),
        venue=_plain((primary.get("source") or {}).get("display_name")),
        doi=work.get("doi") or "",
        arxiv=landing_page.partition("arxiv.org/abs/")[2],
    )
    abstract = _plain(pyalex.invert_abstract(work.get("abstract_inverted_index")))
    pdf_url = (best_open.get("pdf_url") or "").encode(errors="replace").decode()
    return Hit(paper=paper, abstract=abstract, pdf_url=pdf_url) if paper else None


def _plain(text: str | None) -> str:
    """Records come with the publisher's markup. JSON can also hold half a character, which no file can."""
    unescaped = _ENTITY.sub(lambda found: html.unescape(found[0]), text or "")
    return _TAG.sub("", unescaped).encode(errors="replace").decode()
