"""A small Gaussian process that says which point of the unit cube is most worth racing next."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

LENGTHS = (0.25, 0.5, 1.0)
"""The length scales to choose from. Each is multiplied by the square root of the number of constants."""
NOISES = (0.01, 0.1, 0.5, 2.0)
"""The noise levels to choose from. Each is a typical observation's variance, relative to the signal's."""
OFFSET_VARIANCE = 4.0
JITTER = 1e-6


@dataclass(frozen=True)
class Observation:
    position: tuple[float, ...]
    gain: float | None
    """This is None for a solver that failed."""
    cells: float
    """This is infinite for a champion, whose gain against itself is exactly zero."""
    champion: str


class Surrogate:
    """Models a gain as quality(position) + offset(champion) + noise that shrinks with the cell count."""

    def __init__(self, observations: Sequence[Observation]) -> None:
        self._positions = np.array([seen.position for seen in observations])
        champions = np.array([seen.champion for seen in observations])
        cells = np.array([max(seen.cells, 1) for seen in observations], dtype=float)
        gains = np.array([math.nan if seen.gain is None else seen.gain for seen in observations])
        self._scores = _scores(gains, champions)
        self._offsets = OFFSET_VARIANCE * (champions[:, None] == champions)
        self._noise_shape = np.median(cells[np.isfinite(cells)]) / cells
        self._length, self._noise = max(product(LENGTHS, NOISES), key=lambda pair: self._likelihood(*pair))
        self._weights = np.linalg.solve(self._covariance(self._length, self._noise), self._scores)

    def best_position(self) -> Array:
        best: Array = self._positions[np.argmax(self._quality(self._positions))]
        return best

    def expected_improvement(self, points: Array, pending: Array) -> Array:
        """Pending points count as explored, which spreads parallel proposals out."""
        from scipy.special import ndtr  # This is the normal CDF. scipy.stats is much slower to import.

        known = np.vstack([self._positions, pending])
        noise = np.concatenate([self._noise * self._noise_shape, np.zeros(len(pending))])
        covariance = _kernel(known, known, self._length) + np.diag(noise + JITTER)
        cross = _kernel(known, points, self._length)
        spread = np.sqrt(np.maximum(1 - (cross * np.linalg.solve(covariance, cross)).sum(axis=0), JITTER))
        z = (self._quality(points) - self._quality(known).max()) / spread
        density = np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi)
        improvement: Array = spread * (z * ndtr(z) + density)
        return improvement

    def _quality(self, points: Array) -> Array:
        return _kernel(points, self._positions, self._length) @ self._weights

    def _covariance(self, length: float, noise: float) -> Array:
        signal = _kernel(self._positions, self._positions, length)
        covariance: Array = signal + self._offsets + np.diag(noise * self._noise_shape + JITTER)
        return covariance

    def _likelihood(self, length: float, noise: float) -> float:
        covariance = self._covariance(length, noise)
        misfit = self._scores @ np.linalg.solve(covariance, self._scores)
        return float(-misfit - np.linalg.slogdet(covariance)[1])


def _kernel(left: Array, right: Array, length: float) -> Array:
    """Returns the Matern 5/2 similarity of each left point to each right point."""
    from scipy.spatial.distance import cdist

    distance = cdist(left, right) * math.sqrt(5 / left.shape[1]) / length
    similarity: Array = (1 + distance + distance**2 / 3) * np.exp(-distance)
    return similarity


def _scores(gains: Array, champions: NDArray[np.str_]) -> Array:
    """Centres the gains against each champion, and scales them.

    Very bad results are softened, because otherwise the differences between the rest would vanish.
    """
    measured = ~np.isnan(gains)
    centred = np.zeros(len(gains))
    for champion in np.unique(champions[measured]):
        group = measured & (champions == champion)
        centred[group] = gains[group] - np.median(gains[group])
    deviations = np.abs(centred[centred != 0])
    scores = centred / (np.median(deviations) if len(deviations) else 1.0)
    scores = np.where(scores < 0, -np.log1p(np.abs(scores)), scores)
    scores[~measured] = scores.min() - 1
    scaled: Array = scores / (scores.std() or 1.0)
    return scaled
