"""The first autocorrelation inequality. A solution is a list of heights, and its value is exact."""

import math
import reprlib
from decimal import MAX_EMAX, MAX_PREC, Context, Decimal
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_STEPS = 100_000
EXACT = Context(prec=MAX_PREC, Emax=MAX_EMAX)

Instance = dict[str, int]


def load(target: str) -> Instance:
    if target == "first":
        return {"max_steps": MAX_STEPS}
    raise ValueError(f"the only target is 'first', not {reprlib.repr(target)}")


def describe(instance: Instance) -> str:
    return f"A step function with up to {instance['max_steps']:,} heights, none of them negative"


def evaluate(instance: Instance, solution: object) -> float:
    heights = _whole_heights(instance, solution)
    return 2 * len(heights) * _peak_of_convolution(heights) / sum(heights) ** 2


def release_check(instance: Instance, solution: object, value: float) -> None:
    if (ratio := evaluate(instance, solution)) != value:
        raise ValueError(f"this function has the ratio {ratio!r}, not {value!r}")


def _whole_heights(instance: Instance, solution: object) -> list[int]:
    """The heights, times the power of two that makes them whole. Scaling does not change the value."""
    if not isinstance(solution, list) or not 1 <= len(solution) <= instance["max_steps"]:
        found = f"{len(solution):,} heights" if isinstance(solution, list) else type(solution).__name__
        raise ValueError(f"expected a list of 1 to {instance['max_steps']:,} heights, found {found}")
    ratios = []
    for number, height in enumerate(solution, 1):
        if type(height) not in (int, float) or not 0 <= height < math.inf:
            raise ValueError(
                f"height {number} is {reprlib.repr(height)}, and not a finite number of 0 or more"
            )
        ratios.append(height.as_integer_ratio())
    if not any(solution):
        raise ValueError("every height is 0")
    scale = max(denominator for _, denominator in ratios)
    return [numerator * (scale // denominator) for numerator, denominator in ratios]


def _peak_of_convolution(heights: list[int]) -> int:
    """Write the heights side by side, with zeros between them, and square that number.

    The terms of the convolution then stand side by side in the square. Decimal is used because it
    multiplies millions of digits far faster than int does.
    """
    width = len(str(len(heights) * max(heights) ** 2))
    number = Decimal("".join(str(height).zfill(width) for height in heights))
    square = str(EXACT.multiply(number, number)).zfill(width * (2 * len(heights) - 1))
    return int(max(square[start : start + width] for start in range(0, len(square), width)))


def draw(axes: "Axes", instance: Instance, solution: object) -> None:
    """The function on [-1/4, 1/4], scaled so that its integral is 1."""
    heights = _whole_heights(instance, solution)
    count, total = len(heights), sum(heights)
    edges = [edge / (2 * count) - 0.25 for edge in range(count + 1)]
    axes.stairs([2 * count * height / total for height in heights], edges, fill=True)
    axes.set_yscale("symlog")
    axes.set(xlim=(-0.26, 0.26), xlabel="x", ylabel="f(x)")
