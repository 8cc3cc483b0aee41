"""A study's state: a fold over its log."""

from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

from nightloop.problem.solver import sha256
from nightloop.store.formats import Fact
from nightloop.store.log import Log
from nightloop.store.searches import Paper
from nightloop.study import events


@dataclass
class Draft:
    """One version of a drafted problem, and what has become of it."""

    drafted: events.Drafted
    round: int
    check: events.Checked | None = None
    attack: events.Attacked | None = None
    presented: bool = False
    approved: bool = False

    @property
    def digest(self) -> str:
        return sha256(repr(sorted(self.drafted.files.items())).encode())

    @property
    def passes(self) -> bool:
        return self.check is not None and self.check.ok


@dataclass
class StudyState:
    opened: events.Opened
    flags: dict[str, Any]
    gaps: tuple[str, ...] | None = None
    answers: dict[str, str] = field(default_factory=dict)
    draft: Draft | None = None
    installed: bool = False
    searches: dict[str, events.Searched] = field(default_factory=dict)
    suggested: events.Suggested | None = None
    weighed: list[events.Weighed] = field(default_factory=list)
    offered: bool = False
    registered: events.Registered | None = None
    prepared: events.Prepared | None = None
    budgets: dict[str, float] = field(default_factory=dict)
    tried: dict[str, events.Tried] = field(default_factory=dict)
    shortlist: tuple[str, ...] | None = None
    tested: dict[str, events.Tested] = field(default_factory=dict)
    written: bool = False

    @classmethod
    def fold(cls, log: Log) -> "StudyState | None":
        opened = log.last(events.Opened)
        if opened is None:
            return None
        state = cls(opened, dict(opened.flags))
        for event in log.events:
            state.apply(event)
        return state

    def apply(self, event: Fact) -> None:
        match event:
            case events.Adjusted():
                self.flags |= event.flags
            case events.GapsFound():
                self.gaps = event.gaps
            case events.Clarified():
                self.answers[event.gap] = event.answer
            case events.Drafted():
                self.draft = Draft(event, self.draft.round + 1 if self.draft else 1)
            case events.Checked() if self.draft:
                self.draft.check = event
            case events.Attacked() if self.draft:
                self.draft.attack = event
            case events.Presented() if self.draft:
                self.draft.presented = True
            case events.Approved() if self.draft:
                self.draft.approved = event.digest == self.draft.digest
            case events.Installed():
                self.installed = True
            case events.Searched():
                self.searches[event.key] = event
            case events.Suggested():
                self.suggested = event
            case events.Weighed():
                self.weighed.append(event)
            case events.Offered():
                self.offered = True
            case events.Registered():
                self.registered = event
            case events.Prepared():
                self.prepared = event
            case events.Started():
                self.budgets[event.hypothesis] = event.budget
            case events.Tried():
                self.tried[event.key] = event
            case events.Shortlisted():
                self.shortlist = event.hypotheses
            case events.Tested():
                self.tested[event.hypothesis] = event
            case events.Written():
                self.written = True

    @property
    def has_problem(self) -> bool:
        return self.installed or not self.opened.needs_draft

    @property
    def hypotheses(self) -> tuple[events.Hypothesis, ...]:
        return self.registered.hypotheses if self.registered else ()

    @property
    def first_iters(self) -> int:
        return self.registered.first_iters if self.registered else 0

    @property
    def papers(self) -> dict[str, Paper]:
        """What may be cited: the study's own references, and then what was found, the best matches first."""
        own = {name: each.paper or Paper(key=name) for name, each in self.opened.references.items()}
        rows = zip_longest(*(each.search.papers for each in self.searches.values()))
        return own | {paper.key: paper for row in rows for paper in row if paper and paper.key not in own}

    @property
    def open_gaps(self) -> list[str]:
        return [gap for gap in self.gaps or () if not self.answers.get(gap)]
