"""What an evaluator's result says: its metrics, its artefacts, whether it is an error, and its score."""

from __future__ import annotations

import json
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

SCORE = "combined_score"
_NEVER_SHOWN = ("private", "extra_data")
_SIGNS_OF_FAILURE = (
    "error",
    "exception",
    "failure_reason",
    "error_message",
    "traceback",
    "failure_stage",
    "error_type",
)
_NOTHING = ("", "null", "false", "[]", "{}")  # How an empty value reads once it is an artefact.


@dataclass
class Result:
    metrics: dict[str, float] = field(default_factory=dict)
    artefacts: dict[str, str] = field(default_factory=dict)
    error: str = ""


def read_result(returned: Any) -> Result:
    """Read a dict of metrics, or anything that has `metrics` and `artifacts`."""
    if hasattr(returned, "metrics"):
        returned = {"metrics": returned.metrics, "artifacts": getattr(returned, "artifacts", {})}
    if not isinstance(returned, Mapping):
        return Result(error=f"the evaluator returned {returned!r:.80}, and not a dict of metrics")
    entries = dict(returned)
    nested, artefacts = _taken(entries, "metrics"), _taken(entries, "artifacts")
    entries = {**nested, **entries}
    result = sorted_out(entries)
    result.artefacts |= {
        str(name): _text(each) for name, each in artefacts.items() if name not in _NEVER_SHOWN
    }
    result.error = _error_in(entries, result)
    return result


def sorted_out(entries: Mapping[str, Any]) -> Result:
    """Numbers are metrics, and everything else is an artefact."""
    result = Result()
    for name, value in entries.items():
        if name in _NEVER_SHOWN or value is None:
            continue
        if is_number(value := plain(value)):
            result.metrics[str(name)] = float(value)
        else:
            result.artefacts[str(name)] = _text(value)
    return result


def score_of(metrics: Mapping[str, Any], unscored: Collection[str] = ()) -> float:
    """`combined_score`, or else the mean of the metrics. JSON turns a number that is not finite into None."""
    names = [SCORE] if SCORE in metrics else [name for name in metrics if name not in unscored] or [*metrics]
    if not names:
        raise ValueError("the evaluator gave no number")
    for name in names:
        if not is_number(metrics[name]) or not math.isfinite(metrics[name]):
            raise ValueError(f"the metric {name!r:.60} is not a finite number")
    return float(sum(metrics[name] for name in names) / len(names))


def is_number(value: Any) -> bool:
    return isinstance(value, (int, float)) and not isinstance(value, bool)


def plain(value: Any) -> Any:
    """Turn NumPy's numbers and arrays, and those of libraries like it, into Python's."""
    return value.tolist() if hasattr(value, "tolist") else value


def _taken(entries: dict[str, Any], key: str) -> Mapping[str, Any]:
    return dict(entries.pop(key)) if isinstance(entries.get(key), Mapping) else {}


def _error_in(entries: Mapping[str, Any], result: Result) -> str:
    """These tools' evaluators report a failure as a zero with a message beside it."""
    signs = (result.artefacts.get(name, "") for name in _SIGNS_OF_FAILURE)
    said = next((sign for sign in signs if sign not in _NOTHING), "")
    error = plain(entries.get("error"))
    if error and not is_number(error):  # A number of that name is a metric, such as a fit's error.
        return said or _text(error)
    if plain(entries.get("timeout")) is True:
        return "the evaluator reports a timeout"
    if plain(entries.get("correct")) is False:
        return said or "the evaluator reports correct: false"
    if SCORE in entries and SCORE not in result.metrics:
        return f"{SCORE} is {entries[SCORE]!r:.60}, and not a number"
    others = [value for name, value in result.metrics.items() if name != "error"]
    is_flag = result.metrics.get("error") == 1 and not any(others)
    if is_flag or set(result.metrics) == {"error"}:
        return said or "; ".join(result.artefacts.values()) or "the evaluator reports an error"
    return "" if result.metrics.get(SCORE, 0) > 0 else said


def _text(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, str):
        return value
    try:
        return json.dumps(value, default=lambda each: plain(each) if hasattr(each, "tolist") else str(each))
    except (TypeError, ValueError):  # such as a dict whose keys are tuples
        return str(value)
