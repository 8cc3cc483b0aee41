"""What a ledger records of the jobs that workers run, in the race and outside it."""

from typing import Literal

from nightloop.stats.weighing import Weighing
from nightloop.store.formats import Fact
from nightloop.store.measurements import CellRecord


class JobStarted(Fact):
    type: Literal["job_started"] = "job_started"
    job: str


class JobFaulted(Fact):
    """The machine failed. Nothing is held against any solver."""

    type: Literal["job_faulted"] = "job_faulted"
    job: str
    detail: str


class Raced(Fact):
    type: Literal["raced"] = "raced"
    candidate: str
    """Its name, or CHAMPION."""
    position: int
    cell: CellRecord


class RoundPlanned(Fact):
    type: Literal["round_planned"] = "round_planned"
    wanted: dict[str, int]
    """How many positions each of these candidates is to have."""
    weighing: Weighing | None = None
    """The first round fixes how the targets are weighed from then on."""


class Measured(Fact):
    """A cell outside the race and the confirmation."""

    type: Literal["measured"] = "measured"
    purpose: Literal["evaluation", "drift", "baseline"]
    index: int
    cell: CellRecord
    reference: CellRecord | None = None
    """The recorded cell that this one repeats."""
