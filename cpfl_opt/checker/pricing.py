"""The Bound rule's arithmetic: multipliers on the rows, and the reduced costs that they give.

A partition of the region has `direction * worth <= total - (sum of its coalitions' reduced costs)`.
"""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import accumulate
from typing import Any

from cpfl_opt.checker.games.base import Game, whole_numbers
from cpfl_opt.checker.reading import UNDERFLOW, Members, array, integer, rational
from cpfl_opt.checker.reals import Logs, Real, bounds, common_denominator
from cpfl_opt.checker.region import Region
from cpfl_opt.checker.work import require


@dataclass(frozen=True)
class Pricing:
    game: Game
    region: Region
    direction: int
    """1 seeks the best partition, -1 the worst, and 0 any at all."""
    prices: list[Fraction]
    count_prices: dict[int, Fraction]
    """For a size m, what every coalition with m members or more pays."""
    twins: list[Members]
    """Classes of interchangeable agents. Only coalitions with the first so many of each need be listed."""

    @classmethod
    def read(cls, step: Any, game: Game, region: Region, direction: int, twins: list[Members]) -> "Pricing":
        given = array(step["prices"], "the prices", game.size) if "prices" in step else [0] * game.size
        prices = [rational(price, "a price", 1e306) for price in given]
        require(all(prices[at] == prices[c[0]] for c in twins for at in c), "twins have different prices")
        counts = step.get("count_prices", {})
        require(isinstance(counts, dict), "count_prices must be an object")
        sizes = [
            int(key) if isinstance(key, str) and key.isdecimal() and len(key) < 10 else None for key in counts
        ]
        count_prices = {
            integer(size, "a size in count_prices", 1, game.size): rational(price, "a price", 1e306)
            for size, price in zip(sizes, counts.values(), strict=True)
        }
        common_denominator((price.denominator for price in count_prices.values()), game.size)  # reserves time
        return cls(game, region, direction, prices, count_prices, twins)

    @cached_property
    def total(self) -> Fraction:
        """Each count is taken at the end of its range that is worse for the bound."""
        counted = (
            max(price * end for end in self.region.count_range(m)) for m, price in self.count_prices.items()
        )
        tops, under = self._whole_prices
        return sum(self.game.work.each(counted), Fraction(sum(tops), under))

    @cached_property
    def size_prices(self) -> list[Fraction]:
        """What a coalition of each size from 0 to K pays beyond its members' prices."""
        sizes = self.game.work.each(range(self.game.size + 1))
        return list(accumulate(self.count_prices.get(size, Fraction(0)) for size in sizes))

    def reduced_cost(self, members: Members, worth: Real) -> Real:
        tops, under = self._whole_prices
        paid = Fraction(sum(tops[at] for at in members), under) + self.size_prices[len(members)]
        return paid - worth if self.direction > 0 else paid + worth if self.direction else paid

    def least_reduced_cost(self, members: Members, worth: Real) -> Fraction:
        """A rational at or below it, of its sign and with about 25 of its digits."""
        if isinstance(worth, Logs):
            # Many coalitions share one worth, whose ends serve unless the prices all but cancel it.
            low, high = worth.ends
            cost = self.reduced_cost(members, high if self.direction > 0 else low)
            if isinstance(cost, Fraction) and float(cost) > (float(high - low) + UNDERFLOW) * 1e25:
                return cost
        return bounds(self.reduced_cost(members, worth))[0]

    def raised_to(self, total: Fraction) -> "Pricing":
        """Spread spare room over the agents. Any prices are valid, and higher ones are easier to screen."""
        spare = (total - self.total) / self.game.size
        if spare <= 0:
            return self
        # Rounded down to 40 bits, which keeps the prices short.
        tick = Fraction(2) ** (spare.numerator.bit_length() - spare.denominator.bit_length() - 40)
        spare = spare // tick * tick
        return replace(self, prices=[price + spare for price in self.prices])

    @cached_property
    def _whole_prices(self) -> tuple[list[int], int]:
        return whole_numbers(self.prices, self.game.work)
