"""The capacitated vehicle routing problem: the hooks that nightloop calls."""

import zlib
from typing import TYPE_CHECKING

import numpy as np

from .generator import Recipe, build, generate
from .instance import Instance, Routes, show_load
from .sol_file import read_solution, write_solution
from .verifier import evaluate
from .vrp_file import read_instance

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = [
    "SOLUTION_SUFFIX",
    "describe",
    "draw",
    "evaluate",
    "generate",
    "load",
    "read_instance",
    "read_solution",
    "release_check",
    "write_solution",
]

SOLUTION_SUFFIX = ".sol"

GENERATED_TARGETS = {
    "random-120": Recipe(120, "central", "random", "1-100", 6),
    "clustered-150": Recipe(150, "corner", "clustered", "5-10", 12),
    "mixed-180": Recipe(180, "random", "mixed", "quadrant", 9),
    "random-220": Recipe(220, "corner", "random", "unit", 20),
    "clustered-260": Recipe(260, "random", "clustered", "50-100", 4.5),
    "mixed-300": Recipe(300, "central", "mixed", "few-large", 15),
}


def load(target: str) -> Instance:
    if target not in GENERATED_TARGETS:
        raise ValueError(f"{target!r} is none of the generated targets: {', '.join(GENERATED_TARGETS)}")
    return build(GENERATED_TARGETS[target], np.random.default_rng(zlib.crc32(target.encode())))


def describe(instance: Instance) -> str:
    customers = len(instance["demands"]) - 1
    parts = [
        f"{customers} customer{'s' * (customers != 1)}",
        f"capacity {show_load(instance, instance['capacity'])}",
    ]
    if instance["max_routes"] is not None:
        parts.append(f"vehicle limit {instance['max_routes']}")
    if instance["max_length"] is not None:
        parts.append(f"length limit {instance['max_length']:.12g}")
        parts.append(f"service time {instance['service_time']:.12g}")
    if instance["matrix"] is not None:
        symmetric = np.array_equal(instance["matrix"], instance["matrix"].T)
        parts.append(f"explicit {'symmetric' if symmetric else 'asymmetric'} distances")
    else:
        parts.append("rounded distances" if instance["rounded"] else "exact (unrounded) distances")
    if instance["depot_position"]:
        parts.append(f"depot at node {instance['depot_position'] + 1}")
    return ", ".join(parts)


def draw(axes: "Axes", instance: Instance, solution: Routes) -> None:
    """Each route in a colour of its own. Legs to the depot are faint, since they would hide the rest."""
    points = instance["coordinates"]
    routes = [route for route in solution if route]
    if points is None:
        axes.bar(
            range(1, len(routes) + 1), [instance["demands"][r].sum() / instance["capacity"] for r in routes]
        )
        axes.set(xlabel="route", ylabel="share of capacity used")
        return
    for route in routes:
        (line,) = axes.plot(*points[route].T, marker="o", markersize=2.5, linewidth=1)
        axes.plot(*points[[route[0], 0, route[-1]]].T, color=line.get_color(), linewidth=0.6, alpha=0.3)
    axes.plot(*points[0], marker="s", markersize=7, color="black", markeredgecolor="white")
    axes.set_aspect("equal", adjustable="datalim")
    axes.set_axis_off()


def release_check(instance: Instance, solution: Routes, value: float) -> None:
    """The verifier is exact already, so what is left is that the value to publish is the true one."""
    cost = evaluate(instance, solution)
    if cost != value:
        raise ValueError(f"the routes cost {cost!r}, not {value!r}")
