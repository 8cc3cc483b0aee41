"""A gain in words. A large one is a factor, and no interval reaches past what is possible."""

import math
import re
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from typing import Literal, Self

from nightloop.engine.state.run_state import RunState
from nightloop.errors import NightloopError
from nightloop.problem.manifest import Metric
from nightloop.report.text import percent
from nightloop.stats.confirmation import Decision
from nightloop.store.best.champions import Champion, Champions
from nightloop.store.evidence import Evidence
from nightloop.store.formats import Fact
from nightloop.store.measurements import CellRecord
from nightloop.store.workspace import RunFolder

Factor = Literal["as fast", "smaller", "as large"]

_LEAST_GAIN: dict[Factor, float] = {"as fast": 0.1, "smaller": 0.5, "as large": 0.5}
_NAME_OF_A_TIME = re.compile(
    r"(.*_)?((run|wall|cpu)?time|(milli|micro|nano)?seconds|secs?|[mun]?s|elapsed|duration|latency)(_.*)?"
)


class GainWords(Fact):
    """How the gains of one comparison may be put. The default is a bare percentage."""

    bounded: bool = False
    """No gain can lie beyond 100% either way."""
    factor: Factor | None = None

    @classmethod
    def of(cls, metric: Metric, cells: Iterable[CellRecord], *, is_time: bool = False) -> Self:
        """A gain is a share of the larger value, so it gives their ratio only if both are positive."""
        values = [cell.value for cell in cells if cell.value is not None]
        if metric.scale or not values or min(values) < 0 < max(values):
            return cls()
        if min(values) <= 0:
            return cls(bounded=True)
        if metric.direction == "max":
            return cls(bounded=True, factor="as large")
        return cls(bounded=True, factor="as fast" if is_time else "smaller")

    def given(self, gains: Iterable[float]) -> Self:
        """A factor would overstate a mean that holds a loss, or a pair that only one side answered."""
        return self if all(0 <= gain < 1 for gain in gains) else self.model_copy(update={"factor": None})

    def is_factor(self, gain: float) -> bool:
        return self.factor is not None and _LEAST_GAIN[self.factor] <= gain < 1

    def gain(self, gain: float) -> str:
        return f"{_times(gain)} times {self.factor}" if self.is_factor(gain) else percent(gain)

    def lead(self, gain: float) -> str:
        return self.gain(gain) if self.is_factor(gain) else f"{percent(gain)} ahead"

    def beside(self, other: str, gain: float) -> str:
        return f"{self.gain(gain)} {'compared with' if self.is_factor(gain) else 'on'} {other}"

    def span(self, low: float, high: float) -> str:
        """An interval in percentages."""
        if _has_no_width(low, high):
            return "the same gain in every pair"
        if self.bounded:
            low, high = max(low, -1), min(high, 1)
        return f"{percent(low)} to {percent(high)}"

    def interval(self, gain: float, low: float, high: float) -> str:
        if _has_no_width(low, high):
            return self.span(low, high)
        if not self.is_factor(gain) or low < 0:
            return f"95% interval {self.span(low, high)}"
        if high >= 1:
            return f"95% interval {_times(low)} times or more"
        digits = next((each for each in range(2, 12) if _times(low, each) != _times(high, each)), 2)
        return f"95% interval {_times(low, digits)} to {_times(high, digits)} times"

    def with_interval(self, gain: float, low: float, high: float) -> str:
        return f"{self.gain(gain)} ({self.interval(gain, low, high)})"

    def decision(self, decision: Decision) -> str:
        return self.with_interval(decision.mean, decision.low, decision.high)

    def beats(self, beaten: str, decision: Decision) -> str:
        link = ":" if self.is_factor(decision.mean) else " by"
        return f"beats {beaten}{link} {self.decision(decision)}"


def words_of_run(state: RunState, folder: RunFolder | None) -> GainWords:
    """Without the run's folder, nothing tells whether its metric is a time."""
    is_time = False
    if folder:
        with suppress(NightloopError, OSError):
            is_time = measures_time(folder.blobs.text(state.frozen.problem_files.get("problem.toml")))
    return GainWords.of(state.frozen.metric, state.all_cells(), is_time=is_time)


def words_of_promotion(champion: Champion, evidence: Evidence) -> GainWords:
    manifest = champion.folder / "problem" / "problem.toml"
    is_time = manifest.exists() and measures_time(manifest.read_bytes().decode(errors="replace"))
    pairs, metric = evidence.confirmed.pairs if evidence.confirmed else (), evidence.frozen.metric
    cells = [cell for pair in pairs for cell in (pair.champion, pair.candidate)]
    return GainWords.of(metric, cells, is_time=is_time).given(pair.gain(metric) for pair in pairs)


def words_of_champion(champions: Champions) -> GainWords:
    """Damage is named elsewhere. Here it only leaves the gain as a percentage."""
    with suppress(NightloopError, OSError):
        champion = champions.current()
        if champion and (evidence := champion.evidence()):
            return words_of_promotion(champion, evidence)
    return GainWords()


def measures_time(problem_toml: str) -> bool:
    """Whether every benchmark of a repository is timed by the host, or names its metric as a time."""
    try:
        benchmarks = tomllib.loads(problem_toml.removeprefix("\ufeff")).get("benchmarks", {}).values()
    except tomllib.TOMLDecodeError:
        return False
    return bool(benchmarks) and all(
        each.get("host_timed") or _NAME_OF_A_TIME.fullmatch(each.get("metric", "").lower())
        for each in benchmarks
    )


def _times(gain: float, digits: int = 2) -> str:
    factor = 1 / (1 - gain)
    return f"{factor:,.{max(digits - len(str(int(factor))), 0)}f}"


def _has_no_width(low: float, high: float) -> bool:
    return math.isclose(low, high, rel_tol=1e-12, abs_tol=1e-15)
