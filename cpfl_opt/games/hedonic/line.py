"""Agents on a line, in the order of their means."""

from fractions import Fraction
from functools import cached_property

import numpy as np

from cpfl_opt.games.capabilities import Located
from cpfl_opt.games.game import Game
from cpfl_opt.games.hedonic.line_sums import scatter
from cpfl_opt.games.names import Names
from cpfl_opt.games.partition import Partition
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Floats, Ints
from cpfl_opt.numerics.decimals import Decimals

_FEW_TO_SORT = 2000
_MOST_KEPT = 1 << 21


def why_no_line(game: object) -> str | None:
    """Why a game is not one of agents on a line who may all join each other."""
    if not isinstance(game, Located) or not isinstance(game, Game):
        return "it needs a finite hedonic game"
    if (dimension := game.exact_means.floats.shape[1]) > 1:
        return f"it needs means in one dimension, not {dimension:,}"
    return "it cannot honour `apart` or `together`" if game.restricted else None


def why_no_equal_line(game: object) -> str | None:
    """The same, for agents who also have equal samples."""
    if (cause := why_no_line(game)) is not None:
        return cause
    assert isinstance(game, Located)
    return None if game.exact_samples.common else "it needs all agents to have the same number of samples"


def size_penalty(game: Located) -> Fraction:
    """T = S/n - V. With equal samples n, a member of m has the error (x_C - x)^2 + T/m + V."""
    return game.sampling_variance / game.exact_samples[0] - game.prior_variance


class Line:
    """Weighted points in ascending order, equal ones in the given order.

    Cuts 0 = c_0 < c_1 < ... = K stand for the partition into the intervals between them.
    """

    def __init__(self, points: Decimals, weights: Decimals) -> None:
        """`points` is a column."""
        self.points, self.weights, self.size = points, weights, len(points)
        order, floats = _ascending(points)
        self.order = order
        """The agent at each place, or None if they are in order as given."""
        self._sorted = floats if self.size <= _MOST_KEPT else None

    @cached_property
    def integers(self) -> tuple[list[int], int, list[int], int]:
        """The points and the weights in order, each with their denominator."""
        rows = slice(None) if self.order is None else self.order
        (points, point_unit), (weights, weight_unit) = self.points.integers(rows), self.weights.integers(rows)
        return points[:, 0].tolist(), point_unit, weights.tolist(), weight_unit

    @cached_property
    def distinct(self) -> Ints:
        """The cuts between unequal points."""
        points = np.array(self.integers[0], object) if self.points.typed else self.sorted_floats()
        return np.flatnonzero(np.concatenate([[True], points[1:] != points[:-1], [True]]))

    def sorted_floats(self) -> Floats:
        if self._sorted is not None:
            return self._sorted
        column = self.points.floats[:, 0]
        return column if self.order is None else column[self.order]

    def scatter(self, cuts: Ints, limit: Limit | None = None) -> Fraction:
        """The weighted squared distances to the intervals' centroids."""
        if len(cuts) > self.size:
            return Fraction(0)
        return scatter(self.points, self.weights, self.order, cuts, limit=limit)

    def partition(self, names: Names, cuts: Ints) -> Partition:
        return Partition.from_runs(names, self.order, cuts)


def _ascending(points: Decimals) -> tuple[Ints | None, Floats | None]:
    """The order and, if they come as a by-product, the sorted floats."""
    column = points.floats[:, 0]
    if points.typed:
        return np.argsort(points.integers()[0][:, 0], kind="stable"), None
    if (column[1:] >= column[:-1]).all():
        return None, column
    if len(column) < _FEW_TO_SORT:
        return np.argsort(column, kind="stable"), None
    # Sorting keys that end in their position is several times faster, and leaves little to put right.
    mask = (1 << len(column).bit_length()) - 1
    order: Ints = (column - column.min()).view(np.int64)
    order &= np.iinfo(np.int64).max ^ mask
    order |= np.arange(len(column), dtype=np.int32)
    order.sort()
    order &= mask
    floats = column[order]
    if (floats[1:] < floats[:-1]).any():
        repair = np.argsort(floats, kind="stable")
        moved = np.flatnonzero(repair != np.arange(len(repair), dtype=np.int32))
        order[moved], floats[moved] = order[repair[moved]], floats[repair[moved]]
    return order, floats
