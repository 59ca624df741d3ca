"""Payoffs, bills and budgets in the cross-silo game, exactly."""

import copy
from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterable, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import chain, product
from math import prod
from typing import Any

import numpy as np

from cpfl_opt.errors import InputError, choice, quoted
from cpfl_opt.games.game import OBJECTIVES, Game, Groups
from cpfl_opt.games.grid import Grid, member_sums
from cpfl_opt.games.names import Members, Names
from cpfl_opt.games.samples import index_names, is_list, read_samples, require_aligned
from cpfl_opt.games.silo.screen import SiloScreen
from cpfl_opt.games.silo.shapley import shapley_values
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Bools, Floats, Ints, Objects
from cpfl_opt.numerics.decimals import non_negative, plain
from cpfl_opt.numerics.reals import Exact, common_step, log, total

SATISFACTIONS = ("log", "linear")
PAYOFFS = ("individual", "common", "transferable")
SHARINGS = ("equal", "size", "accuracy", "shapley", "inverse-size")
LARGEST_PARAMETER = 1e50
SMALLEST_PARAMETER = 1e-50
_MOST_MIXES = 500


class Silo(Game):
    """Organisations with `samples` and optional `budgets`. Higher payoffs are better.

    A coalition of m members with q samples has the satisfaction theta ln(1 + lambda q), or
    theta (1 + lambda q) if that is "linear", and costs alpha m^2 + beta m. `sharing` divides the cost
    into bills, and the coalition can form only if none exceeds its member's budget.
    """

    kind = "silo"

    def __init__(
        self,
        samples: Any,
        budgets: Any = None,
        *,
        theta: Any,
        lambda_: Any,
        alpha: Any,
        beta: Any,
        satisfaction: str = "log",
        payoff: str = "individual",
        sharing: str = "equal",
        names: Iterable[Any] | None = None,
        apart: Groups = None,
        together: Groups = None,
        description: str = "",
    ) -> None:
        if not is_list(samples):
            raise InputError(f"samples must hold a number for each organisation, not {quoted(samples)}")
        super().__init__(
            Names(index_names(samples) if names is None else names, len(samples)),
            apart,
            together,
            description,
        )
        self.theta, self.lambda_ = _parameter(theta, "theta"), _parameter(lambda_, "lambda")
        self.alpha, self.beta = _parameter(alpha, "alpha"), _parameter(beta, "beta")
        self.satisfaction = choice("satisfaction", satisfaction, SATISFACTIONS)
        self.payoff = choice("payoff", payoff, PAYOFFS)
        self.sharing = choice("sharing", sharing, SHARINGS)
        self.exact_samples = read_samples(samples, self.names)
        self.budgets: Sequence[Fraction | None] = _read_budgets(budgets, self.names)
        self._counts = list(self.exact_samples)
        if self.sharing in ("accuracy", "shapley") and self.gain(Fraction(1)) == 0:
            raise InputError(
                f"sharing by {self.sharing} needs a positive satisfaction, but theta or lambda is 0"
            )

    @property
    def samples(self) -> Floats:
        return self.exact_samples.floats

    @cached_property
    def restricted(self) -> bool:
        return bool(self.apart_groups or self.together_groups) or any(b is not None for b in self.budgets)

    def gain(self, samples: Fraction) -> Exact:
        """The satisfaction of training on so many samples."""
        grown = 1 + self.lambda_ * samples
        return self.theta * grown if self.satisfaction == "linear" else log(grown) * self.theta

    def cost(self, size: int) -> Fraction:
        return (self.alpha * size + self.beta) * size

    def weight(self, size: int) -> Fraction:
        """How often a coalition's satisfaction counts in its worth."""
        if self.objective == "satisfaction":
            return Fraction(size, self.size)
        return Fraction(1 if self.payoff == "transferable" else size)

    def charge(self, size: int) -> Fraction:
        """What a coalition's cost takes from its worth."""
        if self.objective == "satisfaction":
            return Fraction(0)
        return self.cost(size) * (size if self.payoff == "common" else 1)

    def stakes(self, members: Members) -> list[Exact]:
        """The numbers to which the members' bills are proportional."""
        counts = [self._counts[at] for at in members]
        match self.sharing:
            case "equal":
                return [Fraction(1)] * len(members)
            case "size":
                return list(counts)
            case "inverse-size":
                return [1 / count for count in counts]
            case "accuracy":
                return [self.gain(count) for count in counts]
        if self.satisfaction == "linear":
            return [self.theta * (Fraction(1, len(counts)) + self.lambda_ * count) for count in counts]
        return shapley_values(counts, self.gain)

    def bills(self, members: Members) -> list[Exact]:
        stakes = self.stakes(members)
        rate = self.cost(len(members)) / total(stakes)
        return [stake * rate for stake in stakes]

    def size_caps(self) -> list[int] | None:
        return self._size_caps

    def obstacle(self, members: Members) -> str | None:
        if self._size_caps is not None:
            suspects = [at for at in members if self._size_caps[at] < len(members)]
        else:
            suspects = self._screen.maybe_over_budget(members)
        if suspects:
            bills = dict(zip(members, self.bills(members), strict=True))
            for at in suspects:
                if (budget := self.budgets[at]) is not None and bills[at] > budget:
                    return (
                        f"{quoted(self.names[at])} would pay {float(bills[at]):.12g}, "
                        f"over its budget of {plain(budget)}"
                    )
        return None

    def worth(self, members: Members) -> Exact:
        return self._pooled_gain(members) * self.weight(len(members)) - self.charge(len(members))

    def utilities(self, members: Members) -> list[Exact]:
        gain, size = self._pooled_gain(members), len(members)
        if self.payoff == "individual":
            return [gain - bill for bill in self.bills(members)]
        return [(gain - self.cost(size)) / (size if self.payoff == "transferable" else 1)] * size

    def with_objective(self, objective: str) -> "Silo":
        game = copy.copy(self)
        game.objective = choice("objective", objective, OBJECTIVES)
        return game

    def step(self) -> Fraction:
        if self.satisfaction == "log" and self.theta * self.lambda_:
            return Fraction(0)
        gains = [self.gain(Fraction(0)), *(self.theta * self.lambda_ * count for count in self._counts)]
        parts = [gain * self.weight(1) for gain in gains if isinstance(gain, Fraction)]
        return common_step([*parts, self.alpha, self.beta])

    def worth_ratios(self, masks: Ints) -> tuple[Objects, Objects] | None:
        if self.satisfaction == "log":
            return None
        counts, scale = self._whole_counts
        gains = [self.theta * self.weight(size) for size in range(self.size + 1)]
        lines = [(gain - self.charge(size), gain * self.lambda_ / scale) for size, gain in enumerate(gains)]
        bottom = common_step(chain(*lines)).denominator
        whole = np.array([[int(term * bottom) for term in line] for line in lines], dtype=object)
        intercepts, slopes = whole[np.bitwise_count(masks)].T
        pooled = member_sums(masks, np.array(counts, dtype=object))
        return intercepts + slopes * pooled, np.full(len(masks), bottom, dtype=object)

    def utility_bounds(self, coalitions: Bools) -> tuple[Floats, Floats]:
        return self._screen.utility_bounds(coalitions) or super().utility_bounds(coalitions)

    def _ceilings(self, grid: Grid, limit: Limit) -> Callable[[slice], Floats]:
        return SiloScreen(self).ceilings(grid, lambda members: self.obstacle(members) is None, limit)

    def _traits(self) -> Iterable[Hashable]:
        return zip(self._counts, self._size_caps or self._budget_levels(), strict=True)

    def _budget_levels(self) -> Sequence[Hashable]:
        """Budgets are alike if no possible bill lies between them, which few distinct samples let us see."""
        classes = [
            tuple(at for at, own in enumerate(self._counts) if own == count) for count in set(self._counts)
        ]
        if self.sharing == "shapley" or prod(len(members) + 1 for members in classes) > _MOST_MIXES:
            return self.budgets
        bills: dict[Fraction, list[Exact]] = {count: [] for count in self._counts}
        for taken in product(*([members[:size] for size in range(len(members) + 1)] for members in classes)):
            if members := tuple(sorted(chain(*taken))):
                for count, bill in {
                    self._counts[at]: b for at, b in zip(members, self.bills(members), strict=True)
                }.items():
                    bills[count].append(bill)
        for possible in bills.values():
            possible.sort()
        pairs = zip(self._counts, self.budgets, strict=True)
        return [
            len(bills[count]) if budget is None else bisect_right(bills[count], budget)
            for count, budget in pairs
        ]

    def _data(self, arrays: bool) -> dict[str, Any]:
        agents = [
            {"name": name, "samples": plain(count), **({} if budget is None else {"budget": plain(budget)})}
            for name, count, budget in zip(self.names, self._counts, self.budgets, strict=True)
        ]
        numbers = {"theta": self.theta, "lambda": self.lambda_, "alpha": self.alpha, "beta": self.beta}
        rules = {"satisfaction": self.satisfaction, "payoff": self.payoff, "sharing": self.sharing}
        return {**{key: plain(number) for key, number in numbers.items()}, **rules, "agents": agents}

    def _pooled_gain(self, members: Members) -> Exact:
        counts, scale = self._whole_counts
        return self.gain(Fraction(sum(counts[at] for at in members), scale))

    @cached_property
    def _whole_counts(self) -> tuple[list[int], int]:
        counts, scale = self.exact_samples.integers()
        return counts.tolist(), scale

    @cached_property
    def _screen(self) -> SiloScreen:
        return SiloScreen(self)

    @cached_property
    def _size_caps(self) -> list[int] | None:
        equal_bills = self.sharing == "equal" or len(set(self._counts)) == 1
        if not equal_bills and any(budget is not None for budget in self.budgets):
            return None
        return [self._size_cap(budget) for budget in self.budgets]

    def _size_cap(self, budget: Fraction | None) -> int:
        if budget is None or self.alpha * self.size + self.beta <= budget:
            return self.size
        return max(0, (budget - self.beta) // self.alpha) if self.alpha else 0


def _parameter(number: Any, place: str) -> Fraction:
    exact = non_negative(number, place, LARGEST_PARAMETER)
    if 0 < float(exact) < SMALLEST_PARAMETER:
        raise InputError(f"{place} must be 0 or at least {SMALLEST_PARAMETER:g}")
    return exact


def _read_budgets(budgets: Any, names: Names) -> tuple[Fraction | None, ...]:
    if not is_list(budgets):
        budgets = [budgets] * len(names)
    require_aligned(budgets, "budgets", names)
    return tuple(
        None if budget is None else _parameter(budget, f"the budget of {quoted(name)}")
        for name, budget in zip(names, budgets, strict=True)
    )
