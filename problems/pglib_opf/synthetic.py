"""Generated networks. Loads and limits are fitted around a chosen operating point, so each is feasible."""

import numpy as np

from .network import REFERENCE, Array, Branch, Bus, Case, Cost, Gen, Places, to_instance
from .verifier import branch_flows

BASE_MVA = 100.0


def random_case(rng: np.random.Generator, size: int) -> Case:
    sites = np.sort(rng.choice(size, max(3, size // 4), replace=False))
    case = Case(
        BASE_MVA, _buses(size, sites), _generators(sites), _branches(rng, size), _costs(rng, len(sites))
    )
    demand = rng.uniform(10, 50, size)
    output = rng.uniform(0.5, 1.5, len(sites))
    output *= demand.sum() / output.sum()
    case.gen[:, Gen.PMAX] = output * rng.uniform(1.3, 2.5, len(sites))
    _fit(rng, case, sites, demand, output)
    # Rounding hides the last bits of the linear algebra, which differ between machines.
    return Case(BASE_MVA, case.bus.round(3), case.gen.round(1), case.branch, case.gencost)


def _buses(size: int, sites: Places) -> Array:
    bus = np.zeros((size, 13))
    bus[:, Bus.NUMBER] = np.arange(1, size + 1)
    bus[:, [Bus.TYPE, Bus.AREA, Bus.VM, Bus.BASE_KV, Bus.ZONE, Bus.VMAX, Bus.VMIN]] = (
        1,
        1,
        1,
        230,
        1,
        1.06,
        0.94,
    )
    bus[sites, Bus.TYPE] = [REFERENCE] + [2] * (len(sites) - 1)
    return bus


def _generators(sites: Places) -> Array:
    gen = np.zeros((len(sites), 21))
    gen[:, Gen.BUS] = sites + 1
    gen[:, [Gen.VG, Gen.MBASE, Gen.STATUS]] = 1, BASE_MVA, 1
    return gen


def _costs(rng: np.random.Generator, count: int) -> Array:
    cost = np.zeros((count, Cost.FIRST + 3))
    cost[:, [Cost.MODEL, Cost.COUNT]] = 2, 3
    cost[:, Cost.FIRST : Cost.FIRST + 2] = rng.uniform((0, 10), (0.03, 50), (count, 2)).round(4)
    return cost


def _branches(rng: np.random.Generator, size: int) -> Array:
    """Each bus is joined to the nearest one or two before it, which makes a connected mesh."""
    places = rng.random((size, 2))
    ends = [
        (other, bus)
        for bus in range(1, size)
        for other in np.argsort(((places[:bus] - places[bus]) ** 2).sum(axis=1))[: 1 + (rng.random() < 0.6)]
    ]
    branch = np.zeros((len(ends), 13))
    branch[:, [Branch.FROM, Branch.TO]] = np.array(ends) + 1
    branch[:, Branch.X] = rng.uniform(0.02, 0.08, len(ends))
    branch[:, Branch.R] = branch[:, Branch.X] * rng.uniform(0.1, 0.3, len(ends))
    branch[:, Branch.B] = rng.uniform(0, 0.04, len(ends))
    branch[:, [Branch.STATUS, Branch.ANGMIN, Branch.ANGMAX]] = 1, -30, 30
    return branch.round(4)


def _fit(rng: np.random.Generator, case: Case, sites: Places, demand: Array, output: Array) -> None:
    """Takes voltages from a linear power flow, then sets the loads that balance them exactly."""
    network = to_instance(case)
    start, end, buses = network["from_bus"], network["to_bus"], np.eye(len(demand))
    incidence = buses[start] - buses[end]
    admittance = incidence.T @ (incidence / (network["r"] + 1j * network["x"])[:, None])
    supply = output @ buses[sites]
    angle = np.linalg.solve(-admittance.imag + np.diag(buses[sites[0]]), (supply - demand) / BASE_MVA)
    loads = supply == 0
    sag = np.linalg.solve(-admittance.imag[loads][:, loads], 0.4 * demand[loads] / BASE_MVA)
    magnitude = 1.03 - np.minimum(sag, 0.07) @ buses[loads]

    at_from, at_to = (BASE_MVA * flow for flow in branch_flows(network, magnitude * np.exp(1j * angle)))
    sent = at_from @ buses[start] + at_to @ buses[end]
    case.bus[:, Bus.PD] = supply - sent.real
    case.bus[:, Bus.QD] = np.where(loads, -sent.imag, 0)
    case.gen[:, Gen.QMAX] = np.abs(sent.imag[sites]) + 0.3 * case.gen[:, Gen.PMAX]
    case.gen[:, Gen.QMIN] = -case.gen[:, Gen.QMAX]
    flow = np.maximum(np.abs(at_from), np.abs(at_to))
    case.branch[:, Branch.RATE_A] = np.ceil(20 + flow * rng.uniform(1.1, 2.0, len(flow)))
