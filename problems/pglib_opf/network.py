"""A case in MATPOWER's tables, and the per-unit instance that a solver gets for it."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

Instance = dict[str, Any]
Array = NDArray[np.float64]
Mask = NDArray[np.bool_]
Places = NDArray[np.intp]

REFERENCE, ISOLATED = 3, 4


class Bus(IntEnum):
    NUMBER, TYPE, PD, QD, GS, BS, AREA, VM, VA, BASE_KV, ZONE, VMAX, VMIN = range(13)


class Gen(IntEnum):
    BUS, PG, QG, QMAX, QMIN, VG, MBASE, STATUS, PMAX, PMIN, PC1, PC2 = range(12)


class Branch(IntEnum):
    FROM, TO, R, X, B, RATE_A, RATE_B, RATE_C, TAP, SHIFT, STATUS, ANGMIN, ANGMAX = range(13)


class Cost(IntEnum):
    MODEL, STARTUP, SHUTDOWN, COUNT, FIRST = range(5)


@dataclass(frozen=True)
class Case:
    base_mva: float
    bus: Array
    gen: Array
    branch: Array
    gencost: Array

    @classmethod
    def of(cls, instance: Instance) -> "Case":
        tables = (np.array(instance[f"case_{name}"]) for name in ("bus", "gen", "branch", "gencost"))
        return cls(instance["base_mva"], *tables)

    @property
    def live_buses(self) -> Mask:
        return np.not_equal(self.bus[:, Bus.TYPE], ISOLATED)

    @property
    def live_gens(self) -> Mask:
        return (self.gen[:, Gen.STATUS] > 0) & self._is_live(self.gen[:, Gen.BUS])

    @property
    def live_branches(self) -> Mask:
        ends = self._is_live(self.branch[:, Branch.FROM]) & self._is_live(self.branch[:, Branch.TO])
        return (self.branch[:, Branch.STATUS] > 0) & ends

    def _is_live(self, numbers: Array) -> Mask:
        return np.isin(numbers, self.bus[self.live_buses, Bus.NUMBER])

    def places(self, numbers: Array) -> Places:
        """Where these bus numbers stand among the buses in service."""
        live = self.bus[self.live_buses, Bus.NUMBER]
        order = np.argsort(live)
        return order[np.searchsorted(live[order], numbers)]


def to_instance(case: Case) -> Instance:
    """The arrays that brief.md describes. The tables go along, so that a solved case can be written."""
    tables = {
        "case_bus": case.bus,
        "case_gen": case.gen,
        "case_branch": case.branch,
        "case_gencost": case.gencost,
    }
    return {"base_mva": case.base_mva} | _buses(case) | _generators(case) | _branches(case) | tables


def _buses(case: Case) -> Instance:
    bus = case.bus[case.live_buses].T.copy()
    reference = np.flatnonzero(bus[Bus.TYPE] == REFERENCE)
    return {
        **{column.name.lower(): bus[column] / case.base_mva for column in (Bus.PD, Bus.QD, Bus.GS, Bus.BS)},
        "vmin": bus[Bus.VMIN],
        "vmax": bus[Bus.VMAX],
        "reference": reference,
        "reference_angle": np.radians(bus[Bus.VA][reference]),
    }


def _generators(case: Case) -> Instance:
    gen, rows = case.gen[case.live_gens].T, case.gencost[case.live_gens]
    counts = rows[:, Cost.COUNT].astype(int)
    cost = np.zeros((len(rows), counts.max(initial=3)))
    for place, (row, count) in enumerate(zip(rows, counts, strict=True)):
        cost[place, :count] = row[Cost.FIRST : Cost.FIRST + count][::-1] * case.base_mva ** np.arange(count)
    limits = (Gen.PMIN, Gen.PMAX, Gen.QMIN, Gen.QMAX)
    return {
        **{column.name.lower(): gen[column] / case.base_mva for column in limits},
        "gen_bus": case.places(gen[Gen.BUS]),
        "cost": cost,
    }


def _branches(case: Case) -> Instance:
    branch = case.branch[case.live_branches].T.copy()
    low, high = branch[Branch.ANGMIN], branch[Branch.ANGMAX]
    unlimited = (low == 0) & (high == 0)
    return {
        "from_bus": case.places(branch[Branch.FROM]),
        "to_bus": case.places(branch[Branch.TO]),
        "r": branch[Branch.R],
        "x": branch[Branch.X],
        "charging": branch[Branch.B],
        "tap": np.where(branch[Branch.TAP] == 0, 1.0, branch[Branch.TAP]),
        "shift": np.radians(branch[Branch.SHIFT]),
        "rate": np.where(branch[Branch.RATE_A] == 0, np.inf, branch[Branch.RATE_A] / case.base_mva),
        "angle_min": np.where(unlimited | (low <= -360), -np.inf, np.radians(low)),
        "angle_max": np.where(unlimited | (high >= 360), np.inf, np.radians(high)),
    }
