"""Parts of a good partition to search again: the coalitions around one agent."""

import numpy as np

from cpfl_opt.games.partition import Partition
from cpfl_opt.numerics.arrays import Bools
from cpfl_opt.stability.search.pool import as_rows


class Neighbourhoods:
    """Agents are near if many options hold both. The size follows what a short search can finish."""

    def __init__(self, rows: Bools) -> None:
        self._rows, self._columns = rows, np.ascontiguousarray(rows.T)
        self._sizes, self._degrees = rows.sum(axis=1), np.sqrt(rows.sum(axis=0) + 1)
        self._size = min(20.0, rows.shape[1] / 2)
        self._random = np.random.default_rng(0)

    def draw(self, partition: Partition) -> Bools:
        """The options that leave all but one neighbourhood of the partition as it is."""
        agents = self._rows.shape[1]
        shared = np.count_nonzero(self._columns & self._columns[self._random.integers(agents)], axis=1)
        coalitions = as_rows(partition.coalitions, agents)
        nearness = coalitions @ ((shared + 1) / self._degrees) / coalitions.sum(axis=1)
        coalitions = coalitions[np.argsort(-nearness * self._random.lognormal(0, 0.5, len(coalitions)))]
        fixed = coalitions[np.cumsum(coalitions.sum(axis=1)) > self._size]
        among: Bools = np.asarray(~self._columns[fixed.any(axis=0)].any(axis=0))
        for row in fixed:
            among |= self._columns[row].all(axis=0) & (self._sizes == row.sum())
        return among

    def adapt(self, effort: float) -> None:
        """Given the share of its allowance that the last search took."""
        change = -0.6 if effort > 1 else 0.3 if effort > 0.1 else 1
        self._size = min(self._size + change, self._rows.shape[1] - 1)
