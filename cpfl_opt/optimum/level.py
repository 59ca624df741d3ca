"""A small game's columns at one level of precision, and the evidence that prices on them give."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache

import numpy as np

from cpfl_opt.games.game import Game
from cpfl_opt.games.grid import Grid, mask_of, members_of
from cpfl_opt.games.names import Members
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Ints
from cpfl_opt.numerics.decimals import plain, shortest
from cpfl_opt.numerics.reals import Exact, common_step, enclose, float_above
from cpfl_opt.optimum.columns import Columns, GridColumns, ListedColumns, Prices
from cpfl_opt.optimum.problem import Step


@dataclass(frozen=True)
class Level:
    """Columns whose floats are (worth - base prices) / unit. Exact prices end with that of one coalition."""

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
            columns = ListedColumns(masks, np.array([float(rest.worth(m)) for m in listed]), game.size)
        worth = cache(lambda mask: game.worth(members_of(mask)))
        return cls(classes, coalitions, worth, columns, [*[Fraction(0)] * game.size, shared], game.step())

    @property
    def agents(self) -> int:
        return len(self.base) - 1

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
        tick = common_step(exact)
        ticks = [int(price / tick) for price in exact]
        kept, residuals = [], []
        for done, mask in enumerate(masks.tolist()):
            if done % 4096 == 0:
                limit.report(f"valuing near-ties exactly: {done:,} of {len(masks):,}")
            limit.check()
            paid = tick * sum((ticks[at] for at in members_of(mask)), ticks[-1])
            residual = enclose(self.worth(mask) - paid)[1] / unit
            if residual >= -1:
                kept.append(mask)
                residuals.append(float_above(residual))
        worths = [worth for worth in map(self.worth, kept) if isinstance(worth, Fraction)]
        step = common_step(worths) if len(worths) == len(kept) else Fraction(0)
        columns = ListedColumns(np.array(kept, dtype=np.int64), np.array(residuals), self.agents)
        return Level(
            self.classes, self.coalitions, self.worth, columns, exact, step, unit, (*self.earlier, exact)
        )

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
