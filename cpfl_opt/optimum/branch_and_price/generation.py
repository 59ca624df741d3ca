"""Column generation along the central path: centre the prices, add what they miss, tighten the barrier."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from cpfl_opt.errors import Stopped
from cpfl_opt.games.pricing import Coalitions, Prices
from cpfl_opt.limits import Limit
from cpfl_opt.optimum.branch_and_price.branch import Bound
from cpfl_opt.optimum.branch_and_price.master import Master

FITS = 0.01
"""Levels that cover every row this closely count as a solution."""

Proof = tuple[Bound, float]
"""A bound, and the least reduced cost of the columns that its search added."""

_TIGHTENING = 0.25
_PATIENCE = 0.5
"""The barrier tightens once the missed coalitions matter less than this share of its own error."""
_LENIENCE = 0.1
"""The share of the distance to `enough` that a bound may waste, once that is out of reach."""
_INTERIM_SECONDS = 1.0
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


def rounds(master: Master, aim: Aim, excess: float, limit: Limit) -> Iterator[Bound | None]:
    """None whenever the master has new levels, and each bound as it is proven.

    `excess` is a guess at how far the first prices' total is from the best.
    """
    master.add(_promising(master, limit), np.inf)
    if len(master.columns.worths) == 0:
        yield _proven(master, Prices(np.full(len(master.widths), -master.unit)), 0.0, limit, np.inf)[0]
    idle, interim = 0, _Interim()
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
        missed = max(0.0, -master.add(_promising(master, limit), 0.0)) * coalitions
        proof = None
        if missed < room / 2 or (last and missed < max(error, finest)):
            proof = _proven(master, prices, (room or error) / (20 * len(master.widths)), limit)
        elif missed < error:
            proof = interim.attempt(partial(_proven, master, prices, error / coalitions / 10), limit)
        if proof is not None:
            yield proof[0]
            missed = max(missed, -proof[1] * coalitions)
            if last and missed < max(error, finest):
                return
        if missed <= _PATIENCE * error and not last:
            excess *= _TIGHTENING
        idle = idle + 1 if missed < finest else 0


class _Interim:
    """Bounds on the way serve only a search that is stopped, so they get a small share of the time."""

    def __init__(self) -> None:
        self._began = self._due = time.monotonic()

    def attempt(self, prove: Callable[[Limit], Proof], limit: Limit) -> Proof | None:
        if (started := time.monotonic()) < self._due:
            return None
        try:
            return prove(limit.within(_INTERIM_SECONDS + started - self._began))
        except Stopped:
            limit.check()
            return None
        finally:
            self._due = started + 6 * (time.monotonic() - started)


def _proven(master: Master, prices: Prices, tolerance: float, limit: Limit, below: float = 0.0) -> Proof:
    floor, found = master.pricer.least(prices, master.branch.rules, tolerance, limit)
    return Bound.repaired(master.pricer, master.branch, prices, floor), master.add(found, below)


def _promising(master: Master, limit: Limit) -> Coalitions:
    seeds = master.columns.used(0.02).coalitions
    return master.pricer.promising(master.prices, master.branch.rules, seeds, limit)
