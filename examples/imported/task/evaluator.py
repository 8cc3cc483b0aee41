"""Scores a packing by how full its bins are."""

import random
import runpy

from openevolve.evaluation_result import EvaluationResult

CAPACITY = 100


def evaluate(program_path):
    sizes = [random.randint(10, 70) for _ in range(200)]
    bins = runpy.run_path(program_path)["pack"](list(sizes), CAPACITY)
    packed = sorted(size for each in bins for size in each)
    if packed != sorted(sizes) or any(sum(each) > CAPACITY for each in bins):
        return {"combined_score": 0.0, "error": "An item is missing, or a bin overflows."}
    return EvaluationResult(
        metrics={"combined_score": sum(sizes) / (CAPACITY * len(bins)), "bins": len(bins)},
        artifacts={"emptiest bin": str(min(bins, key=sum))},
    )
