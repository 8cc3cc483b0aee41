"""The one comparison of two values, and the cap that bounds it.

Throughout this package a gain of +inf or -inf stands for a pair that only one side answered. It counts as
the capped gain for that side.
"""

import math
from collections.abc import Sequence
from typing import Literal

CAP_IN_SPREADS = 2.0
CAP_IN_MEANS = 1.5
CAP_IN_LOSSES = 1.8
DEFAULT_CAP = 0.05


def gain(
    direction: Literal["min", "max"],
    champion: float,
    candidate: float,
    *,
    scale: float | None = None,
    resolution: float = 0.0,
) -> float:
    """The candidate's improvement as a share of the larger magnitude, or of `scale`. Positive is better."""
    if not (math.isfinite(champion) and math.isfinite(candidate)):
        raise ValueError(f"a gain needs two finite values, not {champion!r} and {candidate!r}")
    if scale is not None and not 0 < scale < math.inf:
        raise ValueError(f"scale must be a positive number, not {scale!r}")
    improvement = champion - candidate if direction == "min" else candidate - champion
    magnitude = max(abs(champion), abs(candidate))
    if abs(improvement) <= resolution * magnitude:
        return 0.0
    return improvement / (scale or magnitude)


def cap_for(gains: Sequence[float]) -> float:
    """A bound that holds most of these wins, and every measured loss with room for a worse one."""
    measured = [value for value in gains if math.isfinite(value)]
    if not any(measured):
        return DEFAULT_CAP
    return max(
        CAP_IN_SPREADS * spread(measured), CAP_IN_MEANS * abs(mean(measured)), -CAP_IN_LOSSES * min(measured)
    )


def finite(gains: Sequence[float], cap: float | None = None) -> Sequence[float]:
    """Replace each infinite gain by the cap. The default cap is the one that the other gains suggest."""
    if math.isfinite(sum(gains)):
        return gains
    if any(map(math.isnan, gains)):
        raise ValueError(f"a gain cannot be NaN: {list(gains)!r}")
    cap = cap or cap_for(gains)
    return [math.copysign(cap, value) if math.isinf(value) else value for value in gains]


def clipped(gains: Sequence[float], cap: float) -> list[float]:
    return [max(-cap, min(cap, value)) for value in gains]


def mean(gains: Sequence[float]) -> float:
    """The mean of finite gains, or 0 if there are none."""
    return math.fsum(gains) / len(gains) if gains else 0.0


def is_noiseless(gains: Sequence[float]) -> bool:
    """Whether several seeds all gave exactly the same gain."""
    return len(gains) > 1 and len(set(gains)) == 1


def spread(gains: Sequence[float]) -> float:
    """The sample standard deviation of finite gains, or 0 if there are fewer than two."""
    count = len(gains)
    return math.dist(gains, [mean(gains)] * count) / math.sqrt(count - 1) if count > 1 else 0.0
