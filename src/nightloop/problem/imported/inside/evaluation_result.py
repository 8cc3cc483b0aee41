"""What a task gets when it imports `EvaluationResult` from OpenEvolve or SkyDiscover."""

from __future__ import annotations

from typing import Any

__all__ = ["EvaluationResult"]


class EvaluationResult:
    def __init__(self, metrics: dict[str, Any], artifacts: dict[str, Any] | None = None) -> None:
        self.metrics = metrics
        self.artifacts = artifacts or {}

    @staticmethod
    def from_dict(metrics: dict[str, Any]) -> EvaluationResult:
        return EvaluationResult(metrics)

    def to_dict(self) -> dict[str, Any]:
        return dict(self.metrics)

    def has_artifacts(self) -> bool:
        return len(self.artifacts) > 0

    def get_artifact_keys(self) -> list[str]:
        return [*self.artifacts]
