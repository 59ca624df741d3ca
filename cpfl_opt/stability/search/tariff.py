"""Prices on an arena's options, which turn "better than this" into a budget on reduced costs."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from cpfl_opt.numerics.arrays import UNDERFLOW, Bools, Floats, slack
from cpfl_opt.numerics.decimals import plain, shortest
from cpfl_opt.optimum.columns import Prices
from cpfl_opt.optimum.master import feasible
from cpfl_opt.stability.search.cliques import Clique

Tolls = Sequence[tuple[Clique, float]]
"""Cliques, each with a price of at least 0 that its options pay."""


@dataclass(frozen=True)
class Tariff:
    """Feasible prices: a cover is worth at most `ceiling` less its reduced costs and its unpaid tolls."""

    prices: list[Fraction]
    count_prices: dict[int, Fraction]
    ceiling: Fraction
    tolls: Tolls = ()

    @classmethod
    def fitted(
        cls, rows: Bools, worths: Floats, guess: Prices, coalitions: int | None, tolls: Tolls = ()
    ) -> "Tariff":
        """Raise float prices until they are feasible for these coalitions, given ceilings on their worths."""
        raised = feasible(guess, float(_costs(rows, worths, guess, tolls).min(initial=0)), bool(coalitions))
        prices = [shortest(price) for price in raised.agents.tolist()]
        each = shortest(raised.coalition)
        ceiling = sum([*prices, *(shortest(toll) for _, toll in tolls)], each * (coalitions or 0))
        return cls(prices, {1: each} if each else {}, ceiling, tolls)

    @property
    def floats(self) -> Prices:
        return Prices(np.array(self.prices, dtype=np.float64), float(self.count_prices.get(1, 0)))

    def costs(self, rows: Bools, worths: Floats) -> Floats:
        """Lower bounds on the reduced costs, and then on the tolls."""
        tolls = [toll * (1 - slack(0)) for _, toll in self.tolls]
        return np.append(np.maximum(_costs(rows, worths, self.floats, self.tolls), 0), tolls)

    def stated(self) -> dict[str, Any]:
        counts = {"1": plain(self.count_prices[1])} if self.count_prices else {}
        cliques = [
            {
                "coalitions": list(map(list, clique.seeds)),
                "agent": clique.anchor,
                "price": plain(shortest(toll)),
            }
            for clique, toll in self.tolls
        ]
        stated = {"prices": list(map(plain, self.prices)), "count_prices": counts, "cliques": cliques}
        return {key: entry for key, entry in stated.items() if entry}


def equal_shares(rows: Bools, worths: Floats) -> Prices:
    """Each agent's best equal share of a coalition."""
    shares = worths / rows.sum(axis=1)
    return Prices(np.array([shares[own].max() if own.any() else 0.0 for own in rows.T]))


def _costs(rows: Bools, worths: Floats, prices: Prices, tolls: Tolls) -> Floats:
    shaded = prices.shaded()
    costs = np.einsum("ij,j->i", rows, shaded.agents) + shaded.coalition - worths
    if tolls:
        paid = sum(clique.options * toll for clique, toll in tolls)
        costs += paid * (1 - slack(len(tolls))) - slack(0) * np.abs(costs)
    return np.asarray(costs - slack(0) * np.abs(costs) - UNDERFLOW)
