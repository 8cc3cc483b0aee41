"""Erdős's minimum overlap problem. A solution is a list of heights, and all arithmetic on it is exact."""

import reprlib
from fractions import Fraction
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_STEPS = 10_000

Instance = dict[str, int]


def load(target: str) -> Instance:
    if target != "any":
        raise ValueError(f"the only target is 'any', not {reprlib.repr(target)}")
    return {"max_steps": MAX_STEPS}


def describe(instance: Instance) -> str:
    return f"Up to {instance['max_steps']:,} heights in [0, 1] with a mean of exactly 1/2"


def evaluate(instance: Instance, solution: object) -> float:
    heights = _heights(instance, solution)
    one = max(height.denominator for height in heights)  # a power of two, so every other one divides it
    whole = [int(height * one) for height in heights]
    return 2 * max(_overlaps(whole, one)) / (len(whole) * one * one)


def release_check(instance: Instance, solution: object, value: float) -> None:
    if (bound := evaluate(instance, solution)) != value:
        raise ValueError(f"these heights give the bound {bound!r}, not {value!r}")


def _heights(instance: Instance, solution: object) -> list[Fraction]:
    if not isinstance(solution, list):
        raise ValueError(f"a solution is a list of heights, not {type(solution).__name__}")
    if not 1 <= len(solution) <= instance["max_steps"]:
        raise ValueError(f"expected 1 to {instance['max_steps']:,} heights, found {len(solution):,}")
    for number, height in enumerate(solution, 1):
        if type(height) not in (int, float) or not 0 <= height <= 1:
            raise ValueError(f"height {number} is {reprlib.repr(height)}, which is not a number from 0 to 1")
    heights = [Fraction(height) for height in solution]
    if excess := sum(heights) - Fraction(len(heights), 2):
        raise ValueError(
            f"the heights must sum to exactly {len(heights) / 2:g}, and are off by {float(excess):+.3g}; "
            "round them to multiples of 2**-50, and then correct one of them"
        )
    return heights


def _overlaps(heights: list[int], one: int) -> list[int]:
    """The sum over i of h[i] (one - h[i+k]), for each shift k.

    Both lists become the digits of a long number, in a base so large that nothing carries. The digits of
    the two numbers' product are then these sums.
    """
    width = (len(heights) * one * one).bit_length() // 8 + 1

    def number(digits: list[int]) -> int:
        return int.from_bytes(b"".join(digit.to_bytes(width) for digit in digits))

    product = number(heights) * number([one - height for height in reversed(heights)])
    digits = product.to_bytes(width * (2 * len(heights) - 1))
    return [int.from_bytes(digits[start : start + width]) for start in range(0, len(digits), width)]


def draw(axes: "Axes", instance: Instance, solution: object) -> None:
    heights = [float(height) for height in _heights(instance, solution)]
    axes.stairs(heights, [2 * edge / len(heights) for edge in range(len(heights) + 1)], fill=True)
    axes.set(xlim=(0, 2), ylim=(0, 1), xlabel="x", ylabel="h(x)")
