"""A small game's columns at one level of precision, and the evidence that prices on them give."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache

import numpy as np

from cpfl_opt.games.game import Game
from cpfl_opt.games.grid import Grid, mask_of, member_sums, members_of
from cpfl_opt.games.names import Members
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Bools, Ints, Objects
from cpfl_opt.numerics.decimals import plain, shortest
from cpfl_opt.numerics.reals import Exact, common_step, enclose
from cpfl_opt.optimum.columns import Columns, GridColumns, ListedColumns, Prices
from cpfl_opt.optimum.problem import Step

_BLOCK = 1 << 15
_MOST_DENOMINATORS = 1000
"""With more, a common step is slow to find and too fine to be of use."""


@dataclass(frozen=True)
class Level:
    """Columns whose floats are (worth - base prices) / unit. Exact prices end with that of one coalition."""

    game: Game
    classes: list[Members]
    coalitions: int | None
    worth: Callable[[int], Exact]
    """Of a mask, exactly."""
    columns: Columns
    base: list[Fraction]
    step: Fraction
    """Every column's worth is a multiple of this, unless it is 0."""
    unit: Fraction = Fraction(1)
    earlier: tuple[list[Fraction], ...] = ()
    """The prices of the coarser levels, each of which narrowed the list."""

    @classmethod
    def of(cls, game: Game, coalitions: int | None, limit: Limit, merge_twins: bool = True) -> "Level":
        classes: list[Members] = game.twins() if merge_twins else [(at,) for at in range(game.size)]
        rest, shared = (game.unshared(), game.shared_worth(1)) if coalitions else (game, Fraction(0))
        columns: Columns
        if (listed := game.listed()) is None:
            grid = Grid(classes)
            limit.report(f"valuing {grid.cells - 1:,} coalitions")
            columns = GridColumns(grid, rest.ceilings(grid, limit))
        else:
            masks = np.array([mask_of(members) for members in listed], dtype=np.int64)
            columns = ListedColumns(masks, np.array([float(rest.worth(m)) for m in listed]))
        worth = lru_cache(1 << 20)(lambda mask: game.worth(members_of(mask)))
        return cls(
            game, classes, coalitions, worth, columns, [*[Fraction(0)] * game.size, shared], game.step()
        )

    @property
    def agents(self) -> int:
        return self.game.size

    def worthless(self) -> "Level":
        return replace(self, columns=self.columns.worthless(), base=[Fraction(0)] * len(self.base))

    def exact(self, prices: Prices) -> list[Fraction]:
        floats = [*prices.agents.tolist(), prices.coalition]
        return [base + self.unit * shortest(price) for base, price in zip(self.base, floats, strict=True)]

    def bound(self, prices: Prices) -> Fraction:
        """What feasible prices allow a partition to be worth."""
        *agents, coalition = self.exact(prices)
        return sum(agents, (self.coalitions or 0) * coalition)

    def finer(self, prices: Prices, masks: Ints, budget: float, limit: Limit) -> "Level":
        """Those of the masks whose exact reduced cost is within a budget, with the prices taken out."""
        exact = self.exact(prices)
        unit = self.unit * Fraction(budget or 1)
        scale = common_step(exact).denominator
        *ticks, each = (int(price * scale) for price in exact)
        residuals, step = np.full(len(masks), -np.inf), _CommonStep()
        for done in range(0, len(masks), _BLOCK):
            limit.report(f"valuing near-ties exactly: {done:,} of {len(masks):,}")
            limit.check()
            block = masks[done : done + _BLOCK]
            paid = member_sums(block, np.array(ticks, dtype=object)) + each
            tops, bottoms, rational = self._ratios(block, paid, scale, limit)
            above, below = (
                (tops * scale - paid * bottoms) * unit.denominator,
                bottoms * (scale * unit.numerator),
            )
            kept = np.flatnonzero(above >= -below)
            residuals[done + kept] = above[kept] / below[kept]  # correctly rounded, as a ceiling may be
            step.include(tops[kept], bottoms[kept], bool(rational[kept].all()))
        kept = np.flatnonzero(residuals > -np.inf)
        return replace(
            self,
            columns=ListedColumns(masks[kept], residuals[kept]),
            base=exact,
            step=step.found(),
            unit=unit,
            earlier=(*self.earlier, exact),
        )

    def _ratios(self, masks: Ints, paid: Objects, scale: int, limit: Limit) -> tuple[Objects, Objects, Bools]:
        """The worths, and which are rational. The others are rounded up, barely beside what they are paid."""
        if (ratios := self.game.worth_ratios(masks)) is not None:
            return *ratios, np.ones(len(masks), dtype=np.bool_)
        rows = []
        for mask, ticks in zip(masks.tolist(), paid, strict=True):
            limit.check()
            worth, price = self.worth(mask), Fraction(ticks, scale)
            rational = isinstance(worth, Fraction)
            above = worth if isinstance(worth, Fraction) else price + enclose(worth - price)[1]
            rows.append((*above.as_integer_ratio(), rational))
        tops, bottoms, flags = np.array(rows, dtype=object).T
        return tops, bottoms, flags.astype(np.bool_)

    def proof(self, rule: str, prices: Prices) -> Callable[[], list[Step]]:
        """It holds on to no columns, which may fill the memory."""
        first, *later = map(self._stated, [*self.earlier, self.exact(prices)])
        twins = [list(members) for members in self.classes if len(members) > 1]
        step = {
            "rule": "exhaust" if later else rule,
            **first,
            "list": {"method": "scan"},
            **({"twins": twins} if twins else {}),
        }
        return lambda: [{**step, "reprice": later} if later else step]

    def _stated(self, exact: list[Fraction]) -> Step:
        *agents, coalition = map(plain, exact)
        return {"prices": agents, **({"count_prices": {"1": coalition}} if self.coalitions else {})}


class _CommonStep:
    """The largest fraction of which many ratios are whole multiples, or 0 if none is known."""

    def __init__(self) -> None:
        self._top, self._bottoms, self._known = 0, set[int](), True

    def include(self, tops: Objects, bottoms: Objects, rational: bool) -> None:
        if self._known:
            shared = np.gcd(tops, bottoms)
            self._top = math.gcd(self._top, *tops // shared)
            self._bottoms.update(bottoms // shared)
            self._known = rational and len(self._bottoms) <= _MOST_DENOMINATORS

    def found(self) -> Fraction:
        return Fraction(self._top or 1, math.lcm(*self._bottoms)) if self._known else Fraction(0)
