"""Well-centred prices for a restricted set-partitioning LP.

The LP's optimal prices are far from unique, and those at a vertex make column generation crawl. So this takes
the point of the central path: it minimises

    demands * p - mu * sum(log(slacks)) + (stiffness / 2) * p^2,  where  slacks = columns @ p - worths.

The last term keeps the prices near their anchor, 0. It also makes every program bounded, so that no
artificial columns are needed. Nothing here is trusted: pricing decides what the prices prove.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import blas, lapack

from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Floats, Ints
from cpfl_opt.numerics.highs import SolverFailed
from cpfl_opt.numerics.kernels import Kernel

_MOST_STEPS = 60

_TO_THE_BOUNDARY = 0.95
_SHIFT = 0.5
_LEAST_LEVEL = 0.01
_DENSE_SPEEDUP = 40
"""How many dense multiplications take as long as a sparse one."""


@Kernel
def _add_products(starts: Ints, rows: Ints, entries: Floats, weights: Floats, normal: Floats) -> None:
    """The lower triangle of columns' @ diag(weights) @ columns, given sorted indices."""
    for column in range(len(weights)):
        for first in range(starts[column], starts[column + 1]):
            line, scaled = normal[rows[first]], weights[column] * entries[first]
            for second in range(starts[column], first + 1):
                line[rows[second]] += scaled * entries[second]


class Barrier:
    def __init__(self, columns: Any, worths: Floats, demands: Floats, stiffness: Floats) -> None:
        """`columns` is a sparse matrix with a row for each column of the LP."""
        columns.sort_indices()
        self._columns, self._transposed = columns, columns.T
        self._worths, self._demands, self._stiffness = worths, demands, stiffness
        self._products = float((np.diff(columns.indptr).astype(np.float64) ** 2).sum())
        dense_products = len(worths) * len(demands) ** 2
        is_dense = dense_products < max(_DENSE_SPEEDUP * self._products, 2e7)
        self._dense = columns.toarray() if is_dense else None

    def centre(self, mu: float, levels: Floats, limit: Limit) -> tuple[Floats, Floats]:
        """The prices and the columns' levels, by primal-dual Newton steps from guessed levels, or 0."""
        prices, shift = np.zeros(len(self._demands)), _SHIFT * max(float(self._worths.max()), 0.0) + mu
        slacks = np.maximum(-self._worths, 0) + shift
        levels = np.maximum(levels, np.minimum(max(mu, shift * _LEAST_LEVEL) / slacks, 1.0))
        left = 1.0
        for _ in range(_MOST_STEPS):
            limit.check()
            mean = float(levels @ slacks) / len(levels)
            direction = self._newton(prices, levels, slacks, limit)
            _, level_change, slack_change = direction(np.full(len(levels), mu))
            level_change *= _reach(levels, level_change)
            slack_change *= _reach(slacks, slack_change)
            hoped = float((levels + level_change) @ (slacks + slack_change)) / len(levels)
            target = max(mu, mean * min(1.0, hoped / mean) ** 3)
            targets = np.maximum(target - level_change * slack_change, target / 2)
            price_change, level_change, slack_change = direction(targets)
            primal, dual = _reach(levels, level_change), _reach(slacks, slack_change)
            prices += dual * price_change
            levels, slacks = levels + primal * level_change, slacks + dual * slack_change
            products, left = levels * slacks, left * (1 - min(primal, dual))
            if left * shift < mu and left < 1e-2 and products.mean() < 2 * mu and products.min() > mu / 20:
                break
        if not np.isfinite(prices).all():
            raise SolverFailed("the prices of the linear program overflowed")
        return prices, levels

    def _newton(
        self, prices: Floats, levels: Floats, slacks: Floats, limit: Limit
    ) -> Callable[[Floats], tuple[Floats, Floats, Floats]]:
        """For target products of levels and slacks, the changes in prices, levels and slacks."""
        ratios = levels / slacks
        factor = self._factor(ratios, limit)
        misfit = self._columns @ prices - self._worths - slacks
        wanted = self._demands + self._stiffness * prices

        def direction(targets: Floats) -> tuple[Floats, Floats, Floats]:
            aim = targets / slacks
            price_change = lapack.dpotrs(factor, self._transposed @ (aim - ratios * misfit) - wanted)[0]
            slack_change = self._columns @ price_change + misfit
            return price_change, aim - levels - ratios * slack_change, slack_change

        return direction

    def _factor(self, ratios: Floats, limit: Limit) -> Floats:
        for padding in (1e-14, 1e-11, 1e-7):  # rounding can cost a degenerate matrix its definiteness
            normal = self._normal(ratios, limit)
            np.fill_diagonal(normal, normal.diagonal() * (1 + padding) + self._stiffness)
            factor, failure = lapack.dpotrf(normal, overwrite_a=True, clean=False)
            if not failure:
                return np.asarray(factor)
        raise SolverFailed("the linear program is too badly scaled")

    def _normal(self, ratios: Floats, limit: Limit) -> Floats:
        """Its upper triangle, in Fortran's order."""
        if self._dense is not None:
            return np.asarray(blas.dsyrk(1.0, (self._dense * np.sqrt(ratios)[:, None]).T))
        normal, columns = np.zeros((len(self._demands),) * 2), self._columns
        starts, rows = columns.indptr.astype(np.int64), columns.indices.astype(np.int64)
        _add_products.sized(10 * self._products, limit)(starts, rows, columns.data, ratios, normal)
        return normal.T


def _reach(positive: Floats, change: Floats) -> float:
    """The longest step, up to 1, that stays well inside."""
    return _TO_THE_BOUNDARY / max(_TO_THE_BOUNDARY, float((-change / positive).max()))
