"""Estimating the smallest gain that a night can detect, from the champion's race against itself."""

import math
from dataclasses import dataclass

from nightloop.engine.results.evaluation import self_gains
from nightloop.engine.state.run_state import RunState
from nightloop.stats.power import detectable_gain, noise


@dataclass(frozen=True)
class Calibration:
    problem: str
    pairs: int
    noise: float
    night_hours: float
    night_cells: int
    detectable_gain: float | None


def calibration(state: RunState, hours: float) -> Calibration:
    gains = self_gains(state)
    cells = int(hours * 3600 * state.frozen.workers * state.cells / max(state.seconds_held, 1e-3))
    gain = detectable_gain(noise(gains), cells, state.settings.alpha)
    detectable = max(gain, state.settings.min_effect) if math.isfinite(gain) else None
    return Calibration(state.frozen.problem, len(gains), noise(gains), hours, cells, detectable)
