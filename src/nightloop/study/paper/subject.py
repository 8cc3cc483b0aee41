"""What a paper is about: one run, or the runs of a study."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from nightloop.engine.state.run_state import RunState
from nightloop.store.ledger import Ledger
from nightloop.store.searches import Paper, Search
from nightloop.store.workspace import RunFolder
from nightloop.study.paper.facts import Number, run_numbers


@dataclass(frozen=True)
class Source:
    """A ledger or a study's log, as far as it had been written."""

    key: str
    path: Path
    lines: int
    hash: str
    numbers: list[Number]
    state: RunState | None = None
    """This is None for a study's log."""


@dataclass(frozen=True)
class Experiment:
    key: str
    title: str
    hypothesis: str
    ending: str
    reason: str
    """It goes into the prompt, so it holds no measurement."""
    source: Source | None


@dataclass(frozen=True)
class SearchMade:
    purpose: str
    query: str
    """As the paper may quote it."""
    search: Search


@dataclass(frozen=True)
class Subject:
    title: str
    problem: str
    experiments: list[Experiment]
    question: str = ""
    references: Mapping[str, str] = field(default_factory=dict)
    """The text of each reference, by file name."""
    study: Source | None = None
    not_tested: tuple[str, ...] = ()
    """Directions that were dropped, each with the reason."""
    cautions: tuple[str, ...] = ()
    retrieved: Mapping[str, Paper] = field(default_factory=dict)
    """The records of the references and of what the study's searches found, by key."""
    summaries: Mapping[str, str] = field(default_factory=dict)
    searches: tuple[SearchMade, ...] = ()
    has_second_round: bool = False

    @property
    def lab_searches(self) -> list[tuple[str, Search]]:
        """What the runs' models looked up, each with the key of its run."""
        states = ((source.key, source.state) for source in self.sources if source.state)
        turns = (
            (key, turn)
            for key, state in states
            for each in state.conversation.exchanges
            for turn in each.turns
        )
        return [(key, used.search) for key, turn in turns for used in turn.results if used.search]

    @property
    def papers(self) -> dict[str, Paper]:
        """Everything that may be cited, by key."""
        papers = {name: Paper(key=name) for name in self.references} | dict(self.retrieved)
        for _, search in self.lab_searches:
            papers |= {paper.key: paper for paper in search.papers if paper.key not in papers}
        return papers

    @property
    def sources(self) -> list[Source]:
        return [source for source in (self.study, *(each.source for each in self.experiments)) if source]

    @property
    def numbers(self) -> dict[str, Number]:
        return {number.name: number for source in self.sources for number in source.numbers}


def read_run(key: str, folder: RunFolder) -> Source | None:
    """Returns None if the run has recorded nothing."""
    entries = list(Ledger(folder.ledger).read())
    state = RunState.fold(entries)
    if state is None:
        return None
    numbers = list(run_numbers(key, entries, state))
    return Source(key, folder.ledger, state.last.line, state.last.hash, numbers, state)
