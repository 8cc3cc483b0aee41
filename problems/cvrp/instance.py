"""What a solver sees of an instance, and the distances that follow from it."""

from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Routes = list[list[int]]


class Instance(TypedDict):
    """Row 0 of every array is the depot; rows 1 to n are the customers."""

    coordinates: Floats | None
    matrix: Floats | None  # matrix[a, b] leads from a to b; it takes the place of the coordinates' distances
    rounded: bool  # whether distances between coordinates are rounded
    demands: Integers
    capacity: int
    max_routes: int | None
    max_length: float | None  # limits a route's length plus its service times
    service_time: float
    load_decimals: int  # demands and capacity are the file's, times 10 ** load_decimals
    depot_position: int  # how many nodes stand before the depot in the file


def distances(instance: Instance, starts: Integers, ends: Integers) -> Floats:
    """The length of each edge from starts[i] to ends[i]."""
    if instance["matrix"] is not None:
        return instance["matrix"][starts, ends]
    points = instance["coordinates"]
    assert points is not None
    lengths: Floats = np.sqrt(((points[starts] - points[ends]) ** 2).sum(axis=-1))
    return np.floor(lengths + 0.5) if instance["rounded"] else lengths


def file_number(instance: Instance, customer: int) -> int:
    """A customer's number in a solution file: its node's place in the instance file, counted from 0."""
    return customer - 1 if customer <= instance["depot_position"] else customer


def show_load(instance: Instance, load: int) -> str:
    """A load in the file's own unit."""
    decimals = instance["load_decimals"]
    return f"{load / 10**decimals:.{decimals}f}" if decimals else str(load)
