"""The arithmetic with which MATPOWER cases convert their units. It is worked out here, and never run."""

import re
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .network import Array, Places

NAME = r"[A-Za-z]\w*"
WORD = re.compile(
    rf"(?:\d+(?:\.(?![*/^])\d*)?|\.\d+)(?:[eEdD][+-]?\d+)?|{NAME}(?:\.{NAME})*|\.[*/^]|\S", re.ASCII
)
OPERATORS: dict[str, Any] = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power}
FUNCTIONS: dict[str, Any] = {
    **{name: getattr(np, name) for name in ("sqrt", "abs", "exp", "log", "sin", "cos", "tan")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan")},
}
CONSTANTS = {"pi": np.pi, "Inf": np.inf, "inf": np.inf}


def _numbered(names: str, first: int = 1) -> dict[str, int]:
    return {name: number for number, name in enumerate(names.split(), first)}


# What MATPOWER's idx_ functions return, in their order, which is not always that of the columns.
COLUMN_NAMES = {
    "idx_bus": _numbered("PQ PV REF NONE")
    | _numbered(
        "BUS_I BUS_TYPE PD QD GS BS BUS_AREA VM VA BASE_KV ZONE VMAX VMIN LAM_P LAM_Q MU_VMAX MU_VMIN"
    ),
    "idx_brch": _numbered("F_BUS T_BUS BR_R BR_X BR_B RATE_A RATE_B RATE_C TAP SHIFT BR_STATUS")
    | _numbered("PF QF PT QT MU_SF MU_ST", 14)
    | _numbered("ANGMIN ANGMAX", 12)
    | _numbered("MU_ANGMIN MU_ANGMAX", 20),
    "idx_gen": _numbered("GEN_BUS PG QG QMAX QMIN VG MBASE GEN_STATUS PMAX PMIN")
    | _numbered("MU_PMAX MU_PMIN MU_QMAX MU_QMIN", 22)
    | _numbered("PC1 PC2 QC1MIN QC1MAX QC2MIN QC2MAX RAMP_AGC RAMP_10 RAMP_30 RAMP_Q APF", 11),
    "idx_cost": _numbered("PW_LINEAR POLYNOMIAL") | _numbered("MODEL STARTUP SHUTDOWN NCOST COST"),
}


class NotArithmeticError(ValueError):
    """The argument is the first word that is not understood."""


class Formula:
    """One formula, read from the left with MATLAB's precedence. Every value has two dimensions."""

    def __init__(self, text: str, variables: Mapping[str, Array], table: Callable[[str], Array]) -> None:
        self._words = deque(WORD.findall(text))
        self._variables, self._table = variables, table

    def value(self) -> Array:
        with np.errstate(all="raise", under="ignore"):
            value = self._sum()
        self._expect("")
        return value

    def places(self) -> tuple[str, Array, tuple[Places, ...]]:
        """Read `mpc.name(rows, columns)`, and return the name, its table and the places in that."""
        name = self._take().partition(".")[2]
        table = self._table(name)
        with np.errstate(all="raise", under="ignore"):
            places = self._places(table)
        self._expect("")
        return name, table, places

    def _sum(self) -> Array:
        value = self._product()
        while self._next() in ("+", "-"):
            value = _apply(value, self._take(), self._product())
        return value

    def _product(self) -> Array:
        value = self._signed(self._power)
        while self._next() in ("*", "/", ".*", "./"):
            value = _apply(value, self._take(), self._signed(self._power))
        return value

    def _signed(self, operand: Callable[[], Array]) -> Array:
        if self._next() in ("+", "-"):
            return (-1.0 if self._take() == "-" else 1.0) * self._signed(operand)
        return operand()

    def _power(self) -> Array:
        value = self._operand()
        while self._next() in ("^", ".^"):
            value = _apply(value, self._take(), self._signed(self._operand))
        return value

    def _operand(self) -> Array:
        word = self._take()
        if word == "(":
            value = self._sum()
            self._expect(")")
            return value
        if re.match(r"\.?[0-9]", word):
            return np.array([[float(word.lower().replace("d", "e"))]])
        if word in self._variables:
            return self._variables[word]
        if word in CONSTANTS:
            return np.array([[CONSTANTS[word]]])
        if word in FUNCTIONS and self._next() == "(":
            return np.asarray(FUNCTIONS[word](self._operand()))
        if re.match(rf"{NAME}\.", word):
            table = self._table(word.partition(".")[2])
            return table[self._places(table)] if self._next() == "(" else table
        raise NotArithmeticError(word)

    def _places(self, table: Array) -> tuple[Places, ...]:
        self._expect("(")
        rows = self._index(table.shape[0])
        self._expect(",")
        columns = self._index(table.shape[1])
        self._expect(")")
        return np.ix_(rows, columns)

    def _index(self, size: int) -> Places:
        """Read a colon, a list in brackets, a range or one number."""
        if self._skip(":"):
            return np.arange(size)
        if self._skip("["):
            listed = []
            while not self._skip("]"):
                listed.append(_place(self._operand(), size))
                self._skip(",")
            return np.array(listed, dtype=np.intp)
        first = _place(self._sum(), size)
        last = _place(self._sum(), size) if self._skip(":") else first
        return np.arange(first, last + 1)

    def _next(self) -> str:
        return str(self._words[0]) if self._words else ""

    def _take(self) -> str:
        return str(self._words.popleft()) if self._words else ""

    def _skip(self, word: str) -> bool:
        found = self._next() == word
        if found:
            self._take()
        return found

    def _expect(self, word: str) -> None:
        if not self._skip(word):
            raise NotArithmeticError(self._next())


def _apply(left: Array, operator: str, right: Array) -> Array:
    one, other = left.size == 1, right.size == 1
    if not {"*": one or other, "/": other, "^": one and other}.get(operator, True):
        raise ValueError(f"matrix algebra is not supported; for each entry in turn, write .{operator}")
    if not (one or other or left.shape == right.shape):
        raise ValueError(f"the two sides of {operator} differ in size")
    return np.asarray(OPERATORS[operator[-1]](left, right))


def _place(value: Array, size: int) -> int:
    if value.size != 1 or not 1 <= value.item() <= size or value.item() % 1:
        raise ValueError(f"an index here must be a whole number from 1 to {size}")
    return int(value.item()) - 1
