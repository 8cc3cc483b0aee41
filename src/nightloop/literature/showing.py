"""Shows a model what a search found. All that came from a paper or a service is quoted as data."""

from collections.abc import Callable, Sequence

from nightloop.literature.records import Hit, described
from nightloop.search.briefing import joined
from nightloop.search.quoting import as_data, one_line
from nightloop.store.searches import Search

MAX_BYTES = 11_000
"""This leaves a result short enough for the lab, which would otherwise cut through a quotation."""
ABSTRACT_BYTES = 1_500

_FENCE_BYTES = 20


def shown(search: Search, hits: Sequence[Hit], scrub: Callable[[str], str]) -> str:
    """Text is scrubbed before it is cut, or half of a secret could be left."""
    summary = as_data(scrub(str(search)), 1_200)
    caution = "What gave no answer may still hold such work." if search.failures else ""
    room = MAX_BYTES - len(joined(summary, caution).encode()) - _FENCE_BYTES * len(hits)
    entries = [_lines(hit, scrub) for hit in hits]
    # Every paper gets its first line before any gets its second, so that the best text is not crowded out.
    kept: list[list[str]] = [[] for _ in entries]
    for depth in range(max(map(len, entries), default=0)):
        for lines, chosen in zip(entries, kept, strict=True):
            if depth < len(lines) and (size := len(lines[depth].encode()) + 1) <= room:
                chosen.append(lines[depth])
                room -= size
    return joined(summary, caution, *(as_data("\n".join(lines), MAX_BYTES) for lines in kept if lines))


def _lines(hit: Hit, scrub: Callable[[str], str]) -> list[str]:
    lines = [one_line(scrub(f"[@{hit.paper.key}] {described(hit.paper)}"), 500)]
    texts = [f"Passage: {one_line(scrub(passage), 3_000)}" for passage in hit.passages]
    if hit.abstract:
        abstract = one_line(scrub(hit.abstract), ABSTRACT_BYTES if hit.passages else ABSTRACT_BYTES // 3)
        texts.insert(1, f"Abstract: {abstract}")
    if hit.unread:
        texts.append(f"Its full text was not read, because of this: {scrub(hit.unread)}.")
    return [*lines, *texts]
