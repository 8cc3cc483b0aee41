"""The starting solver: dispatch by price, ignoring the network, then take the nearest feasible point."""

import json
from collections.abc import Iterator
from typing import Any

import casadi
import numpy as np
from numpy.typing import NDArray

VOLTAGE = 1.0  # tune: 0.95..1.06
VOLTAGE_WEIGHT = 1.0  # tune: 0.01..100 log
LOSS_SHARE = 0.02  # tune: 0.0..0.08
TOLERANCE = 1e-9  # a tenth of the verifier's
# By default Ipopt widens every limit a little, and then ends outside them.
IPOPT = {"print_level": 0, "sb": "yes", "bound_relax_factor": 0, "constr_viol_tol": TOLERANCE / 2}

Instance = dict[str, Any]
Vector = NDArray[np.float64]


def warm_up() -> None:
    casadi.has_nlpsol("ipopt")  # loads the library


def solve(instance: Instance, seconds: float, seed: int) -> Iterator[dict[str, Vector]]:
    model = Model(instance)
    distance = casadi.sumsqr(model.pg - merit_order(instance)) + VOLTAGE_WEIGHT * casadi.sumsqr(
        model.vm - VOLTAGE
    )
    minimiser = model.minimiser(distance, {"max_wall_time": seconds})
    if found := model.descend(minimiser, model.flat_start()):
        yield model.solution(found[1])
    print(json.dumps({"iterations": minimiser.stats().get("iter_count", 0)}), flush=True)


def merit_order(instance: Instance) -> Vector:
    """Fills the generators in order of their linear price until the load and its losses are met."""
    output: Vector = np.clip(0.0, instance["pmin"], instance["pmax"])
    wanted = (1 + LOSS_SHARE) * instance["pd"].sum()
    for generator in np.argsort(instance["cost"][:, 1]):
        output[generator] += np.clip(
            wanted - output.sum(), 0, instance["pmax"][generator] - output[generator]
        )
    return output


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
