"""The cross-silo game in floats, with bounds on their error."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from cpfl_opt.errors import InputError
from cpfl_opt.games.capabilities import Pooled
from cpfl_opt.games.gain import Gain
from cpfl_opt.games.grid import Grid, members_of, membership
from cpfl_opt.games.names import Members
from cpfl_opt.games.silo.shapley import potentials
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Bools, Floats, Ints, slack

MOST_SHAPLEY_AGENTS = 22


class SiloScreen:
    """Float bounds for many coalitions at once. Whatever they leave open, the exact game settles."""

    def __init__(self, game: Pooled) -> None:
        self._game, self.gains = game, Gain.of(game)
        self._samples = game.exact_samples.floats
        self._agents = len(self._samples)
        self._budgets = np.array([np.inf if budget is None else float(budget) for budget in game.budgets])
        self._costs = np.array([float(game.cost(size)) for size in range(self._agents + 1)])
        self._error = slack(4 * self._agents + 32)
        self._by_potential = game.sharing == "shapley" and game.satisfaction == "log"
        self._knows_bills = not self._by_potential or self._agents <= MOST_SHAPLEY_AGENTS

    def maybe_over_budget(self, members: Members) -> list[int]:
        if not self._knows_bills:
            return [at for at in members if self._game.budgets[at] is not None]
        inside = np.zeros((1, self._agents), dtype=np.bool_)
        inside[0, members] = True
        bills, error = self.bills(inside)
        return list(np.flatnonzero(inside & (bills + error > self._budgets)).tolist())

    def surely_affordable(self, coalitions: Bools) -> Bools:
        if not self._knows_bills:
            return np.zeros(len(coalitions), dtype=np.bool_)
        bills, error = self.bills(coalitions)
        return np.asarray(~(coalitions & (bills + error > self._budgets)).any(axis=1))

    def worth_bounds(self, coalitions: Bools) -> tuple[Floats, Floats]:
        weights, charges = (terms[coalitions.sum(axis=1)] for terms in self._terms)
        gains = weights * self.gains(coalitions @ self._samples)
        error = self._error * (gains + charges)
        return gains - charges - error, gains - charges + error

    def utility_bounds(self, coalitions: Bools) -> tuple[Floats, Floats] | None:
        sizes = coalitions.sum(axis=1, keepdims=True)
        gains = self.gains(coalitions @ self._samples)[:, None]
        if self._game.payoff == "individual":
            if not self._knows_bills:
                return None
            bills, bill_error = self.bills(coalitions)
        else:
            bills, bill_error = self._costs[sizes] * coalitions, np.zeros(1)
            if self._game.payoff == "transferable":
                gains, bills = gains / sizes, bills / sizes
        error = self._error * (gains + bills) + bill_error
        return gains - bills - error, gains - bills + error

    def ceilings(
        self, grid: Grid, affordable: Callable[[Members], bool], limit: Limit
    ) -> Callable[[slice], Floats]:
        weights, charges = self._terms[0] * (1 + self._error), self._terms[1] * (1 - self._error)
        pooled = grid.sums(self._samples)
        caps = self._game.size_caps()
        within = self._within_budgets(grid, affordable, limit) if caps is None else _within_caps(grid, caps)

        def cells(block: slice) -> Floats:
            size = grid.sizes(block)
            return np.where(within(block), weights[size] * self.gains(pooled(block)) - charges[size], -np.inf)

        return cells

    def _within_budgets(
        self, grid: Grid, affordable: Callable[[Members], bool], limit: Limit
    ) -> Callable[[slice], Bools]:
        if not self._knows_bills:
            raise InputError(f"too many agents: budgets on Shapley bills allow {MOST_SHAPLEY_AGENTS}")
        if self._by_potential:
            self._potentials  # noqa: B018 (computed once, before the threads start)

        def within(block: slice) -> Bools:
            masks = grid.masks(block)
            inside = membership(masks.reshape(-1), self._agents)
            bills, error = self.bills(inside)
            excess = bills - self._budgets
            allowed: Bools = ~(inside & (excess > error)).any(axis=1)
            for at in np.flatnonzero(allowed & (inside & (excess > -error)).any(axis=1)):
                limit.check()
                allowed[at] = affordable(members_of(int(masks.flat[at])))
            return allowed.reshape(masks.shape)

        return within

    def bills(self, coalitions: Bools) -> tuple[Floats, Floats]:
        """The bills, and an error that also covers rounding the budgets that they are set against."""
        sizes = coalitions.sum(axis=1, keepdims=True)
        if self._by_potential:
            bits = 1 << np.arange(self._agents)
            masks = (coalitions @ bits)[:, None]
            rate = self._costs[sizes] / self.gains(coalitions @ self._samples)[:, None]
            potential = self._potentials[masks]
            error = rate * potential * slack(2 * self._agents**2 + 8 * self._agents + 64)
            return rate * (potential - self._potentials[masks & ~bits]), error
        stakes = coalitions * self._stakes(sizes)
        bills = stakes * (self._costs[sizes] / stakes.sum(axis=1, keepdims=True))
        return bills, bills * self._error

    def _stakes(self, sizes: Ints) -> Floats:
        match self._game.sharing:
            case "equal":
                return np.ones(self._agents)
            case "size":
                return self._samples
            case "inverse-size":
                return 1 / self._samples
            case "accuracy":
                return self.gains(self._samples)
        return 1 / sizes + float(self._game.lambda_) * self._samples

    @cached_property
    def _terms(self) -> Floats:
        """The weights and the charges, by size."""
        sizes = range(self._agents + 1)
        return np.array(
            [[float(term(size)) for size in sizes] for term in (self._game.weight, self._game.charge)]
        )

    @cached_property
    def _potentials(self) -> Floats:
        grid = Grid([(at,) for at in range(self._agents)])
        return potentials(self.gains(grid.sums(self._samples)(slice(None)).reshape(-1)))


def _within_caps(grid: Grid, caps: list[int]) -> Callable[[slice], Bools]:
    by_row, by_column = (
        np.where(members, caps, grid.agents).min(axis=1)
        for members in (grid.row_members, grid.column_members)
    )
    return lambda block: grid.sizes(block) <= np.minimum(by_row[block, None], by_column)
