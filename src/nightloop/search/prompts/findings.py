"""Chooses the measurements and memories that a prompt shows, and writes each as lines of text."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import accumulate

from nightloop.errors import NightloopError
from nightloop.problem.solver import Solver
from nightloop.search.diffs import diff
from nightloop.search.memory import (
    MAX_KIND_BYTES,
    MAX_LESSON_BYTES,
    MAX_NOTE_BYTES,
    MAX_SENTENCE_BYTES,
    TUNING_KIND,
    Attempt,
    Memory,
    roll_up,
)
from nightloop.search.prompts.figures import gains_line, with_interval
from nightloop.search.quoting import one_line
from nightloop.search.user_notes import MAX_NOTES_BYTES

RECENT_SHOWN = 10
TUNINGS_SHOWN = 2
MISSES_SHOWN = 2


@dataclass(frozen=True)
class NearMiss:
    result: str
    diff: str | None
    """The change from the champion that it raced, or None if the source of either is gone."""


@dataclass(frozen=True)
class Recollection:
    """The part of the memory that a prompt shows."""

    racing: list[str]
    recent: list[str]
    families: list[str]
    dead_ends: list[str]
    near_misses: list[NearMiss]
    notes: list[str]
    retrospective: str


def describe(attempt: Attempt, champion: str, *, by_target: bool = True) -> str:
    result = "failed to run" if attempt.failed else "not measured"
    if not attempt.failed and attempt.gain is not None:
        against = "" if attempt.champion == champion else " against an earlier champion"
        pairs = "one pair" if attempt.cells == 1 else f"{attempt.cells} pairs"
        result = f"gain {with_interval(attempt.gain, attempt.interval)}{against} in {pairs}"
    if attempt.blocked:
        result += ", blocked by review"
    lines = [
        f"- {one_line(attempt.label, 100)} [{one_line(attempt.kind, MAX_KIND_BYTES)}] "
        f"{one_line(attempt.idea, MAX_SENTENCE_BYTES)}",
        f"  {result}: {one_line(attempt.outcome, MAX_SENTENCE_BYTES)}",
    ]
    if by_target and attempt.gains:
        lines.append(f"  by target: {gains_line(attempt.gains, attempt.margins)}")
    if attempt.counter_ratios:
        ratios = ", ".join(f"{name} x{ratio:.3g}" for name, ratio in attempt.counter_ratios.items())
        lines.append(f"  counters, against the champion's: {one_line(ratios, MAX_SENTENCE_BYTES)}")
    if attempt.lesson:
        lines.append(f"  lesson: {one_line(attempt.lesson, MAX_LESSON_BYTES)}")
    return "\n".join(lines)


def recollect(
    memory: Memory, champion: str, parents: Collection[str], load: Callable[[str], Solver]
) -> Recollection:
    """The champion and the parents are not given as near misses, because the prompt shows them already."""
    misses = [
        miss
        for miss in memory.near_misses
        if miss.solver != champion
        and miss.solver not in parents
        and miss.kind != TUNING_KIND
        and not miss.racing
    ][:MISSES_SHOWN]
    racing = _newest([attempt for attempt in memory.recent if attempt.racing])
    recent = _newest([attempt for attempt in memory.recent if not attempt.racing])
    told = {attempt.solver for attempt in (*recent, *misses)}
    dead_ends = [attempt for attempt in reversed(memory.dead_ends) if attempt.solver not in told]
    families = [
        f"{tally.kind}: {tally.tried} tried, {tally.ahead} with a mean above zero, "
        f"{tally.failed} failed to run, "
        f"best gain {with_interval(tally.best_gain, tally.best_interval)}"
        for tally in roll_up(memory)
    ]
    return Recollection(
        racing=[describe(attempt, champion, by_target=False) for attempt in racing],
        recent=[describe(attempt, champion) for attempt in recent],
        families=families,
        dead_ends=[describe(attempt, champion, by_target=False) for attempt in dead_ends],
        near_misses=[NearMiss(describe(miss, champion), _diff_from_champion(miss, load)) for miss in misses],
        notes=_newest_notes(memory),
        retrospective=memory.retrospective,
    )


def informative_losers(attempts: Sequence[Attempt], limit: int) -> list[Attempt]:
    """Chooses which attempts get a post-mortem, from those that were measured, lost and have no lesson yet.

    Those that gained on some target come first, and then those that lost by least. Every family of
    algorithms gets one place before any gets a second. A crash or a tuning needs no explanation.
    """
    gains = {attempt.solver: attempt.trusted_gain or 0.0 for attempt in attempts}

    def lost(attempt: Attempt) -> bool:
        parent_gain = gains.get(attempt.parents[0], 0.0) if attempt.parents else 0.0
        return attempt.trusted_gain is not None and attempt.trusted_gain <= max(0.0, parent_gain)

    losers = [each for each in attempts if lost(each) and each.kind != TUNING_KIND and not each.lesson]
    losers.sort(key=lambda loser: (max(loser.gains.values(), default=0) <= 0, best_first(loser)))
    kinds = [loser.kind for loser in losers]
    rank_in_family = [kinds[:place].count(kind) for place, kind in enumerate(kinds)]
    order = sorted(range(len(losers)), key=lambda place: rank_in_family[place])
    return [losers[place] for place in order[: max(limit, 0)]]


def best_first(attempt: Attempt) -> tuple[bool, float]:
    """A sort key that puts the highest gain first, and attempts without a trusted gain last."""
    return attempt.trusted_gain is None, -(attempt.trusted_gain or 0.0)


def _newest(attempts: Sequence[Attempt]) -> list[Attempt]:
    """The tuner makes many attempts, so only a few of them are shown and the ideas keep their room."""
    newest = attempts[::-1]
    surplus = [attempt for attempt in newest if attempt.kind == TUNING_KIND][TUNINGS_SHOWN:]
    return [attempt for attempt in newest if attempt not in surplus][:RECENT_SHOWN]


def _newest_notes(memory: Memory) -> list[str]:
    """Returns as many whole notes as there is room for."""
    lines = [f"- {one_line(note, MAX_NOTE_BYTES)}" for note in memory.notes]
    ends = accumulate(len(line.encode()) + 1 for line in lines)
    return [line for line, end in zip(lines, ends, strict=True) if end <= MAX_NOTES_BYTES]


def _diff_from_champion(miss: Attempt, load: Callable[[str], Solver]) -> str | None:
    try:
        return diff(load(miss.champion), load(miss.solver))
    except (NightloopError, LookupError, OSError):  # Old runs may have been deleted.
        return None
