"""Checks an operating point with complex phasors. It shares no code with any solver."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .network import Array, Bus, Case, Instance, Places

TOLERANCE = 1e-8
"""In per unit or radians, for the balance at every bus and for every limit."""
TOO_LARGE = 1e9
Phasors = NDArray[np.complex128]


@dataclass(frozen=True)
class Point:
    vm: Array
    va: Array
    pg: Array
    qg: Array


@dataclass(frozen=True)
class Limit:
    what: str
    labels: Array | Places
    value: Array
    lower: Array | float
    upper: Array | float

    @property
    def excess(self) -> Array:
        return np.maximum(self.lower - self.value, self.value - self.upper)


def evaluate(instance: Instance, solution: object) -> float:
    point = to_point(instance, solution)
    for limit in limits(instance, point):
        for place in np.flatnonzero(~(limit.excess <= TOLERANCE)):
            raise ValueError(
                f"{limit.what} {limit.labels[place]:.0f} is {limit.value[place]:.10g}, "
                f"off by {limit.excess[place]:.3g}; the tolerance is {TOLERANCE:g}"
            )
    powers = point.pg[:, None] ** np.arange(instance["cost"].shape[1])
    return math.fsum((instance["cost"] * powers).ravel())


def to_point(instance: Instance, solution: object) -> Point:
    buses, generators = len(instance["pd"]), len(instance["gen_bus"])
    sizes = {"vm": buses, "va": buses, "pg": generators, "qg": generators}
    if not isinstance(solution, dict) or solution.keys() != sizes.keys():
        raise ValueError("a solution is an object with exactly the keys vm, va, pg and qg")
    for key, size in sizes.items():
        values = solution[key]
        if not isinstance(values, list):
            raise ValueError(f"{key} must be a list of {size} numbers, not {type(values).__name__}")
        if len(values) != size:
            raise ValueError(f"{key} has {len(values)} values, not {size}")
        for value in values:
            if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < TOO_LARGE:
                raise ValueError(f"{key} holds {value!r:.40}, not a number below {TOO_LARGE:g} in size")
    return Point(*(np.array(solution[key], dtype=float) for key in sizes))


def branch_flows(instance: Instance, voltage: Phasors) -> tuple[Phasors, Phasors]:
    """The power that enters each branch at its two ends: an ideal transformer, then a pi section."""
    near = voltage[instance["from_bus"]] / (instance["tap"] * np.exp(1j * instance["shift"]))
    far = voltage[instance["to_bus"]]
    current = (near - far) / (instance["r"] + 1j * instance["x"])
    shunt = 0.5j * instance["charging"]
    return near * np.conj(current + shunt * near), far * np.conj(shunt * far - current)


def limits(instance: Instance, point: Point) -> list[Limit]:
    at_from, at_to = branch_flows(instance, point.vm * np.exp(1j * point.va))
    surplus = -(instance["pd"] + 1j * instance["qd"]) - (instance["gs"] - 1j * instance["bs"]) * point.vm**2
    np.add.at(surplus, instance["gen_bus"], point.pg + 1j * point.qg)
    np.add.at(surplus, instance["from_bus"], -at_from)
    np.add.at(surplus, instance["to_bus"], -at_to)
    angle = point.va[instance["from_bus"]] - point.va[instance["to_bus"]]
    reference, fixed = instance["reference"], instance["reference_angle"]

    case = Case.of(instance)  # errors name parts as the file does
    buses = case.bus[case.live_buses, Bus.NUMBER]
    gens, branches = np.flatnonzero(case.live_gens) + 1, np.flatnonzero(case.live_branches) + 1
    return [
        Limit("the voltage at bus", buses, point.vm, instance["vmin"], instance["vmax"]),
        Limit("the angle at reference bus", buses[reference], point.va[reference], fixed, fixed),
        Limit("the active power of generator", gens, point.pg, instance["pmin"], instance["pmax"]),
        Limit("the reactive power of generator", gens, point.qg, instance["qmin"], instance["qmax"]),
        Limit("the angle across branch", branches, angle, instance["angle_min"], instance["angle_max"]),
        Limit("the flow at the from end of branch", branches, np.abs(at_from), -np.inf, instance["rate"]),
        Limit("the flow at the to end of branch", branches, np.abs(at_to), -np.inf, instance["rate"]),
        Limit("the active power balance at bus", buses, surplus.real, 0.0, 0.0),
        Limit("the reactive power balance at bus", buses, surplus.imag, 0.0, 0.0),
    ]
