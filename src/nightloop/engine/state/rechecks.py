"""What is known from rechecks: within a run from its ledger, and between runs from the problem's journal."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson
from pydantic import TypeAdapter

from nightloop.errors import DamagedError
from nightloop.problem.manifest import Metric
from nightloop.store.best.champions import Champions, HistoryEntry
from nightloop.store.events.rechecks import (
    FEWEST_TOTAL_PAIRS,
    Against,
    Recheck,
    RecheckOpened,
    RecheckPaired,
    RechecksRecalled,
    Retest,
    Total,
)
from nightloop.store.journal import JOURNAL, Journal, remedy
from nightloop.store.measurements import Pair
from nightloop.store.workspace import Workspace

_ENTRY_TYPE = "rechecked"


class Known:
    """The furthest state of each recheck. Two runs at once draw the same pairs, so only one may count."""

    def __init__(self, rechecks: Iterable[Recheck]) -> None:
        ranked = sorted(rechecks, key=lambda each: (isinstance(each, Retest) and each.is_refuted, each.pairs))
        self.by_key = {each.key: each for each in ranked}

    @property
    def retests(self) -> list[Retest]:
        return [each for each in self.by_key.values() if isinstance(each, Retest) and each.pairs]

    @property
    def doubts(self) -> list[Retest]:
        """The retests that a person has to hear of."""
        return [each for each in self.retests if each.is_refuted or each.is_unreliable]

    @property
    def totals(self) -> list[Total]:
        return [each for each in self.by_key.values() if isinstance(each, Total)]

    @property
    def latest_total(self) -> Total | None:
        enough = [each for each in self.totals if len(each.gains) >= FEWEST_TOTAL_PAIRS]
        return max(enough, key=lambda each: (each.promotions, each.measured_at), default=None)


@dataclass
class Underway:
    """A recheck that this run has opened."""

    opened: RecheckOpened
    so_far: Recheck
    waiting: dict[int, Pair] = field(default_factory=dict)
    """Pairs count in the order drawn. These have finished before an earlier one."""

    @property
    def is_done(self) -> bool:
        return self.so_far.is_over or self.so_far.pairs >= self.opened.until


class RunRechecks:
    """The part of a run's state that its recheck events make up."""

    def __init__(self, metric: Metric) -> None:
        self._metric = metric
        self.recalled: tuple[Recheck, ...] = ()
        self.underway: dict[Against, Underway] = {}

    @property
    def known(self) -> Known:
        return Known([*self.recalled, *(each.so_far for each in self.underway.values())])

    def apply(self, event: RechecksRecalled | RecheckOpened | RecheckPaired, at: float) -> None:
        match event:
            case RechecksRecalled():
                self.recalled = event.rechecks
            case RecheckOpened():
                self.underway[event.recheck.against] = Underway(event, event.recheck)
            case RecheckPaired():
                one = self.underway[event.against]
                one.waiting[event.pair.index] = event.pair
                while one.so_far.pairs in one.waiting and not one.is_done:
                    one.so_far = one.so_far.after(one.waiting.pop(one.so_far.pairs), self._metric, at)


def line_of_champions(history: Sequence[HistoryEntry], name: str) -> list[HistoryEntry]:
    """The champions that led to the named one, from the first to itself. Undone promotions are left out."""
    first_time = {entry.name: index for index, entry in reversed(list(enumerate(history)))}
    line = [history[first_time[name]]]
    while line[0].action == "promoted" and first_time[line[0].name] > 0:
        before = history[first_time[line[0].name] - 1]
        line.insert(0, history[first_time[before.name]])
    return line


def recall(workspace: Workspace, problem: str, line: Sequence[HistoryEntry]) -> Known:
    """The retests of the last champion in the line, and the totals of all of them."""
    promotions = [entry.provenance_hash for entry in line]
    return Known(
        each
        for each in _stored(workspace.memory(problem) / JOURNAL)
        if each.promotion in (promotions if isinstance(each, Total) else promotions[-1:])
    )


def of_champion(workspace: Workspace, problem: str) -> Known:
    """What is known of the problem's present champion."""
    history = Champions(workspace, problem).history()
    return recall(workspace, problem, line_of_champions(history, history[-1].name)) if history else Known(())


def keep(journal: Journal, run: str, recheck: Recheck) -> None:
    entry = journal_entry(run, recheck)
    with journal.open() as opened:
        opened.add(entry["id"], entry)


def journal_entry(run: str, recheck: Recheck) -> dict[str, Any]:
    identity = f"{run}/recheck/{recheck.against}"
    return {"id": identity, "type": _ENTRY_TYPE, "recheck": recheck.model_dump(mode="json")}


def _stored(journal: Path) -> list[Recheck]:
    """Reports read this too, and they must write nothing. It therefore takes no lock and uses no index."""
    if not journal.exists():
        return []
    marker = orjson.dumps(_ENTRY_TYPE)
    with journal.open("rb") as file:
        lines = [line for line in file if marker in line and line.endswith(b"\n")]
    try:
        entries = [entry for entry in map(orjson.loads, lines) if entry["type"] == _ENTRY_TYPE]
        stored = [entry["recheck"] for entry in entries]
        return TypeAdapter(list[Recheck]).validate_python(stored) if stored else []
    except (ValueError, KeyError) as error:
        raise DamagedError(
            f"{journal} is damaged: one of its rechecks cannot be read. {remedy(journal)}"
        ) from error
