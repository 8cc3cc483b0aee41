"""What a ledger or a study's log records of a search of the literature."""

from nightloop.store.formats import Fact

_TITLES = {"references": "references/", "openalex": "OpenAlex", "arxiv": "arXiv"}


class Paper(Fact):
    """A record that was retrieved. It is a file of the user's, or it has a DOI or an arXiv id."""

    key: str
    """The name by which it is cited: a file's name, `doi:...` or `arxiv:...`."""
    source: str = "references"
    title: str = ""
    authors: tuple[str, ...] = ()
    year: int | None = None
    venue: str = ""
    doi: str = ""
    arxiv: str = ""

    @property
    def is_a_file(self) -> bool:
        return self.source == "references"


class SourceAnswer(Fact):
    source: str
    found: int = 0
    cached: bool = False
    failure: str = ""
    """Why the source gave no answer, or only part of one."""

    def __str__(self) -> str:
        title = _TITLES.get(self.source, self.source)
        if self.failure and not self.found:
            return f"{title}: no answer ({self.failure})"
        return f"{title}: {self.found} found" + (f" ({self.failure})" if self.failure else "")


class Search(Fact):
    query: str
    """The words that were looked for, after the guard. Nothing else is sent to a catalogue."""
    answers: tuple[SourceAnswer, ...] = ()
    papers: tuple[Paper, ...] = ()

    def __str__(self) -> str:
        return f'Searched for "{self.query}". {self.outcome}.'

    @property
    def outcome(self) -> str:
        return "; ".join(map(str, self.answers)) or "nothing was searched"

    @property
    def failures(self) -> list[SourceAnswer]:
        return [answer for answer in self.answers if answer.failure]
