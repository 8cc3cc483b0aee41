"""The measurements of a run, as charts."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from nightloop.engine.state.race_table import Candidate
from nightloop.engine.state.run_state import Confirmation, RunState
from nightloop.engine.steps.confirm import FEWEST_FOR_INTERVAL
from nightloop.report.candidates import cells_of_champion
from nightloop.report.html.charts import Axis, Mark, Plot, Point, Series, percent_label, steps
from nightloop.report.text import counted
from nightloop.report.values import Display
from nightloop.stats.confirmation import wealth_path
from nightloop.stats.gain import finite, mean
from nightloop.stats.intervals import interval
from nightloop.store.measurements import CellRecord

MAX_CURVES = 6
OPENING_SHARE = 0.2
"""Early answers would flatten the rest of a curve.

So the scale ignores the first answer, and those that were replaced within this share of the cell's time.
"""


@dataclass(frozen=True)
class GainRow:
    label: str
    gains: Sequence[float]
    mean: float
    interval: tuple[float, float] | None


@dataclass(frozen=True)
class Forest:
    """A row for each target, and one for them all."""

    rows: list[GainRow]
    total: GainRow

    @property
    def axis(self) -> Axis:
        """A few pairs give a very wide interval, which is cut at the edge."""
        return Axis.around([0.0, *self.total.gains, *(self.total.interval or ())], percent_label)


def race_gains(candidate: Candidate) -> Forest | None:
    if not candidate.gains:
        return None
    return Forest(_rows(candidate.gains_by_target()), _row("All", finite(candidate.gains)))


def confirmation_gains(state: RunState, confirmation: Confirmation) -> Forest | None:
    if not confirmation.pairs:
        return None
    gains = finite(state.gains(confirmation), confirmation.opened.plan.cap)
    by_target = defaultdict(list)
    for pair, gain in zip(confirmation.pairs, gains, strict=True):
        by_target[pair.candidate.draw.label].append(gain)
    decision = state.decision(confirmation)
    bounds = (decision.low, decision.high) if decision.pairs >= FEWEST_FOR_INTERVAL else None
    return Forest(_rows(dict(sorted(by_target.items()))), GainRow("All", gains, decision.mean, bounds))


def evidence_growth(state: RunState, confirmation: Confirmation) -> Plot:
    """Plot the evidence score on a logarithmic scale, where steady growth is a straight line."""
    plan = confirmation.opened.plan
    scores = [1.0, *wealth_path(plan, state.gains(confirmation))]
    points = [(float(pairs), math.log10(max(score, 1e-12))) for pairs, score in enumerate(scores)]
    goal = math.log10(plan.threshold)
    heights = [goal, *(height for _, height in points)]
    low, high = min(heights) - 0.15, max(heights) + 0.3
    powers = range(math.ceil(low), math.floor(high) + 1, math.ceil((high - low) / 5))
    return Plot(
        f"The evidence score after each pair, against the threshold of {plan.threshold:.0f}",
        Axis.between(0, max(len(scores) - 1, plan.min_pairs), "{:g}".format, 6),
        Axis(low, high, [(power, f"{10.0**power:g}") for power in powers]),
        [Series("candidate", points)],
        [Mark(points[-1], "candidate", f"{scores[-1]:.3g} after {counted(len(scores) - 1, 'pair')}")],
        goal=(goal, f"threshold {plan.threshold:.0f}"),
    )


def convergence(state: RunState, candidate: Candidate | None, display: Display) -> list[Plot]:
    """The first cell or pair on each development target."""
    plots: dict[str, Plot] = {}
    for cells in _cells_side_by_side(state, candidate):
        drawn = {side: cell for side, cell in cells.items() if cell and cell.curve}
        label = next((cell.draw.label for cell in drawn.values()), None)
        if label and label not in plots and len(plots) < MAX_CURVES:
            curves = {side: display.curve(cell) for side, cell in drawn.items()}
            negated = any(curves[side][-1][1] * cell.curve[-1][1] < 0 for side, cell in drawn.items())
            other_way = "higher" if state.frozen.metric.direction == "min" else "lower"
            title = f"{label} ({other_way} is better)" if negated else label
            plots[label] = _curves(title, curves, state.frozen.seconds)
    return list(plots.values())


def _cells_side_by_side(state: RunState, candidate: Candidate | None) -> list[dict[str, CellRecord | None]]:
    if candidate is None:
        return [{"champion": cell} for cell in cells_of_champion(state)]
    if not candidate.cells:  # carried on from an earlier run, so it has only pairs
        own = [each for each in state.confirmations if each.opened.candidate == candidate.name]
        return [{"champion": p.champion, "candidate": p.candidate} for each in own for p in each.pairs]
    return [
        {"champion": state.race.champion_cell(position, cell.host_class), "candidate": cell}
        for position, cell in sorted(candidate.cells.items())
    ]


def _curves(title: str, curves: Mapping[str, Sequence[Point]], seconds: float) -> Plot:
    series = [Series(side, steps(curve, seconds)) for side, curve in curves.items()]
    improved = (steps(curve[1:] or curve, seconds) for curve in curves.values())
    settled = [value for points in improved for at, value in points if at >= OPENING_SHARE * seconds]
    x = Axis.between(0, seconds, "{:g} s".format, 2)
    return Plot(title, x, Axis.around(settled, "{:.8g}".format, 4), series)


def _rows(by_target: Mapping[str, Sequence[float]]) -> list[GainRow]:
    return [_row(target, gains) for target, gains in by_target.items()]


def _row(label: str, gains: Sequence[float]) -> GainRow:
    return GainRow(label, gains, mean(gains), interval(gains) if len(gains) > 1 else None)
