"""Closing the gap that feasible prices leave.

A partition is worth the prices' sum less its coalitions' reduced costs, none of which is negative. So only
coalitions whose reduced cost is within the gap can improve on the best partition.
"""

from collections.abc import Iterator
from fractions import Fraction
from itertools import islice

import numpy as np

from cpfl_opt.errors import Stopped
from cpfl_opt.games.partition import Partition
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.reals import total
from cpfl_opt.optimum.columns import Listing, Prices
from cpfl_opt.optimum.cover import Covers, TooManyNearTies
from cpfl_opt.optimum.level import Level
from cpfl_opt.optimum.problem import MOST_TIES, Finding

_LIST_SIZES = [1 << power for power in range(9, 24, 2)]
_NOISE = 1e-10
"""A gap below this share of the prices may be mere rounding. It steers the effort, never the answer."""
_FEW_NEAR_TIES = 3000
_MOST_LEVELS = 80
_MOST_LEVELS_WITH_LOGARITHMS = 3
"""Without a step between worths, no precision can tell a tie from a near-tie."""


class Closing:
    def __init__(self, finding: Finding, level: Level, prices: Prices, limit: Limit) -> None:
        self._finding, self._level, self._prices, self._limit = finding, level, prices, limit
        self._ceiling = level.bound(prices)
        self._proof = level.proof("exhaust", prices)
        self._scanned: Listing | None = None
        self._noise = _NOISE * (float(np.abs(prices.agents).sum()) + abs(prices.coalition) + 1e-180)

    def run(self) -> Level | None:
        """Finish the finding, or return a finer level where rounding hides the gap."""
        try:
            self._improve()
        except TooManyNearTies:
            if self._finding.finished:
                return None
            budget = self._budget(ties=True)
            listing = self._list(_LIST_SIZES[-1], budget)
            if listing.horizon < budget:
                raise self._too_many() from None
            return self._level.finer(self._prices, listing.masks, budget, self._limit)
        if self._finding.problem.ties and self._finding.worth is not None:
            self._list_ties()
        return None

    def _improve(self) -> None:
        """Search ever longer lists until one holds all that can matter."""
        finding = self._finding
        for size in _LIST_SIZES:
            if self._budget() < 0:
                break
            listing = self._list(size, self._budget())
            # Coalitions that tie with the horizon make covers too; they are merely not all listed.
            covers = self._covers(listing, min(self._budget(), max(listing.horizon, self._noise)))
            if (cheapest := covers.cheapest()) is not None:
                cover, least = cheapest
                self._offer(covers, cover)
                self._tighten(least if least <= listing.horizon else listing.horizon)
            elif listing.horizon < self._budget():
                self._tighten(listing.horizon)
            if self._budget() <= listing.horizon:
                self._settle_near_ties(listing, covers)
                break
            if finding.finished:
                return
            if self._may_refine():
                raise TooManyNearTies
        else:
            raise self._too_many()
        finding.close(self._proof)

    def _tighten(self, least_cost: Fraction | float) -> None:
        if least_cost > 0:
            self._finding.tighten(self._ceiling - self._level.unit * Fraction(least_cost), self._proof)

    def _settle_near_ties(self, listing: Listing, covers: Covers) -> None:
        most_moves = _FEW_NEAR_TIES if self._may_refine() or self._finding.finished else np.inf
        while self._finding.worth is not None and self._budget() >= 0:
            self._limit.report(self._finding.describe("comparing near-ties exactly"))
            covers = covers if covers.serves(self._budget()) else self._covers(listing, self._budget())
            better = next(
                covers.reaching(self._budget(), self._finding.worth, True, self._level.worth, most_moves),
                None,
            )
            if better is None:
                return
            self._offer(covers, better)

    def _list_ties(self) -> None:
        finding, budget = self._finding, self._budget(ties=True)
        assert finding.worth is not None
        for size in _LIST_SIZES:
            listing = self._list(size, budget)
            covers = self._covers(listing, budget)
            tied = covers.reaching(budget, finding.worth, False, self._level.worth)
            partitions = (
                partition for cover in tied for partition in self._partitions(covers, cover, MOST_TIES + 1)
            )
            finding.ties = []
            for partition in islice(partitions, MOST_TIES + 1):
                self._limit.check()
                finding.ties.append(partition)
            if len(finding.ties) > MOST_TIES:
                return
            if budget <= listing.horizon:
                finding.all_ties = True
                return
        raise self._too_many()

    def _budget(self, ties: bool = False) -> float:
        """What a cover's reduced costs may add up to, if it is to beat or tie with the best partition."""
        return self._finding.budget(
            self._ceiling, Fraction(0) if ties else self._level.step, self._level.unit
        )

    def _may_refine(self) -> bool:
        most = _MOST_LEVELS if self._level.step else _MOST_LEVELS_WITH_LOGARITHMS
        return len(self._level.earlier) < most and self._budget() < self._noise

    def _list(self, size: int, budget: float) -> Listing:
        """One scan serves several sizes, since it costs more than sorting its list."""
        if self._scanned is None or (self._scanned.horizon < budget and len(self._scanned.masks) < size):
            ahead = max(size, min(16 * size, 1 << 15))
            self._scanned = self._level.columns.cheapest(self._prices, ahead, budget, self._limit)
        listing = self._scanned.first(size)
        self._limit.report(self._finding.describe(f"covering with {len(listing.masks):,} coalitions"))
        return listing

    def _covers(self, listing: Listing, budget: float) -> Covers:
        # Costs that are only rounding count as 0, or the search would rank the covers by them.
        costs = np.where(listing.costs < self._noise / 1000, 0, listing.costs)
        return Covers(listing.masks, costs, budget, self._level.classes, self._level.coalitions, self._limit)

    def _partitions(self, covers: Covers, cover: list[int], most: int) -> Iterator[Partition]:
        names = self._finding.problem.game.names
        return (Partition.from_members(names, coalitions) for coalitions in covers.partitions(cover, most))

    def _offer(self, covers: Covers, cover: list[int]) -> None:
        self._finding.offer(next(self._partitions(covers, cover, 1)), total(map(self._level.worth, cover)))

    def _too_many(self) -> Stopped:
        return Stopped(f"more than {_LIST_SIZES[-1]:,} coalitions lie within the gap")
