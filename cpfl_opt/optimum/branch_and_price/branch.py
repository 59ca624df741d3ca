"""The partitions that one node of the search speaks for, and the bound that feasible prices put on them."""

from dataclasses import dataclass, replace
from decimal import MAX_PREC, Decimal, localcontext
from fractions import Fraction
from functools import cached_property

import numpy as np

from cpfl_opt.games.names import Members
from cpfl_opt.games.pricing import Pricer, Prices, Rules
from cpfl_opt.numerics.arrays import slack
from cpfl_opt.numerics.decimals import plain, shortest
from cpfl_opt.optimum.problem import Problem, Step


@dataclass(frozen=True)
class Branch:
    rules: Rules
    counts: dict[int, tuple[int, int]]
    """For a size m, the least and the most coalitions with m members or more."""

    @classmethod
    def root(cls, problem: Problem) -> "Branch":
        game, count = problem.game, problem.coalitions
        rules = Rules(game.size, game.apart_groups, game.together_groups)
        return cls(rules, {1: (count, count)} if count else {})

    def count_range(self, size: int) -> tuple[int, int]:
        return self.counts.get(size, (int(size == 1), self.rules.agents // size))

    def total(self, prices: Prices) -> float:
        """What feasible prices allow a partition to be worth, in floats."""
        counted = (max(price * end for end in self.count_range(m)) for m, price in prices.counts.items())
        return float(prices.agents.sum()) + sum(counted)

    def on_pair(self, pair: Members) -> "Split":
        apart = replace(self.rules, apart=(*self.rules.apart, pair))
        together = replace(self.rules, together=(*self.rules.together, pair))
        return Split(
            {"rule": "branch", "pair": list(pair)}, replace(self, rules=apart), replace(self, rules=together)
        )

    def on_count(self, size: int, at_most: int) -> "Split":
        low, high = self.count_range(size)
        sides = (
            replace(self, counts={**self.counts, size: ends})
            for ends in ((low, at_most), (at_most + 1, high))
        )
        return Split({"rule": "branch", "size": size, "at_most": at_most}, *sides)


@dataclass(frozen=True)
class Split:
    step: Step
    below: Branch
    above: Branch


@dataclass(frozen=True)
class Bound:
    """Prices under which no coalition of the branch has a negative reduced cost."""

    pricer: Pricer
    branch: Branch
    prices: Prices
    list_method: str

    @classmethod
    def repaired(cls, pricer: Pricer, branch: Branch, prices: Prices, floor: float) -> "Bound":
        """Lift a negative floor of the reduced costs to 0, in the way that costs the bound least."""
        options = [mixed([(1.0, prices), (1.0, lift)]) for lift in _lifts(len(prices.agents), -floor)]
        inner, room = pricer.plain_prices()
        if room > 0:
            # Both shares are exact, and add up to 1.
            kept = np.floor(room / (room - floor) * (1 - slack(0)) * 2.0**52) / 2.0**52
            options.append(mixed([(kept, prices), (1 - kept, inner)]))
        return cls(pricer, branch, min(options, key=branch.total), pricer.list_method)

    @classmethod
    def plain(cls, pricer: Pricer, branch: Branch) -> "Bound":
        prices, room = pricer.plain_prices()
        lowered = mixed([(1.0, prices), (1 - slack(0), Prices(0 * prices.agents, {1: -room}))])
        return cls(pricer, branch, lowered, pricer.list_method)

    def on_agents_alone(self) -> "Bound":
        """Feasible prices without a price on the count, given that no other size has one."""
        lift = np.full(len(self.prices.agents), max(0.0, self.prices.counts.get(1, 0.0)))
        return replace(self, prices=mixed([(1.0, Prices(self.prices.agents)), (1.0, Prices(lift))]))

    @property
    def agent_prices(self) -> list[Fraction]:
        return [shortest(price) for price in self.prices.agents.tolist()]

    @cached_property
    def count_prices(self) -> dict[int, Fraction]:
        exact = {size: shortest(float(price)) for size, price in self.prices.counts.items()}
        exact[1] = exact.get(1, Fraction(0)) + self.pricer.shared
        return {size: price for size, price in exact.items() if price}

    @cached_property
    def total(self) -> Fraction:
        ranges = self.branch.count_range
        counted = (max(price * end for end in ranges(m)) for m, price in self.count_prices.items())
        with localcontext(prec=MAX_PREC):  # far quicker than fractions, and as exact
            paid = sum(map(Decimal, map(repr, self.prices.agents.tolist())))
        return Fraction(paid) + sum(counted)

    def step(self, rule: str) -> Step:
        counts = {str(size): plain(price) for size, price in self.count_prices.items()}
        return {
            "rule": rule,
            "prices": self.prices.agents.tolist(),
            **({"count_prices": counts} if counts else {}),
            "list": {"method": self.list_method},
        }


def _lifts(agents: int, amount: float) -> list[Prices]:
    return [Prices(np.full(agents, amount)), Prices(np.zeros(agents), {1: amount})]


def mixed(parts: list[tuple[float, Prices]]) -> Prices:
    """A weighted sum, rounded up far enough to cover reading every float as its shortest decimal."""
    sizes = sorted({size for _, prices in parts for size in prices.counts})
    terms = np.array(
        [
            share * np.append(prices.agents, [prices.counts.get(m, 0.0) for m in sizes])
            for share, prices in parts
        ]
    )
    agents, counts = np.split(
        terms.sum(axis=0) + slack(0) * np.abs(terms).sum(axis=0), [len(parts[0][1].agents)]
    )
    return Prices(agents, dict(zip(sizes, counts.tolist(), strict=True)))
