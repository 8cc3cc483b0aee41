"""Asks a catalogue, or downloads an open paper, unless the cache has the answer."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from threading import Event
from typing import TYPE_CHECKING

from nightloop.config.literature import LiteratureSettings
from nightloop.literature.cache import Cache
from nightloop.literature.pdf import PdfText, read_pdf
from nightloop.literature.records import NOT_UNDERSTOOD, Hit, Unavailable
from nightloop.store.formats import Fact

if TYPE_CHECKING:
    from nightloop.literature.web import Errand

PAPERS_PER_CATALOGUE = 4
MAX_REPLY_BYTES = 5_000_000
MAX_DOWNLOAD_BYTES = 30_000_000
FRESH_SECONDS = 7 * 24 * 3600


class Reply(Fact):
    hits: tuple[Hit, ...]


@dataclass(frozen=True)
class Catalogues:
    settings: LiteratureSettings
    cache: Cache
    deadline: float
    """On the monotonic clock."""
    cancelled: Event

    def search(self, source: str, words: Sequence[str]) -> tuple[tuple[Hit, ...], bool]:
        """Returns the hits, and whether they came from the cache. Raises Unavailable."""
        key = f"{source} {self._address(source)} {' '.join(words)}"
        if cached := self.cache.get(Reply, key, FRESH_SECONDS):
            return cached.hits, True
        try:
            catalogue = import_module(f"nightloop.literature.{source}")
        except ImportError as error:
            raise Unavailable(f"{error.name} is missing, so install nightloop[literature]") from error
        errand = self._errand(source, MAX_REPLY_BYTES)
        try:
            hits = catalogue.search(words, "AND", PAPERS_PER_CATALOGUE, errand)
            if not hits and len(words) > 1:
                hits = catalogue.search(words, "OR", PAPERS_PER_CATALOGUE, errand)
        except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError) as error:
            raise Unavailable(NOT_UNDERSTOOD) from error
        return self.cache.put(key, Reply(hits=tuple(hits))).hits, False

    def full_text(self, hit: Hit) -> str:
        """Raises Unavailable."""
        from nightloop.literature.web import download

        if not hit.pdf_url:
            raise Unavailable("the catalogue knows of no open copy")
        if cached := self.cache.get(PdfText, hit.pdf_url):
            return cached.text
        errand = self._errand(hit.paper.source, MAX_DOWNLOAD_BYTES)
        data = download(hit.pdf_url, errand)
        return self.cache.put(hit.pdf_url, read_pdf(data, errand.seconds_left())).text

    def _address(self, source: str) -> str:
        return self.settings.openalex_url if source == "openalex" else self.settings.arxiv_url

    def _errand(self, source: str, most_bytes: int) -> "Errand":
        from nightloop.literature.web import Errand

        deadline = min(self.deadline, time.monotonic() + self.settings.timeout_seconds)
        return Errand(self.settings, self._address(source), most_bytes, deadline, self.cancelled)
