"""Prices on an arena's options, which turn "better than this" into a budget on reduced costs."""

from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import UNDERFLOW, Bools, Floats, slack
from cpfl_opt.numerics.decimals import plain, shortest
from cpfl_opt.numerics.highs import LinearProgram, SolverFailed, sparse
from cpfl_opt.optimum.columns import Prices
from cpfl_opt.optimum.master import feasible


@dataclass(frozen=True)
class Tariff:
    """Feasible prices: a cover is worth at most `ceiling` less its options' reduced costs."""

    prices: list[Fraction]
    count_prices: dict[int, Fraction]
    ceiling: Fraction

    @classmethod
    def fitted(cls, rows: Bools, worths: Floats, guess: Prices, coalitions: int | None) -> "Tariff":
        """Raise float prices until they are feasible for these coalitions, given ceilings on their worths."""
        raised = feasible(guess, float(_costs(rows, worths, guess).min(initial=0)), bool(coalitions))
        prices = [shortest(price) for price in raised.agents.tolist()]
        each = shortest(raised.coalition)
        return cls(prices, {1: each} if each else {}, sum(prices, each * (coalitions or 0)))

    def costs(self, rows: Bools, worths: Floats) -> Floats:
        """Lower bounds on the reduced costs."""
        prices = Prices(np.array(self.prices, dtype=np.float64), float(self.count_prices.get(1, 0)))
        return np.maximum(_costs(rows, worths, prices), 0)

    def stated(self) -> dict[str, Any]:
        counts = {"count_prices": {"1": plain(self.count_prices[1])}} if self.count_prices else {}
        return {"prices": [plain(price) for price in self.prices], **counts}


def equal_shares(rows: Bools, worths: Floats) -> Prices:
    """Each agent's best equal share of a coalition."""
    shares = worths / rows.sum(axis=1)
    return Prices(np.array([shares[own].max() if own.any() else 0.0 for own in rows.T]))


def best_prices(rows: Bools, worths: Floats, start: Tariff, coalitions: int | None, limit: Limit) -> Prices:
    """The duals of the LP over these coalitions, which takes in the cheapest few at a time."""
    agents = rows.shape[1]
    base = np.array([*start.prices, start.count_prices.get(1, 0)], dtype=np.float64)
    losses = start.costs(rows, worths)
    unit = (float(np.median(losses)) or 1.0) / 2**12
    demands = np.array([1] * agents + [coalitions or 0], dtype=np.float64)
    program = LinearProgram(demands, demands)
    program.add_columns(np.full(agents + 1, -(2.0**20)), sparse(np.eye(agents + 1)))
    gains, taken, duals = (
        -np.minimum(losses / unit, 2.0**20),
        np.zeros(len(rows), dtype=np.bool_),
        np.zeros(agents + 1),
    )
    new = np.argsort(losses)[: 8 * agents]
    with suppress(SolverFailed):
        while len(new):
            taken[new] = True
            program.add_columns(
                gains[new], sparse(np.column_stack([rows[new], np.full(len(new), bool(coalitions))]))
            )
            if (solution := program.solve(limit)) is None:
                break
            duals = solution.duals * (demands > 0)
            costs = np.where(taken, 0, rows @ duals[:-1] + duals[-1] - gains)
            new = np.flatnonzero(costs < -1e-6)
            new = new[np.argsort(costs[new])[: 8 * agents]]
    prices = base + duals * unit
    return Prices(prices[:-1], float(prices[-1]))


def _costs(rows: Bools, worths: Floats, prices: Prices) -> Floats:
    shaded = prices.shaded()
    costs = rows @ shaded.agents + shaded.coalition - worths
    return np.asarray(costs - slack(0) * np.abs(costs) - UNDERFLOW)
