"""Solving one node's relaxation by adding columns, with feasible prices after every round."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Bools, Floats, Ints, slack
from cpfl_opt.optimum.profiles.goal import Goal
from cpfl_opt.optimum.profiles.model import Model
from cpfl_opt.optimum.profiles.pricing import Pricer, rounding, spread_anchors
from cpfl_opt.optimum.profiles.region import Groups
from cpfl_opt.optimum.profiles.relaxation import Relaxation, Relaxed
from cpfl_opt.optimum.profiles.tree import Evidence, Node

_GIANT = 0.1
"""An agent is a giant if it lifts the logarithm by this much above its class's mean, whoever joins it."""
_NEW_CLASSES = 2
_EASINGS = (0, 3, 11)
"""Further allowances. A threshold just above the greatest surplus can be too hard to prove."""
_MARGIN = 8
"""Prices are raised by so many times their rounding error, which lets a checker's floats confirm them."""


def first_evidence(model: Model) -> Evidence:
    """Everyone pays the most that a member of any coalition can be worth."""
    sizes, most = np.arange(1, model.largest + 1), model.ranges[1][1:]
    shares = model.worths(sizes, most) / sizes
    price = shares + _MARGIN * rounding(model, sizes, most, np.array([shares.max()])) / sizes
    return Evidence(np.full(model.agents, price.max()), {}, most, {})


class Bounding:
    def __init__(self, model: Model, groups: Groups, goal: Goal, limit: Limit) -> None:
        self._model, self._goal, self._limit = model, goal, limit
        self.relaxation = Relaxation(model, groups, goal.scale)
        self.discounts = np.zeros(model.largest + 1)
        """By size, what a pooled coalition's worth is lowered by. What one branch learns serves all."""
        self._anchors = model.ranges[1].copy()
        self._more_anchors: dict[int, Floats] = {}
        self._rounds = 0
        self._heeds_apart = bool(groups.exclusive)

    def solve(self, node: Node) -> Relaxed:
        """Tighten the node's bound until it closes, or more columns would not change what comes next."""
        possible = node.region.possible_sizes(self._model.largest)
        self.relaxation.enter(node.region, possible, self.discounts)
        sizes, heaviest = np.flatnonzero(possible), self.relaxation.heaviest
        while True:
            self._rounds += 1
            self._more_anchors = {}
            relaxed = self.relaxation.solve(self._limit)
            if self._leave_out_giants(relaxed):
                continue
            # Only a unit's sum is pinned down, and huge prices that cancel would drown the gap in rounding.
            relaxed = replace(relaxed, prices=node.region.groups.averaged(relaxed.prices))
            pricer = Pricer.of(self._model, node.region.groups, relaxed.prices, self._limit)
            paid = np.cumsum(relaxed.count_prices)
            allowance = self._goal.allowance(relaxed.worth)
            goals = paid + allowance * np.arange(len(paid))
            ceilings = self._tangent_ceilings(replace(pricer, heaviest=heaviest), relaxed, sizes, goals)
            excess = ceilings - goals - self.discounts
            with_giants = possible & (heaviest < np.inf)
            ceilings[with_giants] = pricer.ceilings(np.flatnonzero(with_giants), self._anchors[with_giants])[
                0
            ]
            node.tighten(self._evidence(relaxed, sizes, ceilings))
            if node.bound <= self._goal.cutoff:
                return relaxed
            added = self._add_pooled(relaxed, excess, allowance)
            searched = (self.discounts > 0) | (with_giants & ((excess <= 0) | (not added)))
            # With `together`, a class can heed `apart` better than a tangent does. Then only a search helps.
            searched |= self._heeds_apart and not added
            for size in sizes[((ceilings > goals) & searched)[sizes]].tolist():
                added += self._add_coalitions(pricer, relaxed, size, goals, ceilings, allowance)
            node.tighten(self._evidence(relaxed, sizes, ceilings))
            if node.bound <= self._goal.cutoff or not added:
                return relaxed

    def _leave_out_giants(self, relaxed: Relaxed) -> bool:
        """Pooling spreads an agent over many coalitions. That is far off if no partners are small enough."""
        model, found = self._model, False
        for size in np.flatnonzero(relaxed.pooled > 1e-6).tolist():
            mean = relaxed.pooled_samples[size] / relaxed.pooled[size]
            lightest, heaviest = (ends[size] for ends in relaxed.extremes)
            room = mean - (size - 1) * lightest
            outweighs = not model.linear and model.rate * (heaviest - room) > _GIANT * (1 + model.rate * mean)
            if outweighs and self._precise(size, np.array([size * lightest])).all():
                self.relaxation.leave_out(size, room)
                found = True
        return found

    def _precise(self, size: int, anchors: Floats) -> Bools:
        """Which tangents are flat enough that their rounding, out at the giants, leaves room for the gap."""
        errors = rounding(self._model, np.full(len(anchors), size), anchors, np.zeros(1))
        return _MARGIN * errors * self._model.agents / size < self._goal.tolerance / 4

    def _tangent_ceilings(self, pricer: Pricer, relaxed: Relaxed, sizes: Ints, goals: Floats) -> Floats:
        model, pooled = self._model, self.relaxation.pooled_sizes
        self._anchors[pooled] = model.anchors(pooled, relaxed.slopes[pooled])
        ceilings = np.full(len(goals), -np.inf)
        ceilings[sizes] = pricer.ceilings(sizes, self._anchors[sizes])[0]
        over = np.setdiff1d(np.flatnonzero(ceilings > goals), [1, *pooled])
        self._lower(pricer, over, goals, ceilings, 10)
        if ceilings[1] > -np.inf:
            alone = pricer.groups.eligible(model.caps, np.array([1]))[0]
            ceilings[1] = (model.worths(1, model.samples) - relaxed.prices)[alone].max()
        return ceilings

    def _lower(self, pricer: Pricer, sizes: Ints, goals: Floats, ceilings: Floats, halvings: int) -> None:
        if len(sizes):
            lowered, anchors = pricer.lowered(sizes, goals[sizes], halvings)
            better = lowered < ceilings[sizes]
            ceilings[sizes[better]], self._anchors[sizes[better]] = lowered[better], anchors[better]

    def _add_pooled(self, relaxed: Relaxed, excess: Floats, allowance: float) -> int:
        """New points in the classes whose tangents the prices miss, and the most promising new classes."""
        model, pooled = self._model, self.relaxation.pooled_sizes
        missing = np.setdiff1d(np.flatnonzero(excess > 0), [1, *pooled])
        new = missing[np.argsort(-excess[missing] / missing)[:_NEW_CLASSES]]
        for size in new.tolist():
            self.relaxation.add_class(size)
        sizes = pooled[excess[pooled] > 0]
        points = [(sizes, self._anchors[sizes])]
        if not model.linear and model.rate:
            points += self._around_means(relaxed, sizes[relaxed.pooled[sizes] > 1e-6], allowance)
        return len(new) + self.relaxation.add_points(*map(np.concatenate, zip(*points, strict=True)))

    def _around_means(self, relaxed: Relaxed, sizes: Ints, allowance: float) -> Iterator[tuple[Ints, Floats]]:
        """Points so near each class's mean that the chord between them is within the allowance."""
        model = self._model
        means = relaxed.pooled_samples[sizes] / relaxed.pooled[sizes]
        with np.errstate(divide="ignore"):
            reach = (1 / model.rate + means) * np.sqrt(allowance * sizes / model.weights[sizes])
        for sign in (-1, 1):
            yield sizes, np.clip(means + sign * reach, model.ranges[0][sizes], model.ranges[1][sizes])

    def _add_coalitions(
        self, pricer: Pricer, relaxed: Relaxed, size: int, goals: Floats, ceilings: Floats, allowance: float
    ) -> int:
        if self.relaxation.heaviest[size] == np.inf:
            self._lower(pricer, np.array([size]), goals, ceilings, 24)
        if ceilings[size] <= goals[size]:
            return 0
        used = relaxed.coalitions[relaxed.coalitions.sum(axis=1) == size] @ self._model.samples
        extra = spread_anchors(self._model, size, used)
        extra = extra[self._precise(size, extra)]
        for easing in _EASINGS:
            threshold = float(goals[size] + easing * allowance * size)
            searched = pricer.search(size, self._anchors[size], extra, threshold, self._rounds)
            if len(searched.coalitions) or searched.ceiling < np.inf:
                break
        if searched.ceiling < ceilings[size]:
            ceilings[size], self._more_anchors[size] = searched.ceiling, searched.anchors
        return self.relaxation.add_coalitions(searched.coalitions)

    def _evidence(self, relaxed: Relaxed, sizes: Ints, ceilings: Floats) -> Evidence:
        """The prices, raised until no surplus exceeds what its size pays."""
        model, counts = self._model, relaxed.count_prices
        lowest = self._anchors.copy()
        for size, anchors in self._more_anchors.items():
            lowest[size] = anchors.min(initial=lowest[size])
        error = rounding(model, sizes, lowest[sizes], relaxed.prices)
        error += slack(2 * model.agents) * np.abs(counts).sum()
        lifts = (ceilings[sizes] - np.cumsum(counts)[sizes] + _MARGIN * error) / sizes
        lift = float(lifts.max(initial=0)) * (1 + slack(8)) + self._goal.headroom
        priced = {size: float(counts[size]) for size in np.flatnonzero(counts).tolist()}
        return Evidence(relaxed.prices + lift, priced, self._anchors[1:].copy(), self._more_anchors.copy())
