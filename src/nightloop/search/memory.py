"""What the search knows of its past: a bounded digest that holds development results only."""

import math
from collections.abc import Iterable
from typing import Self

from pydantic import BaseModel, ConfigDict, Field

from nightloop.search.quoting import clip, one_line

TUNING_KIND = "tuning"
OTHER_KIND = "other"

MAX_RECENT = 32
MAX_KINDS = 24
MAX_DEAD_ENDS = 16
MAX_NEAR_MISSES = 6
MAX_OBSERVATIONS = 200
MAX_NOTES = 200
MAX_ARCHIVED = 300
MAX_TARGETS = 40
MAX_COUNTERS = 6
MAX_KIND_BYTES = 40
MAX_SENTENCE_BYTES = 400
MAX_LESSON_BYTES = 700
MAX_NOTE_BYTES = 1200
MAX_RETROSPECTIVE_BYTES = 3000
MAX_DIFF_BYTES = 6000
MAX_OUTPUT_BYTES = 1500

FAIR_TRIAL_CELLS = 6
"""With fewer cells than this, only a clear loss makes an idea a dead end."""


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def replace(self, **changes: object) -> Self:
        return self.model_copy(update=changes)


class Tuning(_Frozen):
    """One point in a solver's space of `# tune:` constants."""

    template: str
    """The fingerprint of the source with those constants blanked."""
    values: dict[str, float]


class Attempt(_Frozen):
    """A candidate and how it did in the race. Solvers are given by hash."""

    solver: str
    label: str
    provider: str
    kind: str
    idea: str
    parents: tuple[str, ...]
    champion: str
    outcome: str
    """A short sentence that says why it lost, or that it led."""
    failed: bool
    """It never ran properly."""
    gain: float | None
    """The mean development gain against `champion`."""
    gains: dict[str, float]
    """The mean gain on each development target."""
    cells: int
    island: int
    tuning: Tuning | None = None
    lesson: str = ""
    blocked: bool = False
    """A review objected to it, so its gain is no reason to build on it."""
    interval: tuple[float, float] | None = None
    """The 95% interval of `gain`. One cell gives none, and the first release stored none."""
    margins: dict[str, float | None] = Field(default_factory=dict)
    """Half the width of the interval on each target, or None where it had only one cell."""
    counter_ratios: dict[str, float] = Field(default_factory=dict)
    """Each of its counters as a multiple of the champion's, on the same instances and seeds."""
    racing: bool = False
    """The race is still giving it cells."""
    iteration: int | None = None
    """The iteration in which a model wrote it, if one did."""

    @property
    def trusted_gain(self) -> float | None:
        return None if self.failed or self.blocked else self.gain

    @property
    def design(self) -> str:
        """This is the same for solvers that differ only in their tunable constants."""
        return self.tuning.template if self.tuning else self.solver


class Tally(_Frozen):
    """How one algorithm family has done."""

    kind: str
    tried: int = 0
    failed: int = 0
    ahead: int = 0
    best_gain: float | None = None
    best_interval: tuple[float, float] | None = None


class Archived(_Frozen):
    """An attempt with the details that the `history` tool can show."""

    attempt: Attempt
    diff: str = ""
    """The change from its first parent."""
    output: str = ""


class Memory(_Frozen):
    recent: tuple[Attempt, ...] = ()
    """The oldest comes first, as in `dead_ends` and `observations`."""
    earlier: tuple[Tally, ...] = ()
    """The attempts that have left `recent`. `roll_up` counts both."""
    dead_ends: tuple[Attempt, ...] = ()
    near_misses: tuple[Attempt, ...] = ()
    """The best comes first. They stay available as parents."""
    observations: tuple[Attempt, ...] = ()
    """The attempts that the tuner learns from. Their text is removed to save room."""
    retrospective: str = ""
    notes: tuple[str, ...] = ()
    """What authors have written down in the lab. The newest comes first."""
    archive: tuple[Archived, ...] = ()
    """The attempts of earlier nights, except the tuner's. The oldest comes first."""


def remember(memory: Memory, attempt: Attempt) -> Memory:
    """Adds an attempt, or replaces the recent one that has the same solver and champion."""
    lesson = attempt.lesson or next((old.lesson for old in memory.recent if _same(old, attempt)), "")
    attempt = _trimmed(attempt.replace(lesson=lesson))
    recent = _put(memory.recent, attempt)
    dead_ends = _put(memory.dead_ends, attempt)
    bare = attempt.replace(idea="", outcome="", lesson="", gains={}, margins={}, counter_ratios={})
    observations = _put(memory.observations, bare)
    return memory.replace(
        recent=recent[-MAX_RECENT:],
        earlier=_tally(memory.earlier, recent[:-MAX_RECENT]),
        dead_ends=tuple(filter(_is_dead_end, dead_ends))[-MAX_DEAD_ENDS:],
        near_misses=_nearest(_put(memory.near_misses, attempt), attempt.champion),
        observations=tuple(seen for seen in observations if seen.tuning)[-MAX_OBSERVATIONS:],
    )


def with_retrospective(memory: Memory, text: str) -> Memory:
    """An empty reply does not erase the last retrospective."""
    return memory.replace(retrospective=clip(text.strip(), MAX_RETROSPECTIVE_BYTES) or memory.retrospective)


def archived(attempt: Attempt, diff: str, output: str) -> Archived:
    return Archived(
        attempt=_trimmed(attempt), diff=clip(diff, MAX_DIFF_BYTES), output=clip(output, MAX_OUTPUT_BYTES)
    )


def roll_up(memory: Memory) -> list[Tally]:
    """Counts every attempt so far by algorithm family. The family that was tried most comes first."""
    return sorted(_tally(memory.earlier, memory.recent), key=lambda tally: -tally.tried)


def best_of_each_design(ranked: Iterable[Attempt]) -> list[Attempt]:
    best: dict[str, Attempt] = {}
    for attempt in ranked:
        best.setdefault(attempt.design, attempt)
    return list(best.values())


def _same(one: Attempt, other: Attempt) -> bool:
    return (one.solver, one.champion) == (other.solver, other.champion)


def _put(attempts: tuple[Attempt, ...], new: Attempt) -> tuple[Attempt, ...]:
    if any(_same(old, new) for old in attempts):
        return tuple(new if _same(old, new) else old for old in attempts)
    return (*attempts, new)


def _trimmed(attempt: Attempt) -> Attempt:
    return attempt.replace(
        kind=one_line(attempt.kind.lower(), MAX_KIND_BYTES) or OTHER_KIND,
        idea=one_line(attempt.idea, MAX_SENTENCE_BYTES),
        outcome=one_line(attempt.outcome, MAX_SENTENCE_BYTES),
        lesson=one_line(attempt.lesson, MAX_LESSON_BYTES),
        gains=dict(sorted(attempt.gains.items())[:MAX_TARGETS]),
        margins=dict(sorted(attempt.margins.items())[:MAX_TARGETS]),
    )


def _is_dead_end(attempt: Attempt) -> bool:
    """A crash says nothing about the idea, and one poor tuning says nothing about tuning."""
    lost = attempt.trusted_gain is not None and attempt.trusted_gain <= 0
    is_clear = attempt.interval is not None and attempt.interval[1] <= 0
    is_settled = not attempt.racing and (is_clear or attempt.cells >= FAIR_TRIAL_CELLS)
    return attempt.blocked or (lost and is_settled and attempt.kind != TUNING_KIND)


def _nearest(attempts: Iterable[Attempt], champion: str) -> tuple[Attempt, ...]:
    """Gains against an earlier champion look better than they are, so those rank last."""
    measured = [attempt for attempt in attempts if attempt.trusted_gain is not None]
    measured.sort(key=lambda attempt: (attempt.champion != champion, -(attempt.gain or 0)))
    return tuple(best_of_each_design(measured)[:MAX_NEAR_MISSES])


def _tally(start: Iterable[Tally], attempts: Iterable[Attempt]) -> tuple[Tally, ...]:
    tallies = {tally.kind: tally for tally in start}
    for attempt in attempts:
        gain = attempt.trusted_gain
        tally = Tally(
            kind=attempt.kind,
            tried=1,
            failed=int(attempt.failed),
            ahead=int((gain or 0) > 0),
            best_gain=gain,
            best_interval=None if gain is None else attempt.interval,
        )
        _merge(tallies, attempt.kind, tally)
    while len(tallies) > MAX_KINDS:
        # The least recently tried family makes room, so a new one can always build a record.
        stalest = next(kind for kind in tallies if kind != OTHER_KIND)
        _merge(tallies, OTHER_KIND, tallies.pop(stalest))
    return tuple(tallies.values())


def _merge(tallies: dict[str, Tally], kind: str, more: Tally) -> None:
    old = tallies.pop(kind, Tally(kind=kind))
    best = max((old, more), key=lambda tally: -math.inf if tally.best_gain is None else tally.best_gain)
    tallies[kind] = best.replace(
        kind=kind, tried=old.tried + more.tried, failed=old.failed + more.failed, ahead=old.ahead + more.ahead
    )
