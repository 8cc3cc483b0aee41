"""How a solver behaved on each development target, and the lines of text that say so."""

from collections.abc import Sequence
from dataclasses import dataclass

from nightloop.search.memory import MAX_TARGETS
from nightloop.search.prompts.figures import percent, size

CURVES_SHOWN = 10


@dataclass(frozen=True)
class TargetProfile:
    """How a solver behaves on one development target."""

    target: str
    value: float | None
    gap: float | None
    """The distance to the best known value, as a fraction."""
    seconds_used: float
    seconds_to_best: float | None
    improvements: float
    curve: tuple[tuple[float, float], ...] = ()
    """For some answers of one cell: when each came, and by what fraction it was behind the last."""
    counters: tuple[tuple[str, float], ...] = ()


def profile_table(profiles: Sequence[TargetProfile]) -> str:
    header = "target | value | gap to best known | seconds used | seconds to best | improvements"
    return "\n".join([header, *map(_row, profiles[:MAX_TARGETS])])


def convergence_lines(profiles: Sequence[TargetProfile]) -> str:
    """A solver that answers only once has no curve to show."""
    return "\n".join(
        f"{profile.target}: " + ", ".join(f"{at:.2f}s {size(behind)}" for at, behind in profile.curve)
        for profile in profiles[:CURVES_SHOWN]
        if len(profile.curve) > 1
    )


def counter_lines(profiles: Sequence[TargetProfile]) -> str:
    return "\n".join(
        f"{profile.target}: " + ", ".join(f"{name} {value:.6g}" for name, value in profile.counters)
        for profile in profiles[:MAX_TARGETS]
        if profile.counters
    )


def _row(profile: TargetProfile) -> str:
    value = "no answer" if profile.value is None else f"{profile.value:.10g}"
    to_best = "-" if profile.seconds_to_best is None else f"{profile.seconds_to_best:.2f}"
    return (
        f"{profile.target} | {value} | {percent(profile.gap)} | {profile.seconds_used:.2f} | {to_best} | "
        f"{profile.improvements:.0f}"
    )
