"""Instances in the style of CVRPLIB X (Uchoa et al., EJOR 257(3), 2017). No published record applies."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from .instance import Instance, Integers

Depot = Literal["random", "central", "corner"]
Layout = Literal["random", "clustered", "mixed"]
Demands = Literal["unit", "1-10", "5-10", "1-100", "50-100", "quadrant", "few-large"]

GRID = 1000
CLUSTER_DECAY = 40
DEMAND_RANGES = {"unit": (1, 1), "1-10": (1, 10), "5-10": (5, 10), "1-100": (1, 100), "50-100": (50, 100)}


@dataclass(frozen=True)
class Recipe:
    customers: int
    depot: Depot
    layout: Layout
    demands: Demands
    route_size: float  # the mean number of customers that fills a vehicle


def generate(seed: int) -> Instance:
    """An instance of a random kind, with 100 to 300 customers."""
    rng = np.random.default_rng(seed)
    recipe = Recipe(
        customers=int(rng.integers(100, 300, endpoint=True)),
        depot=rng.choice(get_args(Depot)),
        layout=rng.choice(get_args(Layout)),
        demands=rng.choice(get_args(Demands)),
        route_size=rng.triangular(3, 6, 25),
    )
    return build(recipe, rng)


def build(recipe: Recipe, rng: np.random.Generator) -> Instance:
    points = _points(recipe, rng)
    demands = _demands(recipe.demands, points[1:], rng)
    capacity = math.ceil(recipe.route_size * int(demands.sum()) / recipe.customers)
    return Instance(
        coordinates=points.astype(np.float64),
        matrix=None,
        rounded=True,
        demands=np.concatenate(([0], demands)),
        capacity=max(capacity, int(demands.max())),
        max_routes=None,
        max_length=None,
        service_time=0.0,
        load_decimals=0,
        depot_position=0,
    )


def _points(recipe: Recipe, rng: np.random.Generator) -> Integers:
    """The depot, then the customers, no two on the same spot."""
    depot = {"random": _uniform(1, rng)[0], "central": (GRID // 2, GRID // 2), "corner": (0, 0)}
    points = np.array([depot[recipe.depot]], dtype=np.int64)
    scattered = {"random": recipe.customers, "mixed": recipe.customers // 2, "clustered": 0}[recipe.layout]
    centres = min(int(rng.integers(3, 8, endpoint=True)), recipe.customers - scattered)
    while len(points) <= scattered + centres:
        points = _extend(points, _uniform(1000, rng), 1 + scattered + centres)
    while len(points) <= recipe.customers:
        drawn = _uniform(1000, rng)
        to_centres = np.linalg.norm(drawn[:, None] - points[1 + scattered :][:centres], axis=2)
        kept = rng.random(len(drawn)) < np.exp(-to_centres / CLUSTER_DECAY).sum(axis=1)
        points = _extend(points, drawn[kept], 1 + recipe.customers)
    return points


def _uniform(count: int, rng: np.random.Generator) -> Integers:
    return rng.integers(0, GRID, size=(count, 2), endpoint=True)


def _extend(points: Integers, drawn: Integers, size: int) -> Integers:
    """The points, then those drawn that are new, up to `size` in all."""
    joined = np.concatenate((points, drawn))
    _, first_seen = np.unique(joined[:, 0] * (GRID + 1) + joined[:, 1], return_index=True)
    return joined[np.sort(first_seen)[:size]]


def _demands(kind: Demands, points: Integers, rng: np.random.Generator) -> Integers:
    def between(low: int, high: int) -> Integers:
        return rng.integers(low, high, size=len(points), endpoint=True)

    if kind == "quadrant":
        on_diagonal = (points[:, 0] < GRID / 2) == (points[:, 1] < GRID / 2)
        return np.where(on_diagonal, between(51, 100), between(1, 50))
    if kind == "few-large":
        small = rng.permutation(len(points)) < rng.uniform(0.7, 0.95) * len(points)
        return np.where(small, between(1, 10), between(50, 100))
    return between(*DEMAND_RANGES[kind])
