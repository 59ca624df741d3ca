"""Choosing what to branch on: a count of coalitions while one is fractional, and then a pair of agents."""

import numpy as np
from scipy import sparse

from cpfl_opt.games.pricing import sizes_of
from cpfl_opt.optimum.branch_and_price.branch import Split
from cpfl_opt.optimum.branch_and_price.master import Master

_FRACTIONAL_COUNT = 0.03
_FRACTIONAL_PAIR = 0.01


def choose(master: Master, on_counts: bool) -> tuple[Split, bool] | None:
    """A split, and whether the LP leans to its upper side. None if the LP's solution is whole."""
    return (_on_count(master) if on_counts else None) or _on_pair(master)


def _on_count(master: Master) -> tuple[Split, bool] | None:
    counts = np.bincount(sizes_of(master.columns.coalitions), master.columns.levels)[::-1].cumsum()[::-1]
    for size in range(len(counts) - 1, 0, -1) if master.pricer.sizes_matter else [1]:
        (low, high), (whole, part) = master.branch.count_range(size), divmod(float(counts[size]), 1)
        if low <= whole < high and min(part, 1 - part) > _FRACTIONAL_COUNT:
            return master.branch.on_count(size, int(whole)), part > 0.5
    return None


def _on_pair(master: Master) -> tuple[Split, bool] | None:
    """Prefer agents whose prices are large, as moving them changes the bound most."""
    used = master.columns.used(1e-4)
    shared = (used.coalitions.T @ sparse.diags_array(used.levels) @ used.coalitions).tocsr()
    covered, pairs = shared.diagonal(), sparse.triu(shared, 1).tocoo()
    # Against the agents' own cover, so that a pair which is together already never looks fractional.
    doubts = np.minimum(pairs.data, np.maximum(covered[pairs.row], covered[pairs.col]) - pairs.data)
    if doubts.max(initial=0) < _FRACTIONAL_PAIR:
        return None
    weights = np.sqrt(np.abs(master.prices.agents) + master.unit)
    best = np.argmax(doubts * (doubts >= _FRACTIONAL_PAIR) * weights[pairs.row] * weights[pairs.col])
    return master.branch.on_pair((int(pairs.row[best]), int(pairs.col[best]))), bool(pairs.data[best] > 0.4)
