"""Turning a master's prices into bounds, in full or in the time that can be spared."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from cpfl_opt.errors import Stopped
from cpfl_opt.games.pricing import Coalitions, Prices
from cpfl_opt.limits import Limit
from cpfl_opt.optimum.branch_and_price.branch import Bound, mixed
from cpfl_opt.optimum.branch_and_price.master import Master

_FIRST_SECONDS = 1.0
_KEPT_SHARES = (0.5, 0.7, 0.8, 0.85, 0.9, 0.93, 0.96, 0.98, 0.99)
"""Of the prices, in a mix with plain ones. The less is kept, the quicker the proof."""


class Proof(NamedTuple):
    bound: Bound
    found: Coalitions
    """The cheapest coalitions that the search met."""


def prove(master: Master, prices: Prices, tolerance: float, limit: Limit) -> Proof:
    floor, found = master.pricer.least(prices, master.branch.rules, tolerance, limit)
    return Proof(Bound.repaired(master.pricer, master.branch, prices, floor), found)


class Attempts:
    """Proofs that may be given up. Each may take about as long as all the work before it."""

    def __init__(self) -> None:
        self._began = self._due = time.monotonic()
        self._shares = list(_KEPT_SHARES)
        self.failed = False
        """Whether the last attempt had to do with weaker prices."""

    @property
    def due(self) -> bool:
        """Bounds on the way serve only a search that is stopped, so they get a small share of the time."""
        return time.monotonic() >= self._due

    def proofs(self, master: Master, tolerance: float, limit: Limit) -> Iterator[Proof]:
        """For the master's prices. Failing that, for mixes that keep ever more of them."""
        started, prices = time.monotonic(), master.prices
        seconds = min(_FIRST_SECONDS + started - self._began, 0.75 * limit.remaining)
        proof = _within(seconds, master, prices, tolerance, limit)
        self.failed = proof is None
        if proof is not None:
            self._shares.clear()
            yield proof
        while self._shares:
            weaker = mixed(
                [(self._shares[0], prices), (1 - self._shares[0], master.pricer.plain_prices()[0])]
            )
            if (proof := _within(seconds / 2, master, weaker, tolerance, limit)) is None:
                break
            del self._shares[0]
            yield proof
        self._due = started + 6 * (time.monotonic() - started)


def _within(seconds: float, master: Master, prices: Prices, tolerance: float, limit: Limit) -> Proof | None:
    try:
        return prove(master, prices, tolerance, limit.within(seconds))
    except Stopped:
        limit.check()
        return None
