"""Verified measurements, and the one way in which two of them become a gain."""

import math
from collections.abc import Mapping

from pydantic import Field

from nightloop.problem.folder import Problem
from nightloop.problem.manifest import Metric
from nightloop.problem.records import Record
from nightloop.stats.gain import gain
from nightloop.store.formats import Fact

MISMATCH = "mismatch"


class Draw(Fact):
    """An instance, as a named target or a seed for the problem's generator, and a solver's seed."""

    target: str | None = None
    generated_from: int | None = None
    seed: int

    @property
    def label(self) -> str:
        return self.target or "generated"


class ProcessorTime(Fact):
    """How a cell's core was shared, in seconds. The sandbox's supervisor measures it, not the solver."""

    ran: float
    withheld: float
    """How long the solver was ready to run while other work had the core."""
    crowded: float = 0
    """How long its threads waited for each other, and for work done on its behalf."""

    @property
    def wanted(self) -> float:
        return self.ran + self.withheld


class CellRecord(Fact):
    solver: str
    draw: Draw
    instance: str
    value: float | None = None
    """None if there is no feasible answer. A suspect cell has both a value and a failure."""
    failure: str | None = None
    detail: str = ""
    solution: str | None = None
    log: str | None = None
    curve: tuple[tuple[float, float], ...] = ()
    """The time and value of a few of its answers. The last is the one that was scored."""
    counters: dict[str, float] = Field(default_factory=dict)
    """What the solver said about its own work. Nothing checks it, so it must decide nothing."""
    to_match: dict[str, str] = Field(default_factory=dict)
    """What a repository's benchmark printed for the keys of its `must_match`."""
    improvements: int = 0
    seconds_used: float = 0
    seconds_held: float = 0
    processor: ProcessorTime | None = None
    host: str = ""
    host_class: str = ""
    start: str | None = None
    """The hash of the solution that the solver was given to start from, if it was given one."""
    start_value: float | None = None
    reused: bool = False
    """Whether an earlier run measured it."""


class Pair(Fact):
    index: int
    champion: CellRecord
    candidate: CellRecord

    def gain(self, metric: Metric) -> float:
        return gain_on(metric, self.champion, self.candidate)


def gain_on(metric: Metric, champion: CellRecord, candidate: CellRecord) -> float:
    """Output that must match the champion's gains nothing where the champion gave none to compare."""
    if candidate.to_match and champion.value is None:
        return 0.0
    return gain_between(metric, champion.value, candidate.value)


def mismatch(champions: Mapping[str, str], own: Mapping[str, str], *, with_values: bool) -> str | None:
    """Say which key of `must_match` differs. The values from a concealed seed must be left out."""
    for key, value in own.items():
        if champions.get(key, value) != value:
            values = f" ({value}, not {champions[key]})" if with_values else ""
            return f"its {key} differs from the base's on the same seed{values}, and must match"
    return None


def held_to(champion: CellRecord, candidate: CellRecord, *, with_values: bool = False) -> CellRecord:
    """The candidate's cell, which has failed if its output does not match the champion's."""
    if detail := mismatch(champion.to_match, candidate.to_match, with_values=with_values):
        return candidate.model_copy(
            update={"value": None, "curve": (), "failure": MISMATCH, "detail": detail}
        )
    return candidate


def gain_between(metric: Metric, reference: float | None, value: float | None) -> float:
    """How much better `value` is than `reference`.

    The result is infinite if only one side has a value, and that counts as the capped gain.
    """
    if reference is None:
        return 0.0 if value is None else math.inf
    if value is None:
        return -math.inf
    return gain(metric.direction, reference, value, scale=metric.scale, resolution=metric.resolution)


def gap_to_record(metric: Metric, record: float, value: float) -> float:
    """How far `value` is behind the record, as a share of the record. Negative if it is ahead."""
    behind = gain(metric.direction, value, record, scale=abs(record) or 1.0, resolution=metric.resolution)
    return behind + 0.0  # never -0.0


def is_suspect(problem: Problem, record: Record, value: float) -> bool:
    """Nothing beats a proven optimum, but published ones are rounded and now and then revised."""
    margin = min(problem.manifest.suspect_margin, 1e-3) if record.proven else problem.manifest.suspect_margin
    return gap_to_record(problem.manifest.metric, record.value, value) < -margin
