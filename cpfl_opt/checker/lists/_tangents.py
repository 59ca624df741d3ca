"""List a silo game's coalitions size by size, whatever its bills.

The gain is concave in the samples, so each tangent of it makes a reduced cost at least a sum over members.
An agent can pay its bill only if the members' stakes add up to its need, so any multiple of (need - stakes)
may be added to that sum. For each such line, a table holds the least that so many later members can add.
"""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from cpfl_opt.checker.games.silo import Silo
from cpfl_opt.checker.lists._blocks import Blocks, Stack
from cpfl_opt.checker.pricing import Pricing
from cpfl_opt.checker.reading import UNDERFLOW, Floats, Ints, Members
from cpfl_opt.checker.work import require

_TANGENTS = 10
_MULTIPLES = (0.0, 0.1, 0.4, 1.5)


def candidates(game: Silo, pricing: Pricing, threshold: Fraction) -> Iterator[Members]:
    require(pricing.direction >= 0, "this list method serves only the best partition")
    blocks = Blocks(pricing)
    game.work.hold(game.size, "agents in a silo game", 2000)
    for size in game.work.each(range(1, game.size + 1)):
        yield from _Size(game, pricing, threshold, blocks, size).coalitions()


class _Size:
    def __init__(self, game: Silo, pricing: Pricing, threshold: Fraction, blocks: Blocks, size: int) -> None:
        self._game, self._blocks, self._size, self._error = game, blocks, size, 4 * game.relative_error
        stakes, needs = _stakes_and_needs(game, size)
        richest = np.sort(stakes)[-size:].sum() * (1 + self._error)
        block_needs = np.array([needs[members].max() for members in blocks.members]) * (1 - self._error)
        # By falling need, so that a coalition's first block sets its need.
        order = np.argsort(-block_needs, kind="stable")
        self._order = order[block_needs[order] <= richest]
        self._needs = block_needs[self._order]
        members = [blocks.members[at] for at in self._order]
        self._sizes = np.array([len(group) for group in members], dtype=np.int64)
        if self._sizes.sum() < size:
            return
        prices = np.array([float(price) for price in pricing.prices])
        prices -= self._error * np.abs(prices)
        self._prices, self._samples, self._stakes = (
            np.array([values[group].sum() for group in members])
            for values in (prices, game.samples.floats, stakes)
        )
        weight, charge = (term * pricing.direction for term in game.terms(size))
        constant = min(pricing.size_prices[size] + charge - threshold, Fraction(10**300))
        self._weight, self._constant = (
            float(weight) * (1 + self._error),
            float(max(constant, Fraction(-(10**300)))),
        )
        self._constant -= self._error * abs(self._constant) + UNDERFLOW
        if constant < -(10**300) or np.abs(prices).max() > 1e280:
            game.work.hold(1, "numbers beyond 1e280", 0)
        self._eligible = np.sort(game.samples.floats[np.concatenate(members)])

    def coalitions(self) -> Iterator[Members]:
        if self._sizes.sum() < self._size:
            return
        intercepts, multiples, costs = self._lines()
        rest, places = self._least_sums(costs), np.arange(len(self._order))
        stack = Stack(
            self._game.work, (1 << 21) // (len(self._blocks) * max(len(multiples), len(self._blocks)))
        )
        stack.push(
            (
                np.zeros((1, len(self._blocks)), dtype=np.bool_),
                np.full(1, -1),
                np.full(1, self._size),
                intercepts[None],
            )
        )
        for inside, last, missing, sums in stack:
            allowed = (places > last[:, None]) & (self._sizes <= missing[:, None])
            rows, picks = np.nonzero(allowed & ~self._blocks.opposed(inside)[:, self._order])
            missing = missing[rows] - self._sizes[picks]
            sums = sums[rows] + costs[picks] + np.outer(self._needs[picks] * (last[rows] < 0), multiples)
            kept = ~(sums + rest[picks + 1, missing] > 0).any(axis=1)
            inside, picks, missing, sums = inside[rows[kept]], picks[kept], missing[kept], sums[kept]
            inside[np.arange(len(picks)), self._order[picks]] = True
            whole = inside[missing == 0]
            held = whole[:, self._order]
            gains = self._weight * self._game.estimate_gains(held @ self._samples)
            yield from self._blocks.coalitions(whole[~(held @ self._prices + self._constant - gains > 0)])
            stack.push(tuple(array[missing > 0] for array in (inside, picks, missing, sums)))

    def _lines(self) -> tuple[Floats, Floats, Floats]:
        """Each line's intercept and multiple, and what blocks add on it. The last is the budget alone."""
        game, size, error = self._game, self._size, self._error
        points = np.geomspace(self._eligible[:size].sum(), self._eligible[-size:].sum(), _TANGENTS)
        slopes = (
            self._weight
            * float(game.theta * game.rate)
            / (1 + float(game.rate) * points * (game.satisfaction == "log"))
        )
        intercepts = (
            self._constant - self._weight * game.estimate_gains(points) + slopes * points * (1 - error)
        )
        costs = self._prices[:, None] - np.outer(self._samples, slopes * (1 + error))
        scale = np.ptp(self._prices / self._sizes) / (
            np.ptp(self._stakes / self._sizes) + 1e-3 * self._stakes.min()
        )
        scaled = np.array(_MULTIPLES[: None if self._needs.any() else 1]) * min(scale, 1e150)
        multiples = np.append(np.repeat(scaled, _TANGENTS), 1.0)
        costs = np.column_stack([*[costs] * len(scaled), np.zeros(len(costs))])
        costs -= np.outer(self._stakes, multiples * (1 + error))
        return np.append(np.tile(intercepts, len(scaled)), 0.0), multiples, costs

    def _least_sums(self, costs: Floats) -> Floats:
        """By first block, number of members and line. Infinite where the blocks cannot make that number."""
        sizes: Ints = self._sizes
        self._game.work.hold((len(costs) + 1) * (self._size + 1) * costs.shape[1], "sums in a table", 1 << 27)
        rest = np.full((len(costs) + 1, self._size + 1, costs.shape[1]), np.inf)
        rest[:, 0] = 0
        for at in reversed(range(len(costs))):
            rest[at] = rest[at + 1]
            if sizes[at] <= self._size:
                taken = rest[at + 1, : self._size + 1 - sizes[at]] + costs[at]
                rest[at, sizes[at] :] = np.minimum(rest[at, sizes[at] :], taken)
        return rest


def _stakes_and_needs(game: Silo, size: int) -> tuple[Floats, Floats]:
    """Shapley bills of a logarithm have no stakes of this kind, so they rule nothing out here."""
    ones = np.ones(game.size)
    if game.caps is not None:
        return ones, np.where(np.array(game.caps) < size, np.inf, 0)
    if (game.sharing, game.satisfaction) == ("shapley", "log") or game.cost(size) == 0:
        return ones, 0 * ones
    stakes = game.estimate_stakes(size)
    rates = [
        0 if b is None else float(game.cost(size) / b) if b else np.inf for b in game.work.each(game.budgets)
    ]
    return stakes, stakes * rates
