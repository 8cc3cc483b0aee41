"""The starting solver: HiGHS as a quick heuristic, stopped at its first few solutions."""

import json
from collections.abc import Iterator
from typing import Any

import highspy
import numpy as np
from numpy.typing import NDArray

SOLUTIONS = 2  # tune: 1..30 log
HEURISTIC_EFFORT = 0.05  # tune: 0.01..1.0 log
TIME_SHARE = 0.8  # tune: 0.5..0.95
TOLERANCE = 5e-7  # half of the verifier's
ARRAYS = ("cost", "lower", "upper", "row_lower", "row_upper", "start", "index", "value")

Instance = dict[str, Any]
Vector = NDArray[np.float64]


def solve(instance: Instance, seconds: float, seed: int) -> Iterator[Vector]:
    limits = {"time_limit": TIME_SHARE * seconds, "mip_max_improving_sols": SOLUTIONS}
    highs = new_highs(instance, random_seed=seed, mip_heuristic_effort=HEURISTIC_EFFORT, **limits)
    highs.run()
    info = highs.getInfo()  # a count that does not apply is -1
    counts = {"nodes": info.mip_node_count, "lp_iterations": info.simplex_iteration_count}
    print(json.dumps({name: max(count, 0) for name, count in counts.items()}), flush=True)
    if highs.getSolution().value_valid:
        point = rounded(instance, highs.getSolution().col_value)
        if is_feasible(instance, point):
            yield point


def is_feasible(instance: Instance, point: Vector) -> bool:
    terms = instance["value"] * np.repeat(point, np.diff(instance["start"]))
    activity = np.bincount(instance["index"], terms, len(instance["row_lower"]))
    rows = np.maximum(instance["row_lower"] - activity, activity - instance["row_upper"])
    bounds = np.maximum(instance["lower"] - point, point - instance["upper"])
    bounds = np.where(instance["semicontinuous"], np.minimum(bounds, np.abs(point)), bounds)
    return bool((rows <= TOLERANCE).all() and (bounds <= TOLERANCE).all())


def rounded(instance: Instance, values: Any) -> Vector:
    return np.asarray(np.where(instance["integer"], np.round(values), values))


def new_highs(instance: Instance, **options: float) -> Any:
    highs = highspy.Highs()
    for name, value in {"output_flag": False, "threads": 1, "mip_rel_gap": 0.0, **options}.items():
        highs.setOptionValue(name, value)
    sizes = [len(instance[key]) for key in ("cost", "row_lower", "value")]
    arrays = [instance[key] for key in ARRAYS]
    kinds = (instance["integer"] + 2 * instance["semicontinuous"]).astype(np.int32)
    highs.passModel(*sizes, highspy.MatrixFormat.kColwise, highspy.ObjSense.kMinimize, 0.0, *arrays, kinds)
    return highs
