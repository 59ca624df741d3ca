"""Column generation along the central path: centre the prices, add what they miss, tighten the barrier."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from cpfl_opt.games.pricing import Prices
from cpfl_opt.limits import Limit
from cpfl_opt.optimum.branch_and_price.branch import Bound
from cpfl_opt.optimum.branch_and_price.master import Master
from cpfl_opt.optimum.branch_and_price.proofs import Attempts, Proof, prove

FITS = 0.01
"""Levels that cover every row this closely count as a solution."""

_TIGHTENING = 0.25
_PATIENCE = 0.5
"""The barrier tightens once the missed coalitions matter less than this share of its own error."""
_LENIENCE = 0.1
"""The share of the distance to `enough` that a bound may waste, once that is out of reach."""
_MOST_IDLE_ROUNDS = 40


@dataclass
class Aim:
    """When to stop, in the pricer's floats. The caller may raise it between rounds."""

    enough: float = -np.inf
    """A bound that would close the branch."""
    reached: float = -np.inf
    """The best partition's worth."""
    precision: float = 1e-9
    """As a share of the prices."""


def rounds(
    master: Master, aim: Aim, excess: float, attempts: Attempts, limit: Limit
) -> Iterator[Bound | None]:
    """None whenever the master has new levels, and each bound as it is proven.

    `excess` is a guess at how far the first prices' total is from the best.
    """
    master.add(master.promising(limit), np.inf)
    if len(master.columns.worths) == 0:
        bound, found = prove(master, Prices(np.full(len(master.widths), -master.unit)), 0.0, limit)
        master.add(found, np.inf)
        yield bound
    idle = 0
    while idle < _MOST_IDLE_ROUNDS and len(master.columns.worths):
        master.drop_idle()
        master.solve(excess, limit)
        yield None
        prices, total, fits = master.prices, master.branch.total(master.prices), master.misfit < FITS
        error = min(master.excess, abs(total - aim.reached)) if fits else master.excess
        finest = aim.precision * (float(np.abs(prices.agents).sum()) + 1e-6 * master.unit)
        last = error < finest or (fits and master.excess < _LENIENCE * (total - aim.enough) < np.inf)
        # What the coalitions that the prices miss may add to the bound.
        coalitions, room = max(1.0, float(master.columns.levels.sum())), max(aim.enough - total, 0.0)
        missed = max(0.0, -master.add(master.promising(limit), 0.0)) * coalitions
        proofs: Iterable[Proof] = ()
        if missed < room / 2 or (last and missed < max(error, finest)):
            proofs = [prove(master, prices, (room or error) / (20 * len(master.widths)), limit)]
        elif missed < error and attempts.due:
            proofs = attempts.proofs(master, error / coalitions / 10, limit)
        for bound, found in proofs:
            missed = max(missed, -master.add(found, 0.0) * coalitions)
            yield bound
            if last and missed < max(error, finest):
                return
        if missed <= _PATIENCE * error and not last:
            excess *= _TIGHTENING
        idle = idle + 1 if missed < finest else 0
