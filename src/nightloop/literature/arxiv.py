"""Searching arXiv, through the arxiv package."""

import logging
import re
from collections.abc import Sequence

import arxiv

from nightloop.literature.records import NOT_UNDERSTOOD, Hit, Unavailable, catalogue_paper
from nightloop.literature.web import Errand, session_for

# Its warnings would print a reply's text, as it came, among the progress lines.
logging.getLogger("arxiv").setLevel(logging.ERROR)

_NOTHING_FOUND = re.compile(rb"totalResults[^<>]*>\s*0\s*<")


def search(words: Sequence[str], joiner: str, count: int, errand: Errand) -> list[Hit]:
    query = f" {joiner} ".join(f'all:"{word}"' if "-" in word else f"all:{word}" for word in words)
    # The session waits and retries, and does so for every process at once.
    client = arxiv.Client(page_size=count, delay_seconds=0, num_retries=0)
    client.query_url_format = errand.home.replace("{", "%7B").replace("}", "%7D") + "?{}"
    results: list[arxiv.Result] = []
    replies: list[bytes] = []
    with session_for(errand) as session:
        session.hooks["response"].append(lambda response, **_: replies.append(response.content))
        client._session = session
        try:
            for result in client.results(arxiv.Search(query, max_results=count)):
                results.append(result)
        except arxiv.UnexpectedEmptyPageError:
            pass  # arXiv sometimes counts more papers than it sends.
    # The client reads a damaged page as a search that found nothing, which would make an idea look new.
    if not (results or _NOTHING_FOUND.search(replies[-1])):
        raise Unavailable(NOT_UNDERSTOOD)
    if refusal := next((each for each in results if "/api/errors" in each.entry_id), None):
        raise Unavailable(f"it refused the query: {refusal.summary}")
    return [hit for hit in map(_hit, results) if hit]


def _hit(result: arxiv.Result) -> Hit | None:
    paper = catalogue_paper(
        "arxiv",
        title=result.title,
        authors=[author.name for author in result.authors],
        year=result.published.year,
        venue=result.journal_ref or "",
        doi=result.doi or "",
        arxiv=result.entry_id.partition("/abs/")[2],
    )
    return Hit(paper=paper, abstract=result.summary, pdf_url=result.pdf_url or "") if paper else None
