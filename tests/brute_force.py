"""A plain reference that shares no code with the package: formulas as published, over all partitions.

It works on instances as JSON values. Logarithms have 200 digits, and agreement to 150 counts as a tie.
"""

from decimal import Context
from fractions import Fraction
from functools import cache
from itertools import combinations
from math import factorial

_TIE = Fraction(1, 10**150)


def number(given):
    return Fraction(str(given))


def compare(left, right):
    """-1, 0 or 1."""
    return 0 if abs(left - right) < _TIE else 1 if left > right else -1


def partitions(agents):
    if not agents:
        yield ()
        return
    first, *rest = agents
    for size in range(len(rest) + 1):
        for others in combinations(rest, size):
            for tail in partitions([agent for agent in rest if agent not in others]):
                yield ((first, *others), *tail)


def subsets(agents):
    return [subset for size in range(1, len(agents) + 1) for subset in combinations(agents, size)]


@cache
def _ln(argument):
    context = Context(prec=200)
    return Fraction(context.ln(argument.numerator)) - Fraction(context.ln(argument.denominator))


class Reference:
    """Coalitions are ascending tuples of positions. `outcomes` and `value` are None where one cannot form."""

    def __init__(self, instance, objective="welfare"):
        self.instance, self.objective = instance, objective
        self.kind, self.agents = instance["game"], instance["agents"]
        self.names = [agent if isinstance(agent, str) else agent["name"] for agent in self.agents]
        self.everyone = tuple(range(len(self.names)))
        self.sense = -1 if self.kind == "hedonic" else 1
        self.outcomes, self.value = cache(self._outcomes), cache(self._value)

    def partitions(self, coalitions=None):
        """Each partition that can form, with its value."""
        for partition in partitions(self.everyone):
            values = [self.value(members) for members in partition]
            if None not in values and coalitions in (None, len(partition)):
                yield partition, sum(values)

    def optimum(self, coalitions=None):
        """The best value, or None, and all partitions that have it."""
        valued = list(self.partitions(coalitions))
        best = max((value for _, value in valued), key=lambda value: self.sense * value, default=None)
        return best, [partition for partition, value in valued if compare(value, best) == 0]

    def named(self, partition):
        return [[self.names[at] for at in members] for members in partition]

    def _outcomes(self, members):
        names = {self.names[at] for at in members}
        if any(len(names & set(group)) > 1 for group in self.instance.get("apart", [])):
            return None
        if any(0 < len(names & set(group)) < len(group) for group in self.instance.get("together", [])):
            return None
        outcomes = getattr(self, f"_{self.kind}")(members)
        return None if outcomes is None else dict(zip(members, outcomes, strict=True))

    def _value(self, members):
        outcomes = self.outcomes(members)
        if outcomes is None:
            return None
        if self.kind == "hedonic":
            return sum(self._samples(at) * error for at, error in outcomes.items())
        if self.objective == "satisfaction":
            return len(members) * self._satisfaction(members) / len(self.names)
        return sum(outcomes.values())

    def _samples(self, at):
        return number(self.agents[at].get("samples", 1))

    def _hedonic(self, members):
        noise, prior = number(self.instance["sampling_variance"]), number(self.instance["prior_variance"])
        n = [self._samples(at) for at in members]
        means = [self.agents[at]["mean"] for at in members]
        x = [[number(c) for c in (mean if isinstance(mean, list) else [mean])] for mean in means]
        total, squares = sum(n), sum(own**2 for own in n)
        centre = [
            sum(own * c for own, c in zip(n, axis, strict=True)) / total for axis in zip(*x, strict=True)
        ]
        return [
            sum((a - b) ** 2 for a, b in zip(centre, point, strict=True))
            + prior * (squares - own**2 + (total - own) ** 2) / total**2
            + noise / total
            for own, point in zip(n, x, strict=True)
        ]

    def _satisfaction(self, members):
        if not members:
            return 0
        grown = 1 + number(self.instance["lambda"]) * sum(map(self._samples, members))
        linear = self.instance.get("satisfaction") == "linear"
        return number(self.instance["theta"]) * (grown if linear else _ln(grown))

    def _stake(self, at, members):
        sharing = self.instance.get("sharing", "equal")
        if sharing == "shapley":
            others, size = [other for other in members if other != at], len(members)
            return sum(
                Fraction(factorial(len(before)) * factorial(size - len(before) - 1), factorial(size))
                * (self._satisfaction((*before, at)) - self._satisfaction(before))
                for before in [(), *subsets(others)]
            )
        own = self._samples(at)
        return {"equal": 1, "size": own, "inverse-size": 1 / own, "accuracy": self._satisfaction([at])}[
            sharing
        ]

    def _silo(self, members):
        size, gain = len(members), self._satisfaction(members)
        cost = number(self.instance["alpha"]) * size**2 + number(self.instance["beta"]) * size
        stakes = [self._stake(at, members) for at in members]
        bills = [cost * stake / sum(stakes) for stake in stakes]
        for at, bill in zip(members, bills, strict=True):
            if "budget" in self.agents[at] and compare(bill, number(self.agents[at]["budget"])) > 0:
                return None
        return {
            "individual": [gain - bill for bill in bills],
            "common": [gain - cost] * size,
            "transferable": [(gain - cost) / size] * size,
        }[self.instance.get("payoff", "individual")]

    def _table(self, members):
        values = self.instance["values"]
        if values and not isinstance(values[0], dict):
            return [number(values[sum(1 << at for at in members)]) / len(members)] * len(members)
        names = [self.names[at] for at in members]
        for entry in values:
            if set(entry["coalition"]) == set(names):
                if "value" in entry:
                    return [number(entry["value"]) / len(members)] * len(members)
                return [number(entry["payoffs"][entry["coalition"].index(name)]) for name in names]
        return [Fraction(0)] if len(members) == 1 else None
