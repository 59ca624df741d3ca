"""The exact Shapley value of a hedonic game.

With M the sum of n_k x_k, a coalition's error is S + sum n_k (|x_k|^2 + V) - (|M|^2 + V Q) / N. Only the
last term does not separate, and its numerator can be summed over all coalitions of one N. Where there are few
different N, that needs no visit to each coalition.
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
_MOST_VISITED = 1 << 21
"""Coalitions times coordinates."""
_MOST_AGENTS_VISITED = 18
_MOST_BITS = 200_000
"""Of a denominator. Reducing and printing a fraction take time quadratic in this."""


def has_few_totals(game: Located) -> bool:
    agents, dimension = game.exact_means.floats.shape
    if agents**3 > _MOST_WORK:
        return False
    pooled = _pooled(game)
    return pooled <= min(_MOST_SAMPLES, 2**agents) and agents**2 * pooled * (dimension + 2) <= _MOST_WORK


def can_visit_all(game: Located) -> bool:
    """The denominator divides the product of all N, and lcm(1, ..., N), which has under 1.5 N bits."""
    agents, dimension = game.exact_means.floats.shape
    if agents > _MOST_AGENTS_VISITED or dimension << agents > _MOST_VISITED:
        return False
    pooled = _pooled(game)
    return min(3 * pooled // 2, pooled.bit_length() << agents) <= _MOST_BITS


def shapley_value(game: Located, limit: Limit) -> list[Fraction]:
    """In worths."""
    return _Moments(game, limit).shares()


def _pooled(game: Located) -> int:
    counts, _ = game.exact_samples.integers()
    return int(counts.sum()) // gcd(*counts)


def _sum_of_ratios(tops: Objects, bottoms: Objects, limit: Limit) -> tuple[Objects, int]:
    """Each row of `tops` over its bottom, added in pairs so that the numbers grow evenly."""
    while len(bottoms) > 1:
        limit.check()
        even = len(bottoms) & ~1
        left, right = bottoms[:even:2], bottoms[1:even:2]
        shared = np.gcd(left, right)
        to_left, to_right = right // shared, left // shared
        paired = tops[:even:2] * to_left[:, None] + tops[1:even:2] * to_right[:, None]
        tops, bottoms = np.vstack([paired, tops[even:]]), np.append(left * to_left, bottoms[even:])
    return tops[0], bottoms[0]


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
        agents = len(counts)
        self._orders = np.array([factorial(k) * factorial(agents - 1 - k) for k in range(agents)], object)

    def shares(self) -> list[Fraction]:
        agents = len(self._counts)
        added, under = self._by_tables() if has_few_totals(self._game) else self._by_visiting()
        shares = []
        for top, square, count in zip(added, self._squares, self._counts, strict=True):
            self._limit.check()
            pooling = Fraction(top, under * factorial(agents)) - Fraction(square, count)
            shares.append(pooling * self._unit - self._game.sampling_variance / agents)
        return shares

    def _by_visiting(self) -> tuple[Objects, int]:
        """What each agent adds to the last term, summed over all orders: numerators and their divisor."""
        table = np.zeros((2 + self._moments.shape[1], 1), dtype=object)  # one column a coalition
        table[0], totals = 1, np.zeros(1, dtype=object)
        for at, count in enumerate(self._counts):
            self._limit.check()
            joined = [table[0], self._joined(table, at), *(table[2:] + self._moments[at][:, None])]
            table, totals = np.hstack([table, joined]), np.append(totals, totals + count)
        masks = np.argsort(totals)[1:]
        numerators, totals, sizes = table[1, masks], totals[masks], np.bitwise_count(masks)
        inside, outside = (
            numerators * self._orders[sizes - 1],
            -numerators * np.append(self._orders, 0)[sizes],
        )
        starts = np.flatnonzero(np.diff(totals, prepend=0))
        tops = [
            np.add.reduceat(np.where(masks >> at & 1, inside, outside), starts)
            for at in range(len(self._counts))
        ]
        return _sum_of_ratios(np.column_stack(tops), totals[starts], self._limit)

    def _by_tables(self) -> tuple[Objects, int]:
        """The same, from a table of the others for each agent."""
        pooled = int(self._counts.sum())
        under = lcm(*range(1, pooled + 1))
        inverses = np.array([0, *(under // count for count in range(1, pooled + 1))], dtype=object)
        empty = np.zeros((2 + self._moments.shape[1], 1, 1), dtype=object)
        empty[0] = 1
        added = [
            self._orders @ self._joined(table, at) @ inverses[self._counts[at] :]
            - self._orders @ table[1] @ inverses[: -self._counts[at]]
            for at, table in self._without_each(empty, range(len(self._counts)))
        ]
        return np.array(added, dtype=object), under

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
