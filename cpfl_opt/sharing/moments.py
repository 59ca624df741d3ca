"""The exact Shapley value of a hedonic game, without visiting its coalitions.

With M the sum of n_k x_k, a coalition's error is S + sum n_k (|x_k|^2 + V) - (|M|^2 + V Q) / N. Only the
last term does not separate, and its numerator can be summed over all coalitions of one size and one N.
"""

from collections.abc import Iterator
from fractions import Fraction
from math import factorial, gcd, lcm

import numpy as np

from cpfl_opt.games.capabilities import Located
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Objects

_MOST_SAMPLES = 10_000
"""In units of their common divisor. The denominators have about half as many digits."""
_MOST_WORK = 1 << 24


def within_reach(game: Located) -> bool:
    agents, dimension = game.exact_means.floats.shape
    if agents**3 > _MOST_WORK:
        return False
    counts, _ = game.exact_samples.integers()
    pooled = int(counts.sum()) // gcd(*counts)
    return pooled <= min(_MOST_SAMPLES, 2**agents) and agents**2 * pooled * (dimension + 2) <= _MOST_WORK


def shapley_value(game: Located, limit: Limit) -> list[Fraction]:
    """In worths."""
    return _Moments(game, limit).shares()


class _Moments:
    """A table is indexed by size and N. It holds the number of coalitions, their numerators, then their M."""

    def __init__(self, game: Located, limit: Limit) -> None:
        counts, count_scale = game.exact_samples.integers()
        points, point_scale = game.exact_means.integers()
        self._game, self._limit, self._counts = game, limit, counts // gcd(*counts)
        prior, self._prior_scale = game.prior_variance.as_integer_ratio()
        self._unit = Fraction(gcd(*counts), count_scale * point_scale**2 * self._prior_scale)
        self._moments = self._counts[:, None] * points
        self._squares = self._prior_scale * (self._moments**2).sum(axis=1)
        self._squares += prior * (point_scale * self._counts) ** 2

    def shares(self) -> list[Fraction]:
        agents, pooled = len(self._counts), int(self._counts.sum())
        under = lcm(*range(1, pooled + 1))
        inverses = np.array([0, *(under // count for count in range(1, pooled + 1))], dtype=object)
        orders = np.array([factorial(k) * factorial(agents - 1 - k) for k in range(agents)], dtype=object)
        empty = np.zeros((2 + self._moments.shape[1], 1, 1), dtype=object)
        empty[0] = 1
        shares = []
        for at, table in self._without_each(empty, range(agents)):
            count = self._counts[at]
            added = (
                orders @ self._joined(table, at) @ inverses[count:] - orders @ table[1] @ inverses[:-count]
            )
            pooling = Fraction(added, under * factorial(agents)) - Fraction(self._squares[at], count)
            shares.append(pooling * self._unit - self._game.sampling_variance / agents)
        return shares

    def _without_each(self, table: Objects, others: range) -> Iterator[tuple[int, Objects]]:
        """By halving, in K log K steps."""
        if len(others) == 1:
            yield others[0], table
            return
        halves = others[: len(others) // 2], others[len(others) // 2 :]
        for kept, taken in (halves, halves[::-1]):
            grown = table
            for at in taken:
                grown = self._grown(grown, at)
            yield from self._without_each(grown, kept)

    def _grown(self, table: Objects, at: int) -> Objects:
        self._limit.check()
        count, (fields, sizes, totals) = self._counts[at], table.shape
        grown = np.zeros((fields, sizes + 1, totals + count), dtype=object)
        grown[:, :-1, :totals] = table
        grown[0, 1:, count:] += table[0]
        grown[1, 1:, count:] += self._joined(table, at)
        grown[2:, 1:, count:] += table[2:] + self._moments[at][:, None, None] * table[0]
        return grown

    def _joined(self, table: Objects, at: int) -> Objects:
        """The numerators once the agent has joined."""
        crossed = np.tensordot(2 * self._prior_scale * self._moments[at], table[2:], axes=1)
        return np.asarray(table[1] + crossed + self._squares[at] * table[0])
