"""The parts of a prompt that report measurements and memory. Each has a size limit of its own."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from nightloop.errors import NightloopError
from nightloop.problem.solver import Solver
from nightloop.search.briefing import joined, section
from nightloop.search.diffs import diff
from nightloop.search.memory import (
    MAX_KIND_BYTES,
    MAX_LESSON_BYTES,
    MAX_RETROSPECTIVE_BYTES,
    MAX_SENTENCE_BYTES,
    MAX_TARGETS,
    TUNING_KIND,
    Attempt,
    Memory,
    roll_up,
)
from nightloop.search.quoting import as_data, one_line

RECENT_SHOWN = 10
TUNINGS_SHOWN = 2
MISSES_SHOWN = 2
MAX_MISS_BYTES = 6_000


@dataclass(frozen=True)
class TargetProfile:
    """How a solver behaves on one development target."""

    target: str
    value: float | None
    gap: float | None
    """To the best known value, as a fraction."""
    seconds_used: float
    seconds_to_best: float | None
    improvements: float


def percent(fraction: float | None) -> str:
    return "unknown" if fraction is None else f"{100 * fraction:+.3g}%"


def gains_line(gains: Mapping[str, float]) -> str:
    shown = sorted(gains.items())[:MAX_TARGETS]
    return one_line(", ".join(f"{target} {percent(gain)}" for target, gain in shown), 1000)


def describe(attempt: Attempt, champion: str, *, by_target: bool = True) -> str:
    result = "failed to run" if attempt.failed else "not measured"
    if not attempt.failed and attempt.gain is not None:
        against = "" if attempt.champion == champion else " against an earlier champion"
        result = f"gain {percent(attempt.gain)}{against} in {attempt.cells} runs"
    if attempt.blocked:
        result += ", blocked by review"
    lines = [
        f"- [{one_line(attempt.kind, MAX_KIND_BYTES)}] {one_line(attempt.idea, MAX_SENTENCE_BYTES)}",
        f"  {result}: {one_line(attempt.outcome, MAX_SENTENCE_BYTES)}",
    ]
    if by_target and attempt.gains:
        lines.append(f"  by target: {gains_line(attempt.gains)}")
    if attempt.lesson:
        lines.append(f"  lesson: {one_line(attempt.lesson, MAX_LESSON_BYTES)}")
    return "\n".join(lines)


def profile_section(profiles: Sequence[TargetProfile]) -> str:
    if not profiles:
        return ""
    header = "target | value | gap to best known | seconds used | seconds to best | improvements"
    return section(
        "Profile on the development targets",
        as_data("\n".join([header, *map(_profile_row, profiles[:MAX_TARGETS])]), 4_000),
        "A best found early means the search stalls and needs diversity. A best found at the very end means "
        "it is short of time and needs speed. Unused seconds are free gain.",
    )


def memory_sections(
    memory: Memory, champion: str, parents: Collection[str], load: Callable[[str], Solver]
) -> str:
    misses = [
        miss
        for miss in memory.near_misses
        if miss.solver != champion and miss.solver not in parents and miss.kind != TUNING_KIND
    ][:MISSES_SHOWN]
    recent = _recent(memory)
    told = {attempt.solver for attempt in (*recent, *misses)}
    dead_ends = [attempt for attempt in reversed(memory.dead_ends) if attempt.solver not in told]
    families = [
        f"{tally.kind}: {tally.tried} tried, {tally.ahead} ahead, {tally.failed} failed to run, "
        f"best gain {percent(tally.best_gain)}"
        for tally in roll_up(memory)
    ]
    return joined(
        _data_section("Recent attempts, newest first", [describe(each, champion) for each in recent], 10_000),
        _data_section("All attempts so far, by family", families, 3_000),
        _data_section("Dead ends", [describe(each, champion, by_target=False) for each in dead_ends], 5_000),
        section("Nearest misses", *(_miss(miss, champion, load) for miss in misses)),
        _data_section("The last retrospective", [memory.retrospective], MAX_RETROSPECTIVE_BYTES),
    )


def _data_section(title: str, entries: Sequence[str], limit: int) -> str:
    return section(title, as_data("\n".join(entries), limit)) if any(entries) else ""


def _profile_row(profile: TargetProfile) -> str:
    value = "no answer" if profile.value is None else f"{profile.value:.10g}"
    to_best = "-" if profile.seconds_to_best is None else f"{profile.seconds_to_best:.2f}"
    return (
        f"{profile.target} | {value} | {percent(profile.gap)} | {profile.seconds_used:.2f} | {to_best} | "
        f"{profile.improvements:.0f}"
    )


def _recent(memory: Memory) -> list[Attempt]:
    """The tuner is prolific, and must not crowd out the ideas."""
    newest = memory.recent[::-1]
    surplus = [attempt for attempt in newest if attempt.kind == TUNING_KIND][TUNINGS_SHOWN:]
    return [attempt for attempt in newest if attempt not in surplus][:RECENT_SHOWN]


def _miss(miss: Attempt, champion: str, load: Callable[[str], Solver]) -> str:
    story = as_data(describe(miss, champion), 2_000)
    try:
        change = diff(load(miss.champion), load(miss.solver))
    except (NightloopError, LookupError, OSError):  # old runs may have been deleted
        return story
    return joined(story, "Its diff from the champion that it raced:", as_data(change, MAX_MISS_BYTES))
