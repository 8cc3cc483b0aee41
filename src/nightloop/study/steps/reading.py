"""A study's searches of the literature. Each is recorded, so a resumed study does not make it again."""

from nightloop.literature.library import Library
from nightloop.literature.showing import shown
from nightloop.search.quoting import one_line
from nightloop.study.asking import Called
from nightloop.study.context import Study
from nightloop.study.events import Direction, Searched, Searching
from nightloop.study.statement import title_of

STATEMENT_WORDS = 8
SUMMARY_BYTES = 600


def for_the_statement(study: Study, key: str) -> str:
    """Returns what was found, as a prompt shows it. `key` names the question that it is for."""
    topic = f"{study.state.opened.problem} {title_of(study.statement) or study.statement}"
    words = [word for word in _library(study).outgoing(topic).split() if word != "problem"]
    return _search(study, key, " ".join(words[:STATEMENT_WORDS]), "")


def for_a_direction(study: Study, key: str, direction: Direction) -> str:
    query = _library(study).outgoing(direction.query) or f"{study.state.opened.problem} {direction.title}"
    return _search(study, key, query, direction.title)


def _library(study: Study) -> Library:
    return Library(study.guard, study.own_references)


def _search(study: Study, key: str, query: str, direction: str) -> str:
    # A question that the first release had already asked keeps its answer, which saw no search.
    was_asked = any(called.key == key for called in study.log.all(Called))
    library = _library(study)
    if key not in study.state.searches and library.sources and not was_asked:
        study.obey_control()
        study.record(Searching(key=key, query=library.outgoing(query), sources=library.sources))
        findings = library.search(query)
        # The study's own references are in every prompt already.
        others = [hit for hit in findings.hits if hit.paper.key not in study.references]
        texts = {hit.paper.key: hit.abstract or " ".join(hit.passages) for hit in others}
        scrub = library.guard.scrub
        study.record(
            Searched(
                key=key,
                direction=direction,
                search=findings.search,
                shown=study.log.blobs.put(shown(findings.search, others, scrub).encode()),
                summaries={name: one_line(scrub(text), SUMMARY_BYTES) for name, text in texts.items()},
            )
        )
        study.watcher.note(str(findings.search))
    searched = study.state.searches.get(key)
    return study.log.blobs.text(searched.shown) if searched else ""
