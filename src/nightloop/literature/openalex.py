"""Searching OpenAlex, through pyalex."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

import pyalex

from nightloop.literature.records import Hit, catalogue_paper
from nightloop.literature.web import Errand, session_for

_FIELDS = "doi,title,publication_year,authorships,primary_location,best_oa_location,abstract_inverted_index"
# Titles come with the publisher's markup.
_TAG = re.compile(r"</?(?:i|b|em|strong|sub|sup|scp|mml:\w+)\b[^<>]*>")


def search(words: Sequence[str], joiner: str, count: int, errand: Errand) -> list[Hit]:
    """Asks for one page. It is longer than is needed, since some works have no id that can be cited."""
    query = " ".join(words) if joiner == "AND" else " OR ".join(words)
    works = pyalex.Works().search(query).select(_FIELDS.split(","))
    pyalex.config.api_key = errand.settings.openalex_key or None
    with session_for(errand) as session:
        # pyalex's own get() takes no session, and always goes to the public address.
        url = f"{errand.home}/works?{urlsplit(works.url).query}&per_page={2 * count}"
        page = works._get_from_url(url, session)
    return [hit for hit in map(_hit, page[: 2 * count]) if hit][:count]


def _hit(work: Any) -> Hit | None:
    primary, best_open = work.get("primary_location") or {}, work.get("best_oa_location") or {}
    landing_page = best_open.get("landing_page_url") or primary.get("landing_page_url") or ""
    people = (each.get("author") or {} for each in work.get("authorships") or ())
    paper = catalogue_paper(
        "openalex",
        title=_TAG.sub("", work.get("title") or ""),
        authors=[person.get("display_name") or "" for person in people],
        year=work.get("publication_year"),
        venue=(primary.get("source") or {}).get("display_name") or "",
        doi=work.get("doi") or "",
        arxiv=landing_page.partition("arxiv.org/abs/")[2],
    )
    abstract = pyalex.invert_abstract(work.get("abstract_inverted_index")) or ""
    return Hit(paper=paper, abstract=abstract, pdf_url=best_open.get("pdf_url") or "") if paper else None
