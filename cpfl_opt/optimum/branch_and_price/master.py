"""The restricted LP of one branch: its columns, their levels, and its prices."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from cpfl_opt.games.pricing import Coalitions, Estimate, Pricer, Prices, fingerprints, sizes_of, stacked
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Floats, Ints
from cpfl_opt.optimum.branch_and_price.barrier import Barrier
from cpfl_opt.optimum.branch_and_price.branch import Branch
from cpfl_opt.optimum.branch_and_price.vertex import vertex

_STIFFNESS = 1500
"""A price that moves by its width meets the resistance of so many columns. Fewer make the prices wander."""
_COLUMNS_A_ROW = 6
_FEW_COLUMNS = 500


@dataclass(frozen=True)
class Columns:
    coalitions: Coalitions
    worths: Floats
    levels: Floats

    def __getitem__(self, rows: Ints) -> "Columns":
        return Columns(self.coalitions[rows], self.worths[rows], self.levels[rows])

    def used(self, least: float) -> "Columns":
        """Those above a level, the highest first."""
        return self[np.argsort(-self.levels)[: np.count_nonzero(self.levels > least)]]


class Master:
    """One row an agent, and one for each end of a count that the branch has narrowed."""

    def __init__(
        self, pricer: Pricer, branch: Branch, estimate: Estimate, columns: Columns | None = None
    ) -> None:
        self.pricer, self.branch, self.widths = pricer, branch, estimate.widths
        self.unit = float(self.widths.mean())
        self.columns = Columns(stacked([], len(self.widths)), np.zeros(0), np.zeros(0))
        if columns is not None:
            self.columns = columns[np.flatnonzero(branch.rules.admits(columns.coalitions))]
        self._ends = _count_rows(branch)
        counts = [estimate.prices.counts.get(size, 0.0) for size, _, _ in self._ends]
        signed = [price * (price * sign >= 0) for price, (_, _, sign) in zip(counts, self._ends, strict=True)]
        self._duals = np.append(estimate.prices.agents, signed)
        self._demands = np.append(np.ones(len(self.widths)), [end for _, end, _ in self._ends])
        self.excess = np.inf
        """How far the prices' total may lie above the optimum of these columns."""
        self.misfit = np.inf
        """How far the levels are from covering a row."""

    @property
    def prices(self) -> Prices:
        counts: dict[int, float] = {}
        for (size, _, _), price in zip(self._ends, self._duals[len(self.widths) :].tolist(), strict=True):
            counts[size] = counts.get(size, 0.0) + price
        return Prices(self._duals[: len(self.widths)], counts)

    def add(self, coalitions: Coalitions, below: float) -> float:
        """Add the cheapest new coalitions up to a reduced cost. Returns their least, or infinity."""
        marks, rows = np.unique(fingerprints(coalitions), return_index=True)
        coalitions = coalitions[rows[~np.isin(marks, fingerprints(self.columns.coalitions))]]
        worths = self.pricer.worths(coalitions)
        costs = self.prices.paid(coalitions) - worths
        most = len(costs) if below == np.inf else len(self.widths) + 100
        best = np.argsort(costs)[: min(most, np.count_nonzero(costs < below))]
        self.columns = Columns(
            stacked([self.columns.coalitions, coalitions[best]], len(self.widths)),
            np.append(self.columns.worths, worths[best]),
            np.append(self.columns.levels, np.zeros(len(best))),
        )
        return float(costs[best].min(initial=np.inf))

    def promising(self, limit: Limit) -> Coalitions:
        return self.pricer.promising(
            self.prices, self.branch.rules, self.columns.used(0.02).coalitions, limit
        )

    def drop_idle(self) -> None:
        most = int(_COLUMNS_A_ROW * len(self.widths)) + _FEW_COLUMNS
        if len(self.columns.levels) > most and not self.pricer.lists_everything:
            levels = np.where(self.columns.levels > 0, self.columns.levels, np.inf)
            self.columns = self.columns[np.argsort(-levels)[: most * 3 // 4]]

    def solve(self, excess: float, limit: Limit) -> None:
        """Move the prices to within about so much of the optimum of these columns."""
        matrix, demands = self._matrix(), self._demands
        signs = np.zeros(matrix.shape[0] - len(self.columns.worths))
        worths = np.append(self.columns.worths, signs) - matrix @ self._duals
        with np.errstate(all="ignore"):  # both solvers raise if a number overflows
            worths = np.maximum(worths / self.unit, -1e30)
            if self.pricer.lists_everything:
                (change, levels), self.excess = vertex(matrix, worths, demands, limit), 0.0
            else:
                mu = excess / self.unit / max(len(worths), 2 * len(demands))
                widths = np.append(self.widths / self.unit, np.full(len(self._ends), 10.0))
                barrier = Barrier(matrix, worths, demands, _STIFFNESS * mu / widths**2)
                change, levels = barrier.centre(mu, np.append(self.columns.levels, signs), limit)
                self.excess = mu * self.unit * len(levels)
        self._duals = self._duals + change * self.unit
        self.columns = Columns(
            self.columns.coalitions, self.columns.worths, levels[: len(self.columns.worths)]
        )
        self.misfit = float(np.abs(levels @ matrix - demands).max())

    def _matrix(self) -> Coalitions:
        """A row for each column, and then one for each count price that has a sign to keep."""
        coalitions = self.columns.coalitions
        if not self._ends:
            return coalitions
        sizes, _, signs = np.array(self._ends).T
        counted = sparse.csr_array((sizes_of(coalitions)[:, None] >= sizes) * 1.0)
        signed = np.hstack([np.zeros((len(signs), len(self.widths))), np.diag(signs)])[signs != 0]
        return sparse.vstack(
            [sparse.hstack([coalitions, counted], format="csr"), sparse.csr_array(signed)], format="csr"
        )


def _count_rows(branch: Branch) -> list[tuple[int, int, int]]:
    """Each row's size and demand, and the sign of its price: 0 for an equation."""
    rows = []
    for size, (low, high) in branch.counts.items():
        if low == high:
            rows.append((size, low, 0))
        else:
            rows += [(size, low, -1)] * (low > (size == 1)) + [(size, high, 1)] * (
                high < branch.rules.agents // size
            )
    return rows
