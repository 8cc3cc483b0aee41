"""Chart geometry. Positions are percentages, so a chart fills any width while its text keeps its size."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

Point = tuple[float, float]
FAR_OUTSIDE = 1e4


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: Sequence[tuple[float, str]] = ()

    @classmethod
    def around(cls, values: Iterable[float], label: Callable[[float], str], most_ticks: int = 5) -> "Axis":
        values = list(values)
        low, high = min(values), max(values)
        margin = 0.06 * (high - low) if not math.isclose(low, high) else 0.01 * abs(high) or 0.01
        return cls.between(low - margin, high + margin, label, most_ticks)

    @classmethod
    def between(cls, low: float, high: float, label: Callable[[float], str], most_ticks: int = 5) -> "Axis":
        step = _round_step((high - low) / most_ticks)
        multiples = range(math.ceil(low / step), math.floor(high / step + 1e-9) + 1)
        return cls(low, high, [(multiple * step, label(multiple * step)) for multiple in multiples])

    def at(self, value: float) -> float:
        return max(-FAR_OUTSIDE, min(FAR_OUTSIDE, 100 * (value - self.low) / (self.high - self.low)))

    def within(self, value: float) -> float:
        return max(0.0, min(100.0, self.at(value)))


@dataclass(frozen=True)
class Series:
    style: str
    points: Sequence[Point]


@dataclass(frozen=True)
class Mark:
    point: Point
    style: str
    title: str


@dataclass(frozen=True)
class Plot:
    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    marks: Sequence[Mark] = ()
    goal: tuple[float, str] | None = None
    """A height to reach, and its name."""

    def top(self, value: float) -> float:
        return 100 - self.y.at(value)

    def path(self, series: Series) -> str:
        return " ".join(f"{self.x.at(x):.2f},{self.top(y):.2f}" for x, y in series.points)


def steps(points: Sequence[Point], until: float) -> list[Point]:
    """Each value holds until the next one arrives."""
    ends = [x for x, _ in points[1:]] + [max(until, points[-1][0])]
    return [corner for (x, y), end in zip(points, ends, strict=True) for corner in ((x, y), (end, y))]


def percent_label(share: float) -> str:
    return f"{100 * share:.6g}%"


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= least)
