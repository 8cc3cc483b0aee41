"""The least change in a metric that counts. Floors are inclusive, and compared in exact decimals."""

from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Literal

from nightloop.config.tables import Table

Values = Sequence[tuple[float, float]]
"""The champion's value and the candidate's, pair by pair."""


class Floor(Table):
    amount: Decimal
    relative: bool
    """The amount is a share of the champion's mean, and not in the metric's own units."""

    def is_reached(self, direction: Literal["min", "max"], values: Values) -> bool:
        return bool(values) and improvement(direction, values) >= self._size(values)

    def is_broken(self, direction: Literal["min", "max"], values: Values) -> bool:
        """Whether the candidate is worse by more than the floor."""
        return bool(values) and -improvement(direction, values) > self._size(values)

    def __str__(self) -> str:
        return f"{(self.amount * 100).normalize():f}%" if self.relative else f"{self.amount:f}"

    def _size(self, values: Values) -> Fraction:
        scale = abs(_mean([champion for champion, _ in values])) if self.relative else 1
        return Fraction(self.amount) * scale


def improvement(direction: Literal["min", "max"], values: Values) -> Fraction:
    change = _mean([candidate for _, candidate in values]) - _mean([champion for champion, _ in values])
    return change if direction == "max" else -change


def _mean(values: Sequence[float]) -> Fraction:
    """The exact mean of the decimals that were printed.

    A float's repr gives that decimal back, for up to 15 significant digits.
    """
    return sum((Fraction(repr(value)) for value in values), Fraction(0)) / len(values)
