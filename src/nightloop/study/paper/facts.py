"""Every number that a paper may show, with the ledger lines that it comes from."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from nightloop.engine.state.race_table import Candidate
from nightloop.engine.state.run_state import Confirmation, RunState
from nightloop.engine.steps.confirm import FEWEST_FOR_INTERVAL
from nightloop.report.text import money, number, percent
from nightloop.store import events
from nightloop.store.ledger import Entry


@dataclass(frozen=True)
class Number:
    name: str
    meaning: str
    value: float
    text: str
    lines: tuple[int, ...]


def plain_number(name: str, meaning: str, value: float, lines: tuple[int, ...]) -> Number:
    return Number(name, meaning, value, str(value) if isinstance(value, int) else f"{value:.4g}", lines)


def run_numbers(key: str, entries: Sequence[Entry], state: RunState) -> Iterator[Number]:
    frozen, settings = state.frozen, state.settings
    spent, calls = state.conversation.committed_usd, _lines(entries, events.CallStarted | events.CallEnded)
    yield plain_number(f"{key}.seconds", "seconds that a solver gets per cell", frozen.seconds, (1,))
    yield plain_number(f"{key}.targets", "count of development targets", len(frozen.targets), (1,))
    yield Number(f"{key}.spent", "money spent on models, with its currency", spent, money(spent), calls)
    if frozen.mode != "research":
        yield from _rerun(key, entries, state)
        return
    yield plain_number(f"{key}.alpha", "allowed chance of a wrong confirmation", settings.alpha, (1,))
    yield _gain(f"{key}.threshold", "least mean gain that counts", settings.min_effect, (1,))
    proposed = _lines(entries, events.Proposed)
    yield plain_number(f"{key}.candidates", "count of candidates", len(state.candidates), proposed)
    for candidate in state.candidates.values():
        if candidate.mean_gain is not None:
            yield from _race(f"{key}.{candidate.name}", entries, candidate)
    for confirmation in decided(state):
        yield from _confirmation(f"{key}.{confirmation.opened.candidate}", entries, confirmation)


def decided(state: RunState) -> list[Confirmation]:
    return [each for each in state.confirmations if each.decision and each.decision.pairs]


def _race(key: str, entries: Sequence[Entry], candidate: Candidate) -> Iterator[Number]:
    count, runners = len(candidate.gains), (candidate.name, events.CHAMPION)
    lines = _lines(entries, events.Raced, lambda raced: raced.candidate in runners and raced.position < count)
    meaning = "mean gain in the race, which flatters a finalist"
    yield _gain(f"{key}.race_gain", meaning, candidate.mean_gain or 0.0, lines)
    yield plain_number(f"{key}.race_pairs", "count of pairs in the race", count, lines)


def _confirmation(key: str, entries: Sequence[Entry], confirmation: Confirmation) -> Iterator[Number]:
    decision, name = confirmation.decision, confirmation.opened.candidate
    assert decision
    kinds = events.ConfirmationOpened | events.Paired | events.Decided
    lines = _lines(entries, kinds, lambda event: event.candidate == name)
    yield _gain(f"{key}.gain", "mean gain in the confirmation", decision.mean, lines)
    if decision.pairs >= FEWEST_FOR_INTERVAL:
        yield _gain(f"{key}.low", "lower end of that gain's interval", decision.low, lines)
        yield _gain(f"{key}.high", "upper end of that gain's interval", decision.high, lines)
    yield plain_number(f"{key}.pairs", "count of fresh pairs in the confirmation", decision.pairs, lines)
    yield plain_number(f"{key}.evidence", "evidence (e-value) that it reached", decision.wealth, lines)
    yield plain_number(f"{key}.needed", "evidence that it needed", decision.threshold, lines[:1])


def _rerun(key: str, entries: Sequence[Entry], state: RunState) -> Iterator[Number]:
    for index, target in enumerate(state.frozen.targets, start=1):
        found = {
            entry.line: entry.event.cell.value
            for entry in entries
            if isinstance(entry.event, events.Measured)
            and (entry.event.purpose, entry.event.cell.draw.target) == ("evaluation", target)
            and entry.event.cell.value is not None
        }
        if found:
            value, meaning = fmean(found.values()), f"the champion's mean value on {target}"
            yield Number(f"{key}.t{index}.value", meaning, value, number(value), tuple(found))


def _gain(name: str, meaning: str, value: float, lines: tuple[int, ...]) -> Number:
    return Number(name, f"{meaning}, as a signed percentage", value, percent(value), lines)


def _lines(
    entries: Sequence[Entry], kind: Any, wanted: Callable[[Any], bool] = lambda event: True
) -> tuple[int, ...]:
    return tuple(entry.line for entry in entries if isinstance(entry.event, kind) and wanted(entry.event))
