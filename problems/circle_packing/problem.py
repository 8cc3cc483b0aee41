"""N circles in the unit square, with the largest sum of radii. A solution is a list of [x, y, r]."""

import re
import reprlib
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from . import formats
from .geometry import MAX_CIRCLES, Circle, as_circles, check_packing, sum_of_radii

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SOLUTION_SUFFIX = ".pck"


class Instance(TypedDict):
    n: int


def load(target: str) -> Instance:
    if not re.fullmatch(r"[1-9][0-9]{0,8}", target) or int(target) > MAX_CIRCLES:
        raise ValueError(
            f"a target is a number of circles from 1 to {MAX_CIRCLES}, not {reprlib.repr(target)}"
        )
    return {"n": int(target)}


def describe(instance: Instance) -> str:
    return f"N = {instance['n']} in the unit square, checked exactly with no tolerance"


def evaluate(instance: Instance, solution: object) -> float:
    circles = as_circles(solution, instance["n"])
    check_packing(circles)
    return sum_of_radii(circles)


def release_check(instance: Instance, solution: object, value: float) -> None:
    """The submitted file must have this value, and hold both as printed and when read as doubles."""
    circles, _ = formats.parse_packing(write_solution(instance, solution, value))
    check_packing(circles)
    if sum_of_radii(circles) != value:
        raise ValueError(f"the radii sum to {sum_of_radii(circles)!r}, not {value!r}")
    centred = [circle.moved(-formats.HALF) for circle in circles]
    try:
        check_packing([_as_doubles(circle) for circle in circles])
        check_packing([_as_doubles(circle).moved(formats.HALF) for circle in centred])
    except ValueError as error:
        raise ValueError(f"read as doubles, {error}; shrink every radius by 1e-15") from None


def _as_doubles(circle: Circle) -> Circle:
    return Circle(*(Decimal(float(value)) for value in circle))


def read_solution(path: Path, instance: Instance) -> tuple[list[list[str]], float | None]:
    circles, stated = formats.parse_packing(formats.read_text(Path(path)))
    return [[str(value) for value in circle] for circle in circles], stated


def write_solution(instance: Instance, solution: object, value: float, suffix: str = SOLUTION_SUFFIX) -> str:
    return formats.format_packing(as_circles(solution, instance["n"]), suffix)


def parse_records(text: str) -> dict[str, float]:
    return formats.parse_record_table(text)


def draw(axes: "Axes", instance: Instance, solution: object) -> None:
    from matplotlib import collections, patches

    circles = as_circles(solution, instance["n"])
    discs = [patches.Circle((float(x), float(y)), float(r)) for x, y, r in circles]
    picture = collections.PatchCollection(discs, cmap="viridis", edgecolor="black", linewidth=0.4)
    picture.set_array([disc.radius for disc in discs])
    axes.add_collection(picture)
    axes.set(xlim=(0, 1), ylim=(0, 1), aspect="equal", xticks=[], yticks=[])
