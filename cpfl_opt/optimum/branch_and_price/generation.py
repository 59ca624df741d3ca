"""Column generation along the central path: centre the prices, add what they miss, tighten the barrier."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cpfl_opt.games.pricing import Coalitions, Prices
from cpfl_opt.limits import Limit
from cpfl_opt.optimum.branch_and_price.branch import Bound
from cpfl_opt.optimum.branch_and_price.master import Master

FITS = 0.01
"""Levels that cover every row this closely count as a solution."""

_TIGHTENING = 0.25
_PATIENCE = 0.5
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
    lenience: float = 0.1
    """The share of the distance to `enough` that a bound may waste, once that is out of reach."""


def rounds(master: Master, aim: Aim, excess: float, limit: Limit) -> Iterator[Bound | None]:
    """After each round, the bound that it proved, if any. `excess` is a guess at the first prices' error."""
    pricer, branch = master.pricer, master.branch
    master.add(_promising(master, limit), np.inf)
    if len(master.columns.worths) == 0:  # any prices may do
        prices = Prices(np.full(len(master.widths), -master.unit))
        floor, found = pricer.least(prices, branch.rules, 0.0, limit)
        yield Bound.repaired(pricer, branch, prices, floor)
        if master.add(found, np.inf) == np.inf:
            return
    idle, proof_due = 0, time.monotonic()
    while idle < _MOST_IDLE_ROUNDS:
        master.drop_idle()
        master.solve(excess, limit)
        yield None
        prices, total = master.prices, branch.total(master.prices)
        error = min(master.excess, abs(total - aim.reached)) if master.misfit < FITS else master.excess
        coalitions = max(1.0, float(master.columns.levels.sum()))
        finest = aim.precision * (float(np.abs(prices.agents).sum()) + 1e-6 * master.unit)
        hopeless = master.misfit < FITS and master.excess < aim.lenience * (total - aim.enough) < np.inf
        last = error < finest or hopeless
        missed = max(0.0, -master.add(_promising(master, limit), 0.0)) * coalitions
        room = max(aim.enough - total, 0.0)
        worthwhile = missed < room / 2 or (missed < max(error, finest) and last)
        if worthwhile or (time.monotonic() > proof_due and missed < error):
            started = time.monotonic()
            floor, found = pricer.least(
                prices, branch.rules, (room or error) / (20 * len(master.widths)), limit
            )
            proof_due = time.monotonic() + 5 * (time.monotonic() - started)
            missed = max(missed, -master.add(found, 0.0) * coalitions)
            yield Bound.repaired(pricer, branch, prices, floor)
            if last and missed < max(error, finest):
                return
        if missed <= _PATIENCE * error and not last:
            excess *= _TIGHTENING
        idle = idle + 1 if missed < finest else 0


def _promising(master: Master, limit: Limit) -> Coalitions:
    seeds = master.columns.used(0.02).coalitions
    return master.pricer.promising(master.prices, master.branch.rules, seeds, limit)
