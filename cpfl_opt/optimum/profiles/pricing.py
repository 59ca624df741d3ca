"""How far prices are from feasible, size by size, and the coalitions that show it."""

from dataclasses import dataclass

import numpy as np

from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import UNDERFLOW, Bools, Floats, Ints, slack
from cpfl_opt.optimum.profiles import subsets
from cpfl_opt.optimum.profiles.model import Model
from cpfl_opt.optimum.profiles.modes import mode_anchors
from cpfl_opt.optimum.profiles.region import Groups

_OFFSETS = np.concatenate([[0], *(sign * 3.0 ** -np.arange(7) / 2 for sign in (-1, 1))])
"""Where further tangents touch, as shares of the way from the best one to either end."""
_EFFORTS = ((8, 4000), (1, 100_000), (1, 2_000_000))
"""Dives and their steps. The next is tried only if nothing was found or proven."""
_MOST_SPANNING, _MOST_USED = 12, 40
_ALIKE = 0.01
"""Coalitions whose logarithms are this near share a tangent."""
_FOUND = 128
_BLOCK = 1 << 18


@dataclass(frozen=True)
class Searched:
    coalitions: Bools
    """One a row."""
    ceiling: float
    """On every surplus of the size, or infinity if the search was cut short."""
    anchors: Floats
    """Of the tangents that it took beyond those around the given anchor."""


@dataclass(frozen=True)
class Pricer:
    """A coalition's surplus is its worth less its members' prices."""

    model: Model
    groups: Groups
    samples: Floats
    prices: Floats
    limit: Limit
    heaviest: Floats | None = None
    """By size, the most samples of an agent that `ceilings` counts."""

    @classmethod
    def of(cls, model: Model, groups: Groups, prices: Floats, limit: Limit) -> "Pricer":
        return cls(model, groups, groups.averaged(model.samples), groups.averaged(prices), limit)

    def ceilings(self, sizes: Ints, anchors: Floats) -> tuple[Floats, Floats]:
        """Each size's greatest surplus under one tangent, and the samples of the agents that reach it."""
        ceilings, slopes = self.model.tangents(sizes, anchors)
        pooled = np.zeros(len(sizes))
        height = max(1, _BLOCK // self.model.agents)
        for start in range(0, len(sizes), height):
            if start:
                self.limit.check()
            block = slice(start, start + height)
            eligible = self.groups.eligible(self.model.caps, sizes[block])
            if self.heaviest is not None:
                eligible &= self.samples <= self.heaviest[sizes[block], None]
            losses = np.where(eligible, self.prices - slopes[block, None] * self.samples, np.inf)
            for group in self.groups.exclusive:
                own = losses[:, group]
                losses[:, group] = np.where(own.argmin(axis=1)[:, None] == np.arange(len(group)), own, np.inf)
            order = np.argsort(losses, axis=1)[:, : sizes[block].max()]
            taken = np.arange(order.shape[1]) < sizes[block, None]
            ceilings[block] -= np.take_along_axis(losses, order, axis=1).sum(axis=1, where=taken)
            pooled[block] = self.samples[order].sum(axis=1, where=taken)
        return ceilings, pooled

    def lowered(self, sizes: Ints, goals: Floats, halvings: int) -> tuple[Floats, Floats]:
        """Ceilings and their anchors, by bisection towards the best tangent until a goal is met."""
        low, high = (ends[sizes] for ends in self.model.ranges)
        best, anchors = np.full(len(sizes), np.inf), low.copy()
        live = np.arange(len(sizes))
        for _ in range(1 if self.model.linear else halvings):
            middle = np.sqrt(low[live] * high[live])
            ceilings, pooled = self.ceilings(sizes[live], middle)
            better = ceilings < best[live]
            best[live[better]], anchors[live[better]] = ceilings[better], middle[better]
            # The best anchor lies between any anchor and the samples that its tangent picks.
            low[live] = np.maximum(low[live], np.minimum(middle, pooled))
            high[live] = np.minimum(high[live], np.maximum(middle, pooled))
            live = live[(best[live] > goals[live]) & (low[live] < high[live])]
            if len(live) == 0:
                break
        return best, anchors

    def search(self, size: int, anchor: float, extra: Floats, threshold: float, seed: int) -> Searched:
        """Look for coalitions with a surplus over the threshold. It adds tangents at `extra`."""
        model = self.model
        ends = np.where(_OFFSETS < 0, model.ranges[0][size], model.ranges[1][size])
        around = anchor + np.abs(_OFFSETS) * (ends - anchor)
        agents = np.flatnonzero(self.groups.eligible(model.caps, np.array([size]))[0])
        agents = self._hopeful(agents, size, np.append(around, extra), threshold)
        for effort, (dives, steps) in enumerate(_EFFORTS):
            self.limit.check()
            if effort == 1:
                own = self.samples[agents], self.prices[agents]
                extra = np.append(extra, mode_anchors(model, size, *own, np.append(around, extra), threshold))
            found, ceiling = self._dive(
                agents, size, np.append(around, extra), threshold, (dives, steps, seed)
            )
            if len(found) or ceiling < np.inf:
                break
        return Searched(found, ceiling, extra)

    def _hopeful(self, agents: Ints, size: int, anchors: Floats, threshold: float) -> Ints:
        """Those whom no tangent rules out even with the best others: the named first, then by samples."""
        intercepts, profits = self._profits(agents, size, anchors)
        top = np.sort(profits, axis=0)[-size:]
        with_each = intercepts + top.sum(axis=0) + np.minimum(0, profits - top[0])
        agents = agents[with_each.min(axis=1) > threshold]
        ordered: Ints = agents[np.lexsort((self.samples[agents], ~np.isin(agents, self.groups.named)))]
        return ordered

    def _profits(self, agents: Ints, size: int, anchors: Floats) -> tuple[Floats, Floats]:
        intercepts, slopes = self.model.tangents(size, anchors)
        return intercepts, np.outer(self.samples[agents], slopes) - self.prices[agents, None]

    def _dive(
        self, agents: Ints, size: int, anchors: Floats, threshold: float, effort: tuple[int, int, int]
    ) -> tuple[Bools, float]:
        model = self.model
        if len(agents) < size:
            return np.zeros((0, model.agents), dtype=np.bool_), threshold
        named = agents[np.isin(agents, self.groups.named)]
        data = self.samples[agents], self.prices[agents], self.groups.relations(named)
        cuts, tangents = subsets.segments(data[0], len(named)), self._profits(agents, size, anchors)
        curve = float(model.weights[size]), float(model.charges[size]), model.rate, model.linear
        found, surpluses = np.zeros((_FOUND, len(agents)), dtype=np.bool_), np.zeros(_FOUND)
        effort = effort[0], effort[1] + 4 * len(agents), effort[2]
        steps = len(anchors) * min(effort[0] * effort[1], size * 2 ** len(agents))
        count, ceiling = subsets.search.sized(steps, self.limit)(
            size, data, cuts, tangents, curve, threshold, effort, found, surpluses
        )
        inside = np.zeros((count, model.agents), dtype=np.bool_)
        inside[:, agents] = found[:count]
        return _champions(inside, surpluses[:count]), ceiling


def rounding(model: Model, sizes: Ints, anchors: Floats, prices: Floats) -> Floats:
    """By size, a bound on the error of any ceiling above.

    Each is a sum of at most 4 K terms, whose partial sums stay within the magnitude taken here, if no
    tangent is more than twice as steep as that at the anchor.
    """
    most = model.ranges[1][sizes]
    tangent = model.weights[sizes] * model.shape(most) + 4 * model.tangents(sizes, anchors)[1] * most
    magnitude = tangent + model.charges[sizes] + sizes * np.abs(prices).max()
    errors: Floats = slack(4 * model.agents + 64) * magnitude + UNDERFLOW
    return errors


def spread_anchors(model: Model, size: int, used: Floats) -> Floats:
    """Prices are tight at the coalitions in use, so tangents must touch there; others span the range."""
    if model.linear or not model.rate:
        return np.zeros(0)
    least, most = (ends[size] for ends in model.ranges)
    distinct = used[np.unique(model.shape(used) // _ALIKE, return_index=True)[1]]
    low, high = model.shape(least), model.shape(most)
    spanning = np.expm1(np.linspace(low, high, min(_MOST_SPANNING, int(4 * (high - low))))) / model.rate
    return np.clip(np.append(distinct[-_MOST_USED:], spanning), least, most)


def _champions(inside: Bools, surpluses: Floats) -> Bools:
    """Each agent's best coalition, which is a more varied choice than the best overall."""
    if len(inside) == 0:
        return inside
    inside = inside[np.argsort(-surpluses, kind="stable")]
    champions: Bools = inside[np.unique(inside.argmax(axis=0))]
    return champions
