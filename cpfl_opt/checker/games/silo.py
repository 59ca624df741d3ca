"""The cross-silo game."""

from collections import Counter
from fractions import Fraction
from functools import cached_property
from itertools import chain, product
from math import comb, prod
from typing import Any

import numpy as np

from cpfl_opt.checker.games.base import (
    COMMON_KEYS,
    Game,
    agent_columns,
    common_step,
    read_samples,
    union_sums,
    whole_numbers,
)
from cpfl_opt.checker.reading import ROUNDOFF, Bools, Floats, Members, array, rational, record, word
from cpfl_opt.checker.reals import Real, add_up, footprint, ln
from cpfl_opt.checker.work import Work, require

_RULES = {
    "satisfaction": ("log", "linear"),
    "payoff": ("individual", "common", "transferable"),
    "sharing": ("equal", "size", "accuracy", "shapley", "inverse-size"),
}
_MOST_REMEMBERED = 1 << 14
_PARAMETERS = ("theta", "lambda", "alpha", "beta")


class Silo(Game):
    def __init__(self, document: Any, work: Work) -> None:
        record(document, "the instance", ["game", "agents", *_PARAMETERS], [*COMMON_KEYS, *_RULES])
        agents = agent_columns(document["agents"], [], ["name", "samples", "budget"])
        self.samples = read_samples(agents["samples"])
        super().__init__(document, agents["name"], len(self.samples), work)
        self.data = [self.samples[at] for at in work.each(range(self.size))]
        self.theta, self.rate, self.alpha, self.beta = (_parameter(document[key], key) for key in _PARAMETERS)
        self.satisfaction, self.payoff, self.sharing = (
            word(document.get(key, known[0]), key, known) for key, known in _RULES.items()
        )
        budgets = array(agents["budget"], "the budgets", self.size)
        self.budgets = [None if budget is None else _parameter(budget, "a budget") for budget in budgets]
        require(
            self.sharing not in ("accuracy", "shapley") or self.gain(Fraction(1)) > 0, "bills are undefined"
        )
        self._worths: dict[tuple[str, int, int], Real] = {}
        self.equal_bills = self.sharing == "equal" or len(set(self.data)) == 1
        self._by_potential = (self.sharing, self.satisfaction) == ("shapley", "log") and not self.equal_bills

    def choose_objective(self, objective: str) -> None:
        self.objective = word(objective, "the objective", ("welfare", "satisfaction"))

    def gain(self, samples: Fraction) -> Real:
        grown = 1 + self.rate * samples
        return self.theta * (ln(grown) if self.satisfaction == "log" and self.theta else grown)

    def pooled_gain(self, members: Members) -> Real:
        tops, under = self._whole_data
        return self.gain(Fraction(sum(tops[at] for at in members), under))

    def cost(self, size: int) -> Fraction:
        return self.alpha * size**2 + self.beta * size

    def terms(self, size: int) -> tuple[Fraction, Fraction]:
        """A coalition's worth is the first times its gain, less the second."""
        if self.objective == "satisfaction":
            return Fraction(size, self.size), Fraction(0)
        gains, costs = {"individual": (size, 1), "common": (size, size), "transferable": (1, 1)}[self.payoff]
        return Fraction(gains), costs * self.cost(size)

    def worth(self, members: Members) -> Real:
        key = (self.objective, len(members), sum(self._whole_data[0][at] for at in members))
        if key not in self._worths:
            if len(self._worths) >= _MOST_REMEMBERED:
                self._worths.clear()
            weight, charge = self.terms(len(members))
            self._worths[key] = self.pooled_gain(members) * weight - charge
        return self._worths[key]

    def utilities(self, members: Members) -> list[Real]:
        gain, size = self.pooled_gain(members), len(members)
        if self.payoff == "individual" and not self.equal_bills:
            return [gain - bill for bill in self.work.each(self.bills(members))]
        cost = self.cost(size) / (size if self.payoff == "individual" else 1)
        return [(gain - cost) * Fraction(1, size if self.payoff == "transferable" else 1)] * size

    def bills(self, members: Members) -> list[Real]:
        data = [self.data[at] for at in members]
        stakes: list[Real]
        if self.equal_bills:
            stakes = [Fraction(1)] * len(data)
        elif self._by_potential:
            stakes = [self._shapley(data[at], data[:at] + data[at + 1 :]) for at in range(len(data))]
        else:
            stakes = [self._stake(own, len(data)) for own in self.work.each(data)]
        rate = self.cost(len(members)) / add_up(stakes)
        self.work.hold(footprint(rate) * len(stakes), "bytes of bills", 1 << 31)
        return [stake * rate for stake in self.work.each(stakes)]

    def allows(self, members: Members) -> bool:
        if self.caps is not None:
            return all(len(members) <= self.caps[at] for at in members)
        inside = np.isin(np.arange(self.size), members)[None]
        if not self._by_potential or self.size <= 22:
            bills, error = self.estimate_bills(inside)
            if (bills + error <= self.budget_floats)[inside].all():
                return True
        pairs = zip(self.bills(members), (self.budgets[at] for at in members), strict=True)
        return all(budget is None or bill <= budget for bill, budget in pairs)

    @cached_property
    def caps(self) -> list[int] | None:
        """The largest size that each agent can afford, where budgets mean no more than that."""
        if not self.equal_bills and any(budget is not None for budget in self.budgets):
            return None
        return [
            self.size
            if budget is None or self.alpha * self.size + self.beta <= budget
            else max(0, (budget - self.beta) // self.alpha if self.alpha else 0)
            for budget in self.work.each(self.budgets)
        ]

    def step(self) -> Fraction:
        if self.satisfaction == "log" and self.theta * self.rate:
            return Fraction(0)
        gains = [
            self.theta * (self.satisfaction == "linear"),
            *(self.theta * self.rate * d for d in self.work.each(self.data)),
        ]
        return common_step(chain([self.alpha, self.beta], (gain * self.terms(1)[0] for gain in gains)))

    @property
    def relative_error(self) -> float:
        """Covers sums of K positive terms, and a logarithm that is right to 8 units in the last place."""
        return 8 * (self.size + 16) * ROUNDOFF

    def estimate_gains(self, samples: Floats) -> Floats:
        grown = float(self.rate) * samples
        return float(self.theta) * (np.log1p(grown) if self.satisfaction == "log" else 1 + grown)

    def estimate_stakes(self, sizes: Any) -> Floats:
        """At each size, bills are in proportion to these, unless they are Shapley's of a logarithm."""
        d = self.samples.floats
        if self.equal_bills:
            return np.ones(self.size)
        by_rule = {"size": d, "inverse-size": 1 / d, "accuracy": self.estimate_gains(d)}
        return by_rule.get(self.sharing, 1 / sizes + float(self.rate) * d)

    def estimate_bills(self, inside: Bools) -> tuple[Floats, Floats]:
        """One coalition a row. The error also covers rounding a budget near the bill."""
        d, sizes = self.samples.floats, inside.sum(axis=1, keepdims=True)
        costs = float(self.alpha) * sizes**2 + float(self.beta) * sizes
        if self._by_potential:
            bits = 1 << np.arange(self.size)
            masks, rate = (inside @ bits)[:, None], costs / self.estimate_gains(inside @ d)[:, None]
            potential = self._potential[masks]
            error = rate * potential * (self.size + 4) * self.relative_error
            return rate * (potential - self._potential[masks & ~bits]), error
        stakes = inside * self.estimate_stakes(sizes)
        bills = stakes / stakes.sum(axis=1, keepdims=True) * costs
        return bills, bills * self.relative_error

    def estimate(self, rows: Bools, columns: Bools) -> tuple[Floats, Floats]:
        sizes = np.add.outer(rows.sum(axis=1), columns.sum(axis=1))
        weights, charges = np.array([self.terms(size) for size in range(self.size + 1)], dtype=np.float64).T
        gains = weights[sizes] * self.estimate_gains(union_sums(rows, columns, self.samples.floats))
        if self.caps is not None:
            caps = [np.where(side, self.caps, self.size).min(axis=1) for side in (rows, columns)]
            barred = sizes > np.minimum.outer(*caps)
        else:
            inside = (rows[:, None] | columns).reshape(-1, self.size)
            bills, error = self.estimate_bills(inside)
            barred = (inside & (bills - error > self.budget_floats)).any(axis=1).reshape(sizes.shape)
        return np.where(barred, np.nan, gains - charges[sizes]), (
            gains + charges[sizes]
        ) * self.relative_error

    def estimate_utilities(self, inside: Bools) -> tuple[Floats, Floats]:
        sizes = inside.sum(axis=1, keepdims=True)
        gains = self.estimate_gains(inside @ self.samples.floats)[:, None]
        if self.payoff == "individual":
            bills, error = self.estimate_bills(inside)
            return gains - bills, (gains + np.abs(bills)) * self.relative_error + error
        costs = (float(self.alpha) * sizes**2 + float(self.beta) * sizes) * inside
        parts = sizes if self.payoff == "transferable" else 1
        return (gains - costs) / parts, (gains + costs) / parts * self.relative_error

    def interchangeable(self, first: int, second: int) -> bool:
        limits = self.caps or self.budgets
        if self.data[first] != self.data[second]:
            return False
        if limits[first] == limits[second] or self.caps:
            return limits[first] == limits[second]
        # Different budgets are alike if they admit the same of the bills that such an agent can be given.
        budgets = self.budgets[first], self.budgets[second]
        bills = self.work.each(self._possible_bills[self.data[first]])
        return all(len({budget is None or bill <= budget for budget in budgets}) == 1 for bill in bills)

    @cached_property
    def _possible_bills(self) -> dict[Fraction, list[Real]]:
        """A bill depends only on how many members have each amount of data."""
        holders = {
            d: [at for at in range(self.size) if self.data[at] == d] for d in self.work.each(set(self.data))
        }
        self.work.hold(prod(len(agents) + 1 for agents in holders.values()), "mixes of samples", 1 << 12)
        found: dict[Fraction, list[Real]] = {d: [] for d in holders}
        for taken in self.work.each(product(*(range(len(agents) + 1) for agents in holders.values()))):
            members = tuple(
                at for agents, n in zip(holders.values(), taken, strict=True) for at in agents[:n]
            )
            bills = zip(
                (self.data[at] for at in members), self.bills(members) if members else [], strict=True
            )
            for d, bill in dict(bills).items():
                found[d].append(bill)
        return found

    def canonical(self) -> list[Any]:
        rules = [self.satisfaction, self.payoff, self.sharing]
        return [self.theta, self.rate, self.alpha, self.beta, *rules, self.data, self.budgets]

    def _stake(self, own: Fraction, size: int) -> Real:
        if self.sharing == "shapley":  # of a linear gain, to which whoever comes first brings theta
            return self.theta / size + self.theta * self.rate * own
        return self.gain(own) if self.sharing == "accuracy" else own if self.sharing == "size" else 1 / own

    def _shapley(self, own: Fraction, others: list[Fraction]) -> Real:
        before = Counter([(0, Fraction(0))])
        for other in others:
            for (size, data), ways in self.work.each(list(before.items())):
                before[size + 1, data + other] += ways
            self.work.hold(len(before), "terms of a Shapley value", 1 << 17)
        return add_up(
            (self.gain(data + own) - self.gain(data))
            * Fraction(ways, (len(others) + 1) * comb(len(others), size))
            for (size, data), ways in before.items()
        )

    @cached_property
    def _whole_data(self) -> tuple[list[int], int]:
        return whole_numbers(self.data, self.work)

    @cached_property
    def budget_floats(self) -> Floats:
        return np.array([np.inf if budget is None else float(budget) for budget in self.budgets])

    @cached_property
    def _potential(self) -> Floats:
        """|C| P(C) = gain(C) + sum of P(C without j), and i's Shapley value is P(C) - P(C without i)."""
        self.work.hold(1 << self.size, "Shapley potentials", 1 << 22)
        pooled = np.zeros(1)
        for d in self.samples.floats:
            pooled = np.concatenate([pooled, pooled + d])
        potential, masks = self.estimate_gains(pooled), np.arange(len(pooled))
        for size in range(1, self.size + 1):
            self.work.tick()
            layer = masks[np.bitwise_count(masks) == size]
            for bit in 1 << np.arange(self.size):
                holding = layer[layer & bit != 0]
                potential[holding] += potential[holding ^ bit]
            potential[layer] /= size
        return potential


def _parameter(given: Any, what: str) -> Fraction:
    number = rational(given, what, 1e50)
    require(number == 0 or number >= 0.99e-50, f"{what} must be 0 or at least 1e-50")
    return number
