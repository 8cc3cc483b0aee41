"""What reruns of the champion show: gaps to the records, drift from its evidence, and noise."""

from dataclasses import dataclass
from statistics import fmean

from nightloop.engine.cells.starvation import mean_share
from nightloop.engine.state.run_state import RunState
from nightloop.stats.gain import finite
from nightloop.stats.power import interval, regressed
from nightloop.store.events import Measured
from nightloop.store.measurements import gain_between, gap_to_record

SAME_SHARE = 0.9
"""Unlike the cells of a pair, these are never run again, so a smaller difference has to count."""


@dataclass(frozen=True)
class TargetResult:
    target: str
    cells: int
    failed: int
    value: float | None
    """The mean over its seeds."""
    record: float | None
    gap: float | None


@dataclass(frozen=True)
class Drift:
    """How the champion does tonight against its own recorded cells. A negative mean is worse."""

    cells: int
    mean: float
    low: float
    high: float
    comparable: bool
    """False on another class of host, or a busier one, where a difference says nothing about the solver."""
    regressed: bool


def target_results(state: RunState) -> list[TargetResult]:
    results = []
    for target in state.frozen.targets:
        cells = [each.cell for each in measured(state, "evaluation") if each.cell.draw.target == target]
        values = [cell.value for cell in cells if cell.value is not None]
        record = state.frozen.records[target].value if target in state.frozen.records else None
        value = fmean(values) if values else None
        gap = None if value is None or record is None else gap_to_record(state.frozen.metric, record, value)
        if cells:
            failed = sum(cell.failure is not None for cell in cells)
            results.append(TargetResult(target, len(cells), failed, value, record, gap))
    return results


def drift(state: RunState) -> Drift | None:
    reruns = measured(state, "drift")
    if not reruns:
        return None
    gains = gains_on_reference(state, reruns)
    same_host = all(each.reference and each.reference.host_class == each.cell.host_class for each in reruns)
    comparable = same_host and not is_busier(reruns)
    worse = comparable and regressed(gains, state.settings.alpha, state.settings.min_effect)
    return Drift(len(gains), fmean(finite(gains)), *interval(gains), comparable, worse)


def is_busier(reruns: list[Measured]) -> bool:
    """Whether the reruns got less of a core than the cells that they repeat. Old evidence has no shares."""
    now = mean_share(each.cell for each in reruns)
    then = mean_share(each.reference for each in reruns if each.reference) or 1.0
    return now is not None and now < SAME_SHARE * then


def self_gains(state: RunState) -> list[float]:
    """The champion against itself: each target's seeds, taken two at a time on one class of host."""
    cells = {each.index: each.cell for each in measured(state, "evaluation")}
    count = len(state.frozen.targets)
    couples = [(cell, cells.get(index + count)) for index, cell in cells.items() if index // count % 2 == 0]
    return [
        gain_between(state.frozen.metric, first.value, second.value)
        for first, second in couples
        if second and first.host_class == second.host_class
    ]


def gains_on_reference(state: RunState, reruns: list[Measured]) -> list[float]:
    metric = state.frozen.metric
    return [gain_between(metric, each.reference.value, each.cell.value) for each in reruns if each.reference]


def measured(state: RunState, purpose: str) -> list[Measured]:
    return [each for each in state.measurements if each.purpose == purpose]
