"""One search of every source that is turned on. A source that fails costs only its own answer."""

import math
import re
from collections.abc import Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from itertools import zip_longest
from threading import Event

from nightloop.config.secrets import REDACTED
from nightloop.errors import MachineError, UsageError
from nightloop.literature.cache import Cache
from nightloop.literature.catalogues import Catalogues
from nightloop.literature.ranking import best_passages, keywords, passages
from nightloop.literature.records import Findings, Hit, Unavailable, compared, ids_of
from nightloop.literature.references import Reference, read_reference, reference_files
from nightloop.models.guard import HIDDEN_NAME, Guard
from nightloop.search.quoting import one_line
from nightloop.store.searches import Paper, Search, SourceAnswer

MOST_QUERY_WORDS = 16
MOST_FILES = 4
PASSAGES_PER_PAPER = 2
PASSAGES_OF_ONE_PAPER = 10

# What the guard has blanked goes with the rest of its word, which may be the end of a path.
_PRIVATE = re.compile(rf"\S*(?:{re.escape(REDACTED)}|{re.escape(HIDDEN_NAME)})\S*|(?<!\w)[.~]?/\S+")
_ONE_PAPER = re.compile(r"\s*\[?@([^\]]+)\]|\s*@?((?:doi|arxiv):\S+)", re.IGNORECASE)


@dataclass(frozen=True)
class Library:
    guard: Guard
    """It also knows the workspace."""
    own: Sequence[Reference] = ()
    """A study's references, which are searched whatever loop.toml says."""

    @property
    def sources(self) -> tuple[str, ...]:
        listed = self.guard.workspace.config.literature.sources
        return tuple(dict.fromkeys(("references", *listed))) if self.own else listed

    def outgoing(self, query: str) -> str:
        """The query as it is recorded and searched for: its keywords, after any paper that it names."""
        named = _ONE_PAPER.match(query)
        words = keywords(_PRIVATE.sub(" ", self.guard.scrub(query[named.end() :] if named else query)))
        # Dropping signs and capitals could spell a concealed name, so the guard looks again.
        allowed = [word for word in words if self.guard.scrub(word) == word][:MOST_QUERY_WORDS]
        paper = [f"[@{one_line(self.guard.storable(named[1] or named[2]), 300)}]"] if named else []
        return " ".join([*paper, *allowed])

    def search(self, query: str, deadline: float = math.inf, cancelled: Event | None = None) -> Findings:
        """A query that starts with `[@key]` reads more of a paper that an earlier search has found."""
        query = self.outgoing(query)
        settings = self.guard.workspace.config.literature
        catalogues = Catalogues(settings, self._cache, deadline, cancelled or Event())
        if named := _ONE_PAPER.match(query):
            answers, hits = self._read_one(named[1], query[named.end() :].split(), catalogues)
        else:
            answers, hits = self._search_all(query.split(), catalogues) if query else ([], [])
        papers = tuple(self.storable(hit.paper) for hit in hits)
        search = Search(query=query, answers=tuple(answers), papers=papers)
        return Findings(search, tuple(hits))

    def storable(self, paper: Paper) -> Paper:
        """The title of a PDF is often the path from which it was made."""
        return paper.model_copy(update={"title": self.guard.storable(paper.title)})

    @property
    def _cache(self) -> Cache:
        return Cache.of(self.guard.workspace)

    def _search_all(self, words: list[str], catalogues: Catalogues) -> tuple[list[SourceAnswer], list[Hit]]:
        answers, from_files, rankings = [], [], []
        for source in self.sources:
            if source == "references":
                references, trouble = self._references(catalogues.deadline, catalogues.cancelled)
                from_files = _best_files(references, words)
                answers.append(SourceAnswer(source=source, found=len(from_files), failure=trouble))
                continue
            try:
                hits, cached = catalogues.search(source, words)
            except (Unavailable, MachineError) as error:
                answers.append(SourceAnswer(source=source, failure=self._clause(error)))
            else:
                answers.append(SourceAnswer(source=source, found=len(hits), cached=cached))
                rankings.append(hits)
        listed = _merged(rankings)
        for hit in listed:
            self._cache.put(hit.paper.key.lower(), hit)
        to_read = [hit for hit in listed if hit.pdf_url][: catalogues.settings.open_papers]
        read = [self._read(hit, words, PASSAGES_PER_PAPER, catalogues) for hit in to_read]
        return answers, [*from_files, *read, *(hit for hit in listed if hit not in to_read)]

    def _read_one(
        self, key: str, words: list[str], catalogues: Catalogues
    ) -> tuple[list[SourceAnswer], list[Hit]]:
        for each in self._references(catalogues.deadline, catalogues.cancelled)[0]:
            if compared(key) in ids_of(each.paper):
                hit = Hit(paper=each.paper, passages=_parts(each.text, words, PASSAGES_OF_ONE_PAPER))
                return [SourceAnswer(source="references", found=1)], [hit]
        known = self._cache.get(Hit, key.lower())
        if known is None or known.paper.source not in self.sources:
            return [], []
        if catalogues.settings.open_papers:
            known = self._read(known, words, PASSAGES_OF_ONE_PAPER, catalogues)
        return [SourceAnswer(source=known.paper.source, found=1, cached=True)], [known]

    def _read(self, hit: Hit, words: list[str], count: int, catalogues: Catalogues) -> Hit:
        try:
            text = catalogues.full_text(hit)
        except (Unavailable, MachineError, OSError) as error:
            return hit.model_copy(update={"unread": self._clause(error)})
        return hit.model_copy(update={"passages": _parts(text, words, count)})

    def _references(self, deadline: float, cancelled: Event) -> tuple[list[Reference], str]:
        """Returns the references that can be read, and what is wrong with the others."""
        workspace, references, faults = self.guard.workspace, list(self.own), []
        if "references" not in workspace.config.literature.sources:
            return references, ""
        for name, path in reference_files(workspace.references, follow_links=True).items():
            if cancelled.is_set():
                raise CancelledError
            try:
                # In a study, the two folders may hold files of the same name.
                found = read_reference(f"workspace/{name}" if self.own else name, path, self._cache, deadline)
            except (UsageError, MachineError, OSError) as error:
                faults.append(self._clause(error))
            else:
                if all(found.hash != each.hash for each in self.own):
                    references.append(found)
        if not (references or faults):
            faults.append("the workspace has no file in references/")
        return references, one_line("; ".join(faults), 600)

    def _clause(self, error: Exception) -> str:
        return one_line(self.guard.storable(str(error)), 300).removesuffix(".")


def _best_files(references: Sequence[Reference], words: Sequence[str]) -> list[Hit]:
    papers = {each.paper.key: each.paper for each in references}
    found: dict[str, list[str]] = {}
    for passage in best_passages({each.paper.key: each.text for each in references}, words):
        found.setdefault(passage.name, []).append(passage.text)
    best = list(found.items())[:MOST_FILES]
    return [Hit(paper=papers[name], passages=tuple(parts[:PASSAGES_PER_PAPER])) for name, parts in best]


def _parts(text: str, words: Sequence[str], count: int) -> tuple[str, ...]:
    """The passages that match best, or else the first ones."""
    chosen = best_passages({"": text}, words) or passages("", text)
    return tuple(passage.text for passage in chosen[:count])


def _merged(rankings: Sequence[Sequence[Hit]]) -> list[Hit]:
    """Takes from each catalogue in turn, and lists a paper once. A record with an open copy is preferred."""
    merged: list[Hit] = []
    for hit in (hit for row in zip_longest(*rankings) for hit in row if hit):
        same = next((one for one in merged if ids_of(one.paper) & ids_of(hit.paper)), None)
        if same is None:
            merged.append(hit)
        elif hit.pdf_url and not same.pdf_url:
            merged[merged.index(same)] = hit
    return merged
