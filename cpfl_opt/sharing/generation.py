"""Constraint generation: solve a program that has a row for every coalition.

A point is one share for each class of twins, and last an allowance t. Floats find the rows that are
clearly violated. The last word is exact, on all rows that a float bound cannot clear.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import chain, islice

import numpy as np

from cpfl_opt.numerics.arrays import Floats, slack
from cpfl_opt.numerics.reals import Exact, common_step, float_above, float_below
from cpfl_opt.optimum.columns import Columns, Prices
from cpfl_opt.sharing.simplex import Row, Simplex
from cpfl_opt.sharing.worths import Worths

_BATCH = 256


def coalition_row(worths: Worths, mask: int, allowance: int) -> Row:
    """The members' shares, plus `allowance` times t, reach the coalition's worth."""
    return Row((*worths.counts([mask])[0].tolist(), allowance), worths.of(mask), mask)


class Generation:
    """The rows of the given coalitions."""

    def __init__(self, worths: Worths, columns: Columns, allowance: int, met: Sequence[Exact] = ()) -> None:
        """`met` is a point known to meet them all."""
        self._worths, self._allowance = worths, allowance
        self._columns = columns
        self._met = self._essence(met)
        self._scanned = np.full(len(worths.classes) + allowance, np.nan)
        self._masks = np.zeros(0, dtype=np.int64)
        self._vectors, self._sides = np.zeros((0, len(worths.classes) + 1)), np.zeros(0)

    def solve(self, simplex: Simplex, others: Sequence[Row] = ()) -> list[Exact]:
        """The optimal point, subject also to a few other rows."""
        while True:
            with np.errstate(all="ignore"):  # an overflow only leaves the work to exact arithmetic
                self._follow_floats(simplex, others)
            point = simplex.point()
            if not (violated := list(islice(self._violated(point, others), _BATCH))):
                self._met = self._essence(point)
                return point
            for row in sorted(violated, key=lambda row: -float(row.shortfall(point))):
                self._worths.limit.check()
                if row.shortfall(point) > 0:
                    simplex.enter(row)
                    point = simplex.point()

    def _follow_floats(self, simplex: Simplex, others: Sequence[Row]) -> None:
        vectors = np.array([row.vector for row in others]).reshape(-1, self._vectors.shape[1])
        sides = np.array([row.near_side for row in others])
        while True:
            self._worths.limit.check()
            point, error = simplex.estimate()
            covered = np.concatenate([vectors @ (point + error), self._vectors @ (point + error)])
            if len(covered):
                at = int((np.concatenate([sides, self._sides]) - covered).argmax())
                row = others[at] if at < len(others) else self._row(int(self._masks[at - len(others)]))
                if row.near_side - slack(0) * abs(row.near_side) > covered[at]:
                    simplex.enter(row)
                    continue
            width = len(self._scanned)
            if not np.isfinite(point).all() or (abs(point[:width] - self._scanned) <= error[:width]).all():
                return
            self._scanned = point[:width]
            self._extend_pool(point)

    def _extend_pool(self, point: Floats) -> None:
        found = self._columns.promising(self._prices(point.tolist()), _BATCH, self._worths.limit)
        new = (found.costs < 0) & ~np.isin(found.masks, self._masks)
        counts = self._worths.counts(found.masks[new])
        vectors = np.column_stack([counts, np.full(len(counts), self._allowance)])
        self._vectors = np.vstack([self._vectors, vectors])
        self._masks = np.append(self._masks, found.masks[new])
        self._sides = np.append(self._sides, found.worths[new])

    def _violated(self, point: list[Exact], others: Sequence[Row]) -> Iterator[Row]:
        suspects = () if self._essence(point) == self._met else self._suspects(point)
        for row in chain(others, map(self._row, suspects)):
            self._worths.limit.check()
            if row.shortfall(point) > 0:
                yield row

    def _suspects(self, point: list[Exact]) -> Iterator[int]:
        # Where all numbers are multiples of one step, a violation is at least that, so ties need no look.
        rationals = [number for number in point if isinstance(number, Fraction)]
        step = self._worths.game.step() if len(rationals) == len(point) else Fraction(0)
        horizon = float_above(-common_step([step, *rationals])) if step else 0.0
        prices, count = self._prices(list(map(float_below, point))), 16 * _BATCH
        while True:
            found = self._columns.cheapest(prices, count, horizon, self._worths.limit)
            yield from found.masks.tolist()
            if found.horizon >= horizon:
                return
            count *= 64

    def _essence(self, point: Sequence[Exact]) -> list[Exact]:
        """The entries that the coalitions' rows see."""
        return list(point[: len(self._worths.classes) + self._allowance])

    def _prices(self, point: list[float]) -> Prices:
        return Prices(np.array(self._worths.by_agent(point)), point[-1] * self._allowance)

    def _row(self, mask: int) -> Row:
        return coalition_row(self._worths, mask, self._allowance)
