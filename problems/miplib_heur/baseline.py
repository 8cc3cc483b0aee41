"""Plain HiGHS: default settings, one thread, no gap and the whole time. Each incumbent is sent at once."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from typing import Any

import highspy
import numpy as np
from numpy.typing import NDArray

TOLERANCE = 5e-7  # half of the verifier's
ARRAYS = ("cost", "lower", "upper", "row_lower", "row_upper", "start", "index", "value")

Instance = dict[str, Any]
Vector = NDArray[np.float64]


def solve(instance: Instance, seconds: float, seed: int) -> Iterator[Vector]:
    incumbents: SimpleQueue[Vector | None] = SimpleQueue()
    highs = new_highs(instance, time_limit=float(seconds), random_seed=seed)
    counters = {"incumbents": 0, "nodes_at_last_incumbent": 0}

    def improved(event: Any) -> None:
        incumbents.put(np.array(event.data_out.mip_solution))
        counters["incumbents"] += 1
        counters["nodes_at_last_incumbent"] = event.data_out.mip_node_count
        print(json.dumps(counters), flush=True)  # HiGHS takes the whole time, so the end is too late

    print(json.dumps(counters), flush=True)
    highs.cbMipImprovingSolution.subscribe(improved)
    # A callback cannot yield, so HiGHS runs beside this generator, which sleeps between incumbents.
    with ThreadPoolExecutor(1) as executor:
        run = executor.submit(highs.run)
        run.add_done_callback(lambda _: incumbents.put(None))
        while (values := incumbents.get()) is not None:
            if (point := accepted(instance, values)) is not None:
                yield point
        run.result()
    solution = highs.getSolution()  # a model without integers never calls back
    if solution.value_valid and (point := accepted(instance, solution.col_value)) is not None:
        yield point


def accepted(instance: Instance, values: Any) -> Vector | None:
    """The point with its integers rounded. If that breaks a row, the other columns are solved again."""
    point = rounded(instance, values)
    if is_feasible(instance, point):
        return point
    bounds = {side: np.where(instance["integer"], point, instance[side]) for side in ("lower", "upper")}
    highs = new_highs(instance | bounds, time_limit=1.0, mip_feasibility_tolerance=1e-8)
    highs.run()
    if not highs.getSolution().value_valid:
        return None
    point = rounded(instance, highs.getSolution().col_value)
    return point if is_feasible(instance, point) else None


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
