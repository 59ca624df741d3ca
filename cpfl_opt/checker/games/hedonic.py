"""The hedonic game."""

import copy
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from cpfl_opt.checker.games.base import (
    COMMON_KEYS,
    Game,
    agent_columns,
    read_samples,
    union_sums,
    whole_numbers,
)
from cpfl_opt.checker.reading import ROUNDOFF, Bools, Floats, Members, Vector, array, rational, record
from cpfl_opt.checker.reals import Real
from cpfl_opt.checker.work import Work, require


class Hedonic(Game):
    sense = -1

    def __init__(self, document: Any, work: Work) -> None:
        record(
            document,
            "the instance",
            ["game", "agents", "sampling_variance"],
            [*COMMON_KEYS, "prior_variance"],
        )
        agents = agent_columns(document["agents"], ["mean"], ["name", "samples"])
        self.samples = read_samples(agents["samples"])
        super().__init__(document, agents["name"], len(self.samples), work)
        self.noise = rational(document["sampling_variance"], "sampling_variance", 1e200)
        self.prior = rational(document.get("prior_variance", 0), "prior_variance", 1e200)
        require(self.noise >= 0 and self.prior >= 0, "a variance is negative")
        means = agents["mean"]
        if not isinstance(means, np.ndarray):
            means = [mean if isinstance(mean, list) else [mean] for mean in array(means, "the means")]
            require(len({len(mean) for mean in means}) == 1, "the means are ragged")
        require(len(means) == self.size and len(means[0]) > 0, "each agent needs a mean")
        self.dimension = len(means[0])
        flat = means.reshape(-1) if isinstance(means, np.ndarray) else [x for mean in means for x in mean]
        self.means = Vector(flat, "the means", 1e100)
        """Agent by agent."""

    @cached_property
    def whole(self) -> tuple[Any, int, Any, int]:
        """Samples and means as arrays of Python integers, each with its denominator."""
        found: list[Any] = []
        for vector in (self.samples, self.means):
            tops, under = whole_numbers(vector.exactly(), self.work)
            found += [np.array(tops, dtype=object), under]
        return found[0], found[1], found[2].reshape(self.size, -1), found[3]

    def utilities(self, members: Members) -> list[Real]:
        samples, sample_unit, means, mean_unit = self.whole
        n, x = samples[list(members)], means[list(members)]
        count, squares = n.sum(), n @ n
        offsets = ((n @ x - count * x) ** 2).sum(axis=1)
        noise = self.noise * sample_unit / count
        return [
            -Fraction(offset, (count * mean_unit) ** 2)
            - self.prior * Fraction(squares - own**2 + (count - own) ** 2, count**2)
            - noise
            for own, offset in self.work.each(zip(n, offsets, strict=True))
        ]

    def worth(self, members: Members) -> Fraction:
        samples, sample_unit, means, mean_unit = self.whole
        n, x = samples[list(members)], means[list(members)]
        count, moment = n.sum(), n @ x
        scatter = Fraction(count * (n @ (x * x)).sum() - moment @ moment, count * sample_unit * mean_unit**2)
        return -(self.noise + scatter + self.prior * Fraction(count * count - n @ n, count * sample_unit))

    def plainly_pays(self, prices: list[Fraction], fee: Fraction) -> bool:
        """True only if in every coalition, the members' prices and the fee add up to the worth at least.

        The value is at least S + sum(V n) - V Q / N. That mean of the V n is at most the largest, and so at
        most any cap plus their excesses over it. With the cap S + fee, each agent adds min(V n, cap) or more.
        """
        cap = self.noise + fee
        owns = (self.prior * self.samples[at] for at in self.work.each(range(self.size)))
        return cap >= 0 and all(price + min(own, cap) >= 0 for price, own in zip(prices, owns, strict=True))

    def shared_worth(self, coalitions: int) -> Fraction:
        return -self.noise * coalitions

    def unshared(self) -> "Hedonic":
        game = copy.copy(self)
        game.noise = Fraction(0)
        return game

    @cached_property
    def distances(self) -> Floats:
        """Squared, between all pairs of means, each correctly rounded."""
        _, _, means, unit = self.whole
        self.work.hold(self.size**2, "distances", 1 << 25)
        rows = (((means - mean) ** 2).sum(axis=1) / unit**2 for mean in self.work.each(means))
        return np.array([row.astype(np.float64) for row in rows])

    def estimate(self, rows: Bools, columns: Bools) -> tuple[Floats, Floats]:
        # The value is S + (sum over pairs of n_i n_j (D_ij + 2V)) / N. With no negative term, and fewer
        # than 4K + 16 roundings on the way from any datum, the relative error is below twice that many.
        n = self.samples.floats
        pairs = np.outer(n, n) * (self.distances + 2 * float(self.prior)) * (1 - np.eye(self.size))
        within = [((side @ pairs) * side).sum(axis=1) / 2 for side in (rows, columns)]
        total = np.add.outer(*within) + rows @ pairs @ columns.T
        value = float(self.noise) + total / union_sums(rows, columns, n)
        return -value, value * (2 * (4 * self.size + 16) * ROUNDOFF)

    def estimate_utilities(self, inside: Bools) -> tuple[Floats, Floats]:
        # |x_C - x_k|^2 is k's mean squared distance to the members, less half the members' mean of that.
        count = (inside @ self.samples.floats)[:, None]
        shares = inside * self.samples.floats / count
        reach = shares @ self.distances
        plus = (
            reach
            + float(self.prior) * (1 + (shares**2).sum(axis=1, keepdims=True))
            + float(self.noise) / count
        )
        minus = (shares * reach).sum(axis=1, keepdims=True) / 2 + 2 * float(self.prior) * shares
        return minus - plus, (plus + minus) * (8 * (self.size + 8) * ROUNDOFF)

    def interchangeable(self, first: int, second: int) -> bool:
        samples, _, means, _ = self.whole
        return bool(samples[first] == samples[second] and (means[first] == means[second]).all())

    def canonical(self) -> list[Any]:
        return [self.noise, self.prior, *self.samples.canonical(), *self.means.canonical()]
