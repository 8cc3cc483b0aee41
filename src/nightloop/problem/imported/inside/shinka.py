"""What a task gets when it imports `shinka.core`. The names and their order are those of ShinkaEvolve."""

from __future__ import annotations

import json
import os
import statistics
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from .scores import plain
from .stages import import_file

__all__ = ["load_program", "run_shinka_eval", "save_json_results"]

Metrics = dict[str, Any]


def load_program(program_path: str) -> ModuleType:
    return import_file("program", str(program_path))


def save_json_results(
    results_dir: str, metrics: Metrics, correct: bool, error: str | None = None, verbose: bool = True
) -> None:
    folder = Path(results_dir)
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in (("metrics", metrics), ("correct", {"correct": bool(correct), "error": error})):
        text = json.dumps(content, default=lambda each: plain(each) if hasattr(each, "tolist") else str(each))
        (folder / f"{name}.json").write_text(text, encoding="utf-8")


def run_shinka_eval(
    program_path: str,
    results_dir: str,
    experiment_fn_name: str,
    num_runs: int,
    get_experiment_kwargs: Callable[[int], dict[str, Any]] | None = None,
    aggregate_metrics_fn: Callable[[list[Any]], Metrics] | None = None,
    validate_fn: Callable[[Any], tuple[bool, str | None]] | None = None,
    *plots_and_limits: Any,
    **early_stopping_and_workers: Any,
) -> tuple[Metrics, bool, str | None]:
    """All runs are made, one after another. Where the task leaves their seeds to us, they are the cell's."""
    first_seed = int(os.environ.get("LOOP_SEED", "1"))
    arguments_of = get_experiment_kwargs or (lambda run: {"seed": (first_seed + run) % 2**31})
    outputs, durations, faults = [], [], []
    try:
        experiment = getattr(load_program(program_path), experiment_fn_name)
        for run in range(num_runs):
            arguments, started = arguments_of(run), time.perf_counter()
            outputs.append(experiment(**arguments))
            durations.append(time.perf_counter() - started)
            is_valid, reason = validate_fn(outputs[-1]) if validate_fn else (True, None)
            if not is_valid:
                faults.append(reason or f"Run {run + 1} is not valid.")
        metrics = dict(aggregate_metrics_fn(outputs)) if aggregate_metrics_fn else {}
    except Exception:  # noqa: BLE001 - whatever the program raises makes it incorrect
        metrics, faults = {"combined_score": 0.0}, [traceback.format_exc(limit=-2)]
    metrics.pop("extra_data", None)
    metrics["execution_time_mean"] = statistics.fmean(durations or [0])
    metrics["execution_time_std"] = statistics.pstdev(durations or [0])
    if validate_fn:
        metrics["num_valid_runs"] = max(0, len(outputs) - len(faults))
        metrics["num_invalid_runs"] = len(faults)
        metrics["all_validation_errors"] = faults
    error = faults[0] if faults else None
    save_json_results(results_dir, metrics, not faults, error)
    return metrics, not faults, error
