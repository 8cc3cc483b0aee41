"""Ipopt on the full AC model with exact derivatives, from a flat start and then from a few random ones."""

import json
import time
from collections.abc import Iterator
from typing import Any

import casadi
import numpy as np
from numpy.typing import NDArray

RESTARTS = 2  # tune: 0..20
VOLTAGE_SPREAD = 0.03  # tune: 0.005..0.1 log
FIRST_BARRIER = 0.1  # tune: 0.001..10 log
TOLERANCE = 1e-9  # a tenth of the verifier's
# By default Ipopt widens every limit a little, and then ends outside them.
IPOPT = {"print_level": 0, "sb": "yes", "bound_relax_factor": 0, "constr_viol_tol": TOLERANCE / 2}

Instance = dict[str, Any]
Vector = NDArray[np.float64]


def warm_up() -> None:
    casadi.has_nlpsol("ipopt")  # loads the library


def solve(instance: Instance, seconds: float, seed: int) -> Iterator[dict[str, Vector]]:
    deadline = time.monotonic() + 0.9 * seconds
    rng = np.random.default_rng(seed)
    model = Model(instance)
    cost = sum(casadi.dot(model.pg**power, prices) for power, prices in enumerate(instance["cost"].T))
    minimiser = model.minimiser(cost, {"mu_init": FIRST_BARRIER, "max_iter": 500, "max_wall_time": seconds})
    best, start = np.inf, model.flat_start()
    attempts = feasible = iterations = 0
    while True:
        began = time.monotonic()
        found = model.descend(minimiser, start)
        if found and found[0] < best:
            best = found[0]
            yield model.solution(found[1])
        attempts += 1
        feasible += found is not None
        iterations += minimiser.stats().get("iter_count", 0)
        counters = {"iterations": iterations, "starts": attempts, "feasible_ends": feasible}
        print(json.dumps(counters), flush=True)
        took = time.monotonic() - began
        if time.monotonic() + 1.5 * took > deadline or (attempts > RESTARTS and best < np.inf):
            return
        start = random_start(model, rng)


def random_start(model: "Model", rng: np.random.Generator) -> Vector:
    start = model.flat_start()
    vm, _, pg, _ = np.split(start, model.cuts)
    vm += rng.normal(0, VOLTAGE_SPREAD, len(vm))
    total = np.abs(model.instance["pd"]).sum()  # stands in for a limit that is infinite
    pg[:] = rng.uniform(*(np.clip(model.instance[side], -total, total) for side in ("pmin", "pmax")))
    return np.asarray(np.clip(start, model.lower, model.upper))


class Model:
    """The polar AC equations over x = (vm, va, pg, qg), with their limits."""

    def __init__(self, instance: Instance) -> None:
        self.instance = instance
        self.buses, generators = len(instance["pd"]), len(instance["gen_bus"])
        self.cuts = np.cumsum([self.buses, self.buses, generators])
        self.x = casadi.SX.sym("x", 2 * self.buses + 2 * generators)
        self.vm, self.va, self.pg, self.qg = casadi.vertsplit(
            self.x, [0, *self.cuts.tolist(), self.x.numel()]
        )

        low_angle, high_angle = np.full(self.buses, -np.inf), np.full(self.buses, np.inf)
        low_angle[instance["reference"]] = high_angle[instance["reference"]] = instance["reference_angle"]
        self.lower = np.concatenate([instance["vmin"], low_angle, instance["pmin"], instance["qmin"]])
        self.upper = np.concatenate([instance["vmax"], high_angle, instance["pmax"], instance["qmax"]])
        rows, lower, upper = zip(*self.constraints(), strict=True)
        self.rows, self.row_lower, self.row_upper = casadi.vertcat(*rows), np.hstack(lower), np.hstack(upper)

    def at_buses(self, key: str) -> Any:
        """The matrix that adds up generators or branch ends by bus."""
        buses = self.instance[key].tolist()
        return casadi.DM.triplet(buses, range(len(buses)), casadi.DM.ones(len(buses)), self.buses, len(buses))

    def constraints(self) -> Iterator[tuple[Any, Vector, Vector]]:
        data, zero = self.instance, np.zeros(self.buses)
        gens, starts, ends = (self.at_buses(key) for key in ("gen_bus", "from_bus", "to_bus"))
        near, far, across = starts.T @ self.vm / data["tap"], ends.T @ self.vm, (starts - ends).T @ self.va
        p_from, q_from = self.flow(near, far, across - data["shift"])
        p_to, q_to = self.flow(far, near, data["shift"] - across)
        p_used, q_used = self.vm**2 * data["gs"] + data["pd"], -(self.vm**2) * data["bs"] + data["qd"]
        yield gens @ self.pg - p_used - starts @ p_from - ends @ p_to, zero, zero
        yield gens @ self.qg - q_used - starts @ q_from - ends @ q_to, zero, zero
        yield across, data["angle_min"], data["angle_max"]
        for p, q in ((p_from, q_from), (p_to, q_to)):
            yield p**2 + q**2, np.full(len(data["rate"]), -np.inf), data["rate"] ** 2

    def flow(self, here: Any, there: Any, angle: Any) -> tuple[Any, Any]:
        admittance = 1 / (self.instance["r"] + 1j * self.instance["x"])
        g, b, cos, sin = admittance.real, admittance.imag, casadi.cos(angle), casadi.sin(angle)
        p = here**2 * g - here * there * (cos * g + sin * b)
        q = -(here**2) * (b + self.instance["charging"] / 2) - here * there * (sin * g - cos * b)
        return p, q

    def flat_start(self) -> Vector:
        start = np.zeros(len(self.lower))
        start[: self.buses] = 1
        start[self.buses : 2 * self.buses] = self.instance["reference_angle"][0]
        return np.asarray(np.clip(start, self.lower, self.upper))

    def minimiser(self, objective: Any, options: dict[str, Any]) -> Any:
        problem = {"x": self.x, "f": objective, "g": self.rows}
        settings: dict[str, Any] = {"print_time": False, "ipopt": IPOPT | options}
        return casadi.nlpsol("opf", "ipopt", problem, settings)

    def descend(self, minimiser: Any, start: Vector) -> tuple[float, Vector] | None:
        """The objective and the point that Ipopt ends at, if that point is feasible."""
        result = minimiser(x0=start, lbx=self.lower, ubx=self.upper, lbg=self.row_lower, ubg=self.row_upper)
        point, rows = result["x"].full().ravel(), result["g"].full().ravel()
        excess = np.hstack(
            [self.lower - point, point - self.upper, self.row_lower - rows, rows - self.row_upper]
        )
        return (float(result["f"]), point) if excess.max() <= TOLERANCE else None

    def solution(self, point: Vector) -> dict[str, Vector]:
        return dict(zip(("vm", "va", "pg", "qg"), np.split(point, self.cuts), strict=True))
