"""The coalitions of a table that lists them, by reduced cost."""

from collections.abc import Iterator

import numpy as np

from cpfl_opt.games.game import Game
from cpfl_opt.games.pricing import (
    Coalitions,
    Estimate,
    Pricer,
    Prices,
    Rules,
    as_rows,
    fingerprints,
    packed,
    sizes_of,
    stacked,
)
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import UNDERFLOW, Floats, Ints, slack


class ListedPricer(Pricer):
    list_method = "scan"
    lists_everything = True

    def __init__(self, coalitions: Coalitions, worths: Floats) -> None:
        marks = fingerprints(coalitions)
        order = np.argsort(marks)
        self._coalitions, self._worths, self._marks = coalitions[order], worths[order], marks[order]

    @classmethod
    def of(cls, game: Game, limit: Limit) -> "ListedPricer":
        listed, worths = game.listed() or [], []
        for members in listed:
            limit.check()
            worths.append(float(game.worth(members)))
        return cls(as_rows(listed, game.size), np.array(worths))

    def worths(self, coalitions: Coalitions) -> Floats:
        marks = fingerprints(coalitions)
        rows = np.searchsorted(self._marks, marks)
        return np.where(np.isin(marks, self._marks), np.append(self._worths, 0)[rows], -np.inf)

    def promising(self, prices: Prices, rules: Rules, seeds: Coalitions, limit: Limit) -> Coalitions:
        return self._coalitions[rules.admits(self._coalitions)]

    def least(self, prices: Prices, rules: Rules, tolerance: float, limit: Limit) -> tuple[float, Coalitions]:
        costs = self._costs(prices, rules)
        return float(costs.min(initial=0)), self._coalitions[costs < 0]

    def within(self, prices: Prices, rules: Rules, threshold: float, most: int, limit: Limit) -> Coalitions:
        return self._coalitions[self._costs(prices, rules) <= min(threshold, 1e308)]

    def plain_prices(self) -> tuple[Prices, float]:
        """Each agent's best equal share of any coalition."""
        sizes, agents = sizes_of(self._coalitions), self._coalitions.shape[1]
        shares = (self._worths + slack(0) * np.abs(self._worths)) / sizes + UNDERFLOW
        prices = np.full(agents, shares.min(initial=0))
        np.maximum.at(prices, self._coalitions.indices, np.repeat(shares, sizes))
        return Prices(prices), 0.0

    def estimate(self, labels: Ints | None, limit: Limit) -> Estimate:
        prices = self.plain_prices()[0]
        return Estimate(
            prices, np.full(len(prices.agents), float(np.abs(prices.agents).max()) * any(self._worths) or 1.0)
        )

    def worthless(self) -> "ListedPricer":
        return ListedPricer(self._coalitions, 0 * self._worths)

    def partitions(self, start: Ints | None, effort: float, limit: Limit) -> Iterator[Ints]:
        if start is None:
            yield self.completed(self._coalitions[:0], limit)

    def completed(self, coalitions: Coalitions, limit: Limit) -> Ints:
        """Greedily: these, and then the coalitions with the best equal shares."""
        richest = self._coalitions[np.argsort(-self._worths / sizes_of(self._coalitions))]
        return packed(stacked([coalitions, richest], coalitions.shape[1]))

    def _costs(self, prices: Prices, rules: Rules) -> Floats:
        """From below, and infinite where the rules forbid."""
        error = slack(2 * int(sizes_of(self._coalitions).max(initial=0)))
        costs = prices.shaded(error).paid(self._coalitions) - (self._worths + error * np.abs(self._worths))
        return np.where(rules.admits(self._coalitions), costs - UNDERFLOW, np.inf)
