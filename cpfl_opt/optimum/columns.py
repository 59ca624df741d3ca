"""Sources of columns: the coalitions of a small game, searched by reduced cost.

A coalition's reduced cost is its members' prices, plus the price of one more coalition, less its worth.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cpfl_opt.games.grid import Grid, member_sums
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import UNDERFLOW, Floats, Ints, slack

_SMALL = 3


@dataclass(frozen=True)
class Prices:
    agents: Floats
    coalition: float = 0.0

    def total(self, coalitions: int | None) -> float:
        return float(self.agents.sum()) + (coalitions or 0) * self.coalition

    def shaded(self) -> "Prices":
        """Lower by all that rounding can add to a sum of prices, or take from a ceiling of that magnitude."""
        error = slack(len(self.agents))
        return Prices(self.agents - error * np.abs(self.agents), self.coalition - error * abs(self.coalition))


@dataclass(frozen=True)
class Listing:
    """Coalitions, cheapest first."""

    masks: Ints
    worths: Floats
    costs: Floats
    """Lower bounds on their reduced costs."""
    horizon: float = np.inf
    """Every coalition whose reduced cost is at most this is listed."""

    def first(self, count: int) -> "Listing":
        if count >= len(self.masks):
            return self
        horizon = min(self.horizon, float(np.nextafter(self.costs[count], -np.inf)))
        return Listing(self.masks[:count], self.worths[:count], self.costs[:count], horizon)


class Columns(ABC):
    """Coalitions that can form, with ceilings on their worth as `Game.ceilings` defines them."""

    @abstractmethod
    def promising(self, prices: Prices, count: int, limit: Limit) -> Listing:
        """Some cheap coalitions, of which the first has the least cost of all."""

    @abstractmethod
    def cheapest(self, prices: Prices, count: int, horizon: float, limit: Limit) -> Listing:
        """All coalitions up to the horizon, which is drawn nearer if there are more than `count`."""

    @abstractmethod
    def worthless(self) -> "Columns":
        """The same coalitions, each worth 0."""


class GridColumns(Columns):
    """Every coalition, scanned block by block on all cores."""

    def __init__(self, grid: Grid, ceilings: Floats, weigh: bool = True) -> None:
        self._grid, self._ceilings, self._weigh = grid, ceilings, weigh

    def promising(self, prices: Prices, count: int, limit: Limit) -> Listing:
        by_row, by_column = self._halves(prices)
        best = np.empty(len(by_row), dtype=np.int64)
        costs = np.empty(len(by_row))

        def scan(block: slice) -> None:
            partial = self._partial_costs(block, by_column)
            best[block] = partial.argmin(axis=1)
            costs[block] = partial[np.arange(len(partial)), best[block]] + by_row[block]

        self._grid.each_block(scan, limit)
        rows = _least(costs, count // 2 + 1)
        # The cheapest are mostly large and alike. Small ones pin the prices down in a third of the scans.
        small_rows, small_columns, worths, sizes = self._small
        small = (by_column[small_columns] - worths + by_row[small_rows, None]).reshape(-1)
        picks = _least(small / sizes, count // 2)
        row, column = np.divmod(picks, len(small_columns))
        cells = np.append(rows, small_rows[row]) * len(by_column) + np.append(
            best[rows], small_columns[column]
        )
        cells, first = np.unique(cells, return_index=True)
        costs = np.append(costs[rows], small[picks])[first]
        order = np.argsort(costs, kind="stable")
        return self._listing(cells[order], costs[order], -np.inf)

    def cheapest(self, prices: Prices, count: int, horizon: float, limit: Limit) -> Listing:
        by_row, by_column = self._halves(prices)
        found: dict[int, tuple[Ints, Floats]] = {}
        reach = [_widened(horizon)]  # the least entry counts; threads only append

        def scan(block: slice) -> None:
            partial = self._partial_costs(block, by_column)
            near = min(reach)
            partial += by_row[block, None]
            inside = np.flatnonzero(partial < near)
            cells, costs = block.start * len(by_column) + inside, partial.reshape(-1)[inside]
            if len(cells) > count:
                kept = _least(costs, count)
                cells, costs = cells[kept], costs[kept]
                reach.append(float(costs[-1]))
            found[block.start] = cells, costs
            if len(found) & (len(found) - 1) == 0:  # now and then, draw the horizon nearer
                gathered = np.concatenate([costs for _, costs in list(found.values())])
                if len(gathered) > count:
                    reach.append(float(np.partition(gathered, count)[count]))

        self._grid.each_block(scan, limit)
        cells = np.concatenate([found[at][0] for at in sorted(found)])
        costs = np.concatenate([found[at][1] for at in sorted(found)])
        kept = _least(costs, count)
        if len(kept) < len(costs) or len(reach) > 1:
            horizon = min(horizon, _narrowed(min(*reach, float(costs[kept[-1]]))))
        return self._listing(cells[kept], costs[kept], horizon)

    def worthless(self) -> "GridColumns":
        return GridColumns(self._grid, self._ceilings, weigh=False)

    @cached_property
    def _small(self) -> tuple[Ints, Ints, Floats, Ints]:
        """The rows and the columns with few members, and their cells' worths and sizes."""
        grid = self._grid
        rows, columns = (
            np.flatnonzero(np.bitwise_count(half) <= _SMALL) for half in (grid.rows, grid.columns)
        )
        worths = self._worths(self._ceilings[np.ix_(rows, columns)])
        worths[0, 0] = -np.inf
        sizes = np.bitwise_count(grid.rows[rows, None] | grid.columns[columns]).reshape(-1)
        return rows, columns, worths, np.maximum(sizes, 1).astype(np.int64)

    def _halves(self, prices: Prices) -> tuple[Floats, Floats]:
        shaded = prices.shaded()
        return (
            self._grid.row_members @ shaded.agents + shaded.coalition,
            self._grid.column_members @ shaded.agents,
        )

    def _worths(self, ceilings: Floats) -> Floats:
        return ceilings if self._weigh else np.where(ceilings > -np.inf, 0.0, -np.inf)

    def _partial_costs(self, block: slice, by_column: Floats) -> Floats:
        partial = by_column - self._worths(self._ceilings[block])
        if block.start == 0:
            partial[0, 0] = np.inf
        return partial

    def _listing(self, cells: Ints, costs: Floats, horizon: float) -> Listing:
        rows, columns = np.divmod(cells, len(self._grid.columns))
        masks = self._grid.rows[rows] | self._grid.columns[columns]
        return Listing(masks, self._worths(self._ceilings[rows, columns]), _lowered(costs), horizon)


class ListedColumns(Columns):
    """A given list of coalitions."""

    def __init__(self, masks: Ints, worths: Floats) -> None:
        self._masks, self._worths = masks, worths

    def promising(self, prices: Prices, count: int, limit: Limit) -> Listing:
        return self.cheapest(prices, count, np.inf, limit)

    def cheapest(self, prices: Prices, count: int, horizon: float, limit: Limit) -> Listing:
        limit.check()
        shaded = prices.shaded()
        costs = member_sums(self._masks, shaded.agents) + shaded.coalition - self._worths
        costs[costs >= _widened(horizon)] = np.inf
        kept = _least(costs, count)
        if len(kept) < np.count_nonzero(costs < np.inf):
            horizon = min(horizon, _narrowed(float(costs[kept[-1]])))
        return Listing(self._masks[kept], self._worths[kept], _lowered(costs[kept]), horizon)

    def worthless(self) -> "ListedColumns":
        return ListedColumns(self._masks, np.zeros(len(self._masks)))


def _least(costs: Floats, count: int) -> Ints:
    """The positions of the least finite costs, in order."""
    kept = np.argpartition(costs, count)[:count] if len(costs) > count else np.arange(len(costs))
    kept = kept[costs[kept] < np.inf]
    return kept[np.argsort(costs[kept], kind="stable")]


def _lowered(costs: Floats) -> Floats:
    """From costs computed with shaded prices to true lower bounds: the rest of the error is relative."""
    return costs - slack(0) * np.abs(costs) - UNDERFLOW


def _widened(horizon: float) -> float:
    """A computed cost of this or more means a true cost beyond the horizon."""
    return horizon + slack(8) * abs(horizon) + 2 * UNDERFLOW


def _narrowed(cost: float) -> float:
    return cost - slack(8) * abs(cost) - 2 * UNDERFLOW
