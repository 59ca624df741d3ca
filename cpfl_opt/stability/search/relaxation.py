"""The LP over an arena's options, which takes in the cheapest few at a time, and cliques as cuts."""

from contextlib import suppress
from itertools import islice

import numpy as np

from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Bools, Floats, Ints
from cpfl_opt.numerics.highs import LinearProgram, SolverFailed, sparse
from cpfl_opt.optimum.columns import Prices
from cpfl_opt.stability.search.cliques import Clashes, Clique
from cpfl_opt.stability.search.tariff import Tariff

_MOST_LOSS = 2.0**20
_TAILING_OFF = 0.006
"""Cutting ends once a round closes less than this share of the gap."""
_MOST_ROUNDS = 80


class Relaxation:
    """Rows are the agents, the count and the cliques. Duals are changes to the prices of `start`."""

    def __init__(
        self, rows: Bools, worths: Floats, start: Tariff, coalitions: int | None, limit: Limit
    ) -> None:
        self._rows, self._worths, self._start = rows, worths, start
        self._coalitions, self._limit = coalitions, limit
        losses, self._agents = start.costs(rows, worths), rows.shape[1]
        self._unit = (float(np.median(losses)) or 1.0) / 2**12
        self._losses = self._costs = np.minimum(losses / self._unit, _MOST_LOSS)
        demands = np.array([1] * self._agents + [coalitions or 0], dtype=np.float64)
        self._program = LinearProgram(demands, demands)
        self._program.add_columns(np.full(len(demands), -_MOST_LOSS), sparse(np.eye(len(demands))))
        self._taken = np.zeros(0, dtype=np.int64)
        self._cliques: list[tuple[Clique, Ints]] = []
        self._duals, self._levels, self._loss = np.zeros(len(demands)), np.zeros(0), 0.0
        self._take(np.argsort(losses))
        with suppress(SolverFailed):
            self._solve()

    def cut(self, clashes: Clashes, gap: float) -> None:
        """Add cliques while that pays, given how far the best partition lies below the start's ceiling."""
        with suppress(SolverFailed):
            for _ in range(_MOST_ROUNDS):
                before, used = self._loss, np.flatnonzero(self._levels > 1e-6)
                if len(used) == 0 or before * self._unit >= gap:
                    return
                found = clashes.violated(self._taken[used], self._levels[used], np.maximum(self._costs, 0))
                if not self._replace_idle(list(islice(found, 2 * self._agents))):
                    return
                self._solve()
                self._limit.report(f"cutting: {len(self._cliques):,} cliques")
                if self._loss - before < _TAILING_OFF * min(gap / self._unit - self._loss, self._loss):
                    return

    def tariff(self) -> Tariff:
        base, changes = self._start.floats, self._duals * self._unit
        each = base.coalition + float(changes[self._agents]) * bool(self._coalitions)
        tolls = zip(self._cliques, changes[self._agents + 1 :].tolist(), strict=True)
        return Tariff.fitted(
            self._rows,
            self._worths,
            Prices(base.agents + changes[: self._agents], each),
            self._coalitions,
            [(clique, toll) for (clique, _), toll in tolls if toll > 0],
        )

    def _solve(self) -> None:
        while (solution := self._program.solve(self._limit)) is not None:
            self._duals, self._loss = solution.duals, -solution.objective
            self._levels = solution.levels[self._agents + 1 :]
            costs = np.einsum("ij,j->i", self._rows, self._duals[: self._agents]) + self._losses
            costs += self._duals[self._agents] * bool(self._coalitions)
            for at in np.flatnonzero(self._duals[self._agents + 1 :]).tolist():
                costs[self._cliques[at][1]] += self._duals[self._agents + 1 + at]
            self._costs = costs
            new = np.setdiff1d(np.flatnonzero(costs < -1e-6), self._taken, assume_unique=True)
            if len(new) == 0:
                return
            self._take(new[np.argsort(costs[new])])

    def _take(self, options: Ints) -> None:
        new = options[: 4 * self._agents]
        counted = np.full(len(new), bool(self._coalitions))
        entries = [self._rows[new], counted, *(clique.options[new] for clique, _ in self._cliques)]
        self._program.add_columns(-self._losses[new], sparse(np.column_stack(entries)))
        self._taken = np.append(self._taken, new)

    def _replace_idle(self, cliques: list[Clique]) -> bool:
        """Put new cliques in the place of those without a price. False if there are none."""
        if not cliques:
            return False
        first = self._agents + 1
        idle = first + np.flatnonzero(self._duals[first:] == 0)
        self._program.delete_rows(idle)
        self._cliques = [
            entry for entry, dual in zip(self._cliques, self._duals[first:], strict=True) if dual
        ]
        self._cliques += [(clique, np.flatnonzero(clique.options)) for clique in cliques]
        self._duals = np.append(np.delete(self._duals, idle), np.zeros(len(cliques)))
        starts, columns, entries = sparse(np.array([clique.options[self._taken] for clique in cliques]))
        lower, upper = np.full(len(cliques), -np.inf), np.ones(len(cliques))
        self._program.add_rows(lower, upper, (starts, first + columns, entries))
        return True
