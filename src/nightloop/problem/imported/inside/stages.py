"""Calling an evaluator's `evaluate(path)`, or its stages. The cell starts this as a process of its own."""

from __future__ import annotations

import importlib.util
import json
import os
import sys
import traceback
from collections.abc import Callable, Coroutine
from dataclasses import asdict
from pathlib import Path
from types import ModuleType
from typing import Any

from .scores import Result, read_result, score_of

STAGES = ("evaluate_stage1", "evaluate_stage2", "evaluate_stage3")
_NOT_THE_TASKS = (__file__, str(Path(os.__file__).parent), "<frozen")


def import_file(name: str, path: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise ImportError(f"{path} is not a Python file")
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def evaluated(evaluator: ModuleType, program: str, thresholds: list[float]) -> Result:
    """A program that misses a stage's threshold keeps the score that it has by then."""
    if not thresholds or not hasattr(evaluator, STAGES[0]):
        return _called(evaluator.evaluate, program)
    result = _called(getattr(evaluator, STAGES[0]), program)
    for number, (stage, threshold) in enumerate(zip(STAGES[1:], thresholds, strict=False), start=1):
        if result.error or not hasattr(evaluator, stage):
            break
        result.metrics.pop("error", None)
        if (score := score_of(result.metrics)) < threshold:
            result.artefacts["stages"] = f"Stopped after stage {number}: {score:.6g} is below {threshold:g}."
            break
        later = _called(getattr(evaluator, stage), program)
        result = Result(result.metrics | later.metrics, result.artefacts | later.artefacts, later.error)
        result.metrics.pop("error", None)
    return result


def _called(function: Callable[[str], Any], program: str) -> Result:
    returned = function(program)
    if isinstance(returned, Coroutine):
        import asyncio

        returned = asyncio.run(returned)
    return read_result(returned)


def main(evaluator: str, program: str, thresholds: str, destination: str) -> None:
    sys.argv = [evaluator]
    sys.path.insert(0, str(Path(evaluator).parent))
    try:
        # Under its own name, the evaluator's functions can be sent to a pool of processes.
        result = evaluated(import_file(Path(evaluator).stem, evaluator), program, json.loads(thresholds))
    except Exception as error:  # noqa: BLE001 - whatever the evaluator or the program raises fails the cell
        report = traceback.TracebackException.from_exception(error)
        report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(_NOT_THE_TASKS)]
        sys.stderr.writelines(report.format())
        result = Result(error=f"{type(error).__name__}: {error}")
    Path(destination).write_text(json.dumps(asdict(result)), encoding="utf-8")
    sys.stdout.flush()
    os._exit(0)  # An evaluator's way of timing out may leave a thread running.


if __name__ == "__main__":
    main(*sys.argv[1:])
