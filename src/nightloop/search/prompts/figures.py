"""How a prompt writes a gain, and how sure it is."""

from collections.abc import Mapping

from nightloop.search.memory import MAX_TARGETS
from nightloop.search.quoting import one_line


def percent(fraction: float | None) -> str:
    return "unknown" if fraction is None else f"{100 * fraction:+.3g}%"


def size(fraction: float) -> str:
    """Writes a noise or a distance, which needs no sign and few digits."""
    return f"{float(f'{100 * fraction:.2g}'):g}%"


def with_interval(gain: float | None, interval: tuple[float, float] | None) -> str:
    if interval is None:
        return percent(gain)
    return f"{percent(gain)} (interval {percent(interval[0])} to {percent(interval[1])})"


def gains_line(gains: Mapping[str, float], margins: Mapping[str, float | None] | None = None) -> str:
    """`margins` has the half-width of each target's interval, or None where there was only one pair."""

    def margin(target: str) -> str:
        if not margins or target not in margins:
            return ""
        half_width = margins[target]
        return " (one pair)" if half_width is None else f" ±{size(half_width)}"

    shown = sorted(gains.items())[:MAX_TARGETS]
    return one_line(", ".join(f"{target} {percent(gain)}{margin(target)}" for target, gain in shown), 1000)
