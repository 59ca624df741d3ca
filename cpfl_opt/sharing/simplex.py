"""A dual simplex method in exact arithmetic, for a few variables and constraints that come one by one.

Its ratio test sees only the whole-number matrix, so right-hand sides may hold logarithms.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from cpfl_opt.numerics.arrays import UNDERFLOW, Floats, Objects, slack
from cpfl_opt.numerics.reals import Exact, total


@dataclass(frozen=True, eq=False)
class Row:
    """The constraint `vector . point >= side`."""

    vector: tuple[int, ...]
    side: Exact
    mask: int = 0
    """The coalition that it speaks for, if any."""
    equality: bool = False

    @cached_property
    def near_side(self) -> float:
        return float(self.side)

    def shortfall(self, point: Sequence[Exact]) -> Exact:
        return self.side - dot(self.vector, point)


def dot(factors: Iterable[int], numbers: Iterable[Exact]) -> Exact:
    pairs = zip(factors, numbers, strict=True)
    return total(number if factor == 1 else number * factor for factor, number in pairs if factor)


class Basis:
    """Independent rows in slots. An empty slot j stands for the unit vector j.

    The inverse of their matrix is `adjugate / determinant`, in whole numbers, with a positive divisor.
    """

    def __init__(self, width: int, rows: Iterable[Row] = ()) -> None:
        self.slots: dict[int, Row] = {}
        self.adjugate: Objects = np.eye(width, dtype=np.int64).astype(object)
        self.determinant = 1
        for row in rows:
            self.add(row)

    @property
    def empty(self) -> list[int]:
        return [slot for slot in range(len(self.adjugate)) if slot not in self.slots]

    @property
    def normals(self) -> Objects:
        """Columns to which exactly the combinations of the rows are orthogonal."""
        return self.adjugate[:, self.empty]

    def add(self, row: Row) -> None:
        """Unless it depends on the others."""
        factors = self.factors(row.vector)
        if (slot := next((slot for slot in self.empty if factors[slot]), None)) is not None:
            self.exchange(slot, row, factors)

    def factors(self, vector: Sequence[int]) -> Objects:
        """The vector as a combination of the slots, times the determinant."""
        return np.asarray(np.array(vector, dtype=object) @ self.adjugate)

    def exchange(self, slot: int, row: Row, factors: Objects) -> None:
        column = self.adjugate[:, slot]
        adjugate = (self.adjugate * factors[slot] - np.outer(column, factors)) // self.determinant
        adjugate[:, slot] = column
        self.adjugate = adjugate if factors[slot] > 0 else -adjugate
        self.determinant, self.slots[slot] = abs(factors[slot]), row


class Simplex:
    """Minimise `objective . point`. The first rows must give it with no negative weight on an inequality."""

    def __init__(self, objective: Sequence[int], rows: Sequence[Row]) -> None:
        self._basis = Basis(len(objective), rows)
        # Perturbing the objective by the first rows, ever less, breaks all ties, so no basis recurs.
        self._objectives = [objective, *(row.vector for row in rows)]

    def point(self) -> list[Exact]:
        sides = [row.side for row in self._rows]
        return [dot(line, sides) / self._basis.determinant for line in self._basis.adjugate.tolist()]

    def estimate(self) -> tuple[Floats, Floats]:
        """The point in floats, and errors that also cover a further sum of its entries."""
        inverse = self._basis.adjugate.astype(np.float64) / self._basis.determinant
        sides = np.array([row.near_side for row in self._rows])
        return inverse @ sides, slack(2 * len(sides) + 8) * (np.abs(inverse) @ np.abs(sides)) + UNDERFLOW

    def weights(self) -> list[tuple[Row, Fraction]]:
        """The inequalities with a positive multiplier."""
        pairs = zip(self._rows, self._basis.factors(self._objectives[0]), strict=True)
        return [(row, Fraction(w, self._basis.determinant)) for row, w in pairs if w and not row.equality]

    def enter(self, row: Row) -> None:
        """Make a violated constraint tight. The program must be feasible."""
        factors = self._basis.factors(row.vector)
        leaving = [slot for slot, old in self._basis.slots.items() if factors[slot] > 0 and not old.equality]
        for objective in self._objectives:
            if len(leaving) == 1:
                break
            weights = np.array(objective, dtype=object) @ self._basis.adjugate[:, leaving]
            ratios = [Fraction(weight, factors[slot]) for weight, slot in zip(weights, leaving, strict=True)]
            least = min(ratios)
            leaving = [slot for slot, ratio in zip(leaving, ratios, strict=True) if ratio == least]
        self._basis.exchange(leaving[0], row, factors)

    @property
    def _rows(self) -> list[Row]:
        return [row for _, row in sorted(self._basis.slots.items())]
