"""List a silo game's coalitions size by size, where budgets are size caps.

The satisfaction is concave, so a tangent to it bounds the worth of m members by a constant plus one profit
each. Any tangent is valid: the evidence only says where good ones touch. Where the m best profits are too
high, the agents are cut into segments, and every way to draw the members from them is bounded in turn.
"""

import heapq
from collections.abc import Iterator
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

from cpfl_opt.checker.games.silo import Silo
from cpfl_opt.checker.lists.scan import as_members
from cpfl_opt.checker.pricing import Pricing
from cpfl_opt.checker.reading import UNDERFLOW, Bools, Floats, Ints, Members, Vector, array, record
from cpfl_opt.checker.region import Region
from cpfl_opt.checker.work import Work, require

_OFFSETS = 3.0 ** -np.arange(7) / 2
"""Further tangents touch at these shares of the way from the first anchor to either extreme."""
_MOST_ANCHORS = 100
_BATCH = 1 << 18
_LARGEST_PRICE = 1e250


def candidates(pricing: Pricing, threshold: Fraction, evidence: Any) -> Iterator[Members]:
    game, region = pricing.game, pricing.region
    require(
        isinstance(game, Silo) and game.caps is not None, "a list by sizes needs a silo game with size caps"
    )
    assert isinstance(game, Silo)
    require(pricing.direction >= 0, "a list by sizes does not bound the worst partition")
    given = array(record(evidence, "the list", ["method", "anchors"])["anchors"], "the anchors")
    require(0 < len(given) <= game.size, "the anchors must be for 1 size or more, up to the number of agents")
    anchors = [_read_anchors(own) for own in game.work.each(given)]
    amounts = [*pricing.prices, *pricing.count_prices.values()]
    require(all(abs(float(price)) <= _LARGEST_PRICE for price in amounts), "a price is too large")
    agents = _Agents(game, pricing)
    for size in _possible_sizes(region, int(agents.caps.max()), game.work):
        reach = float(min(threshold, Fraction(1e300)) - pricing.size_prices[size])
        search = _Size(agents, size, pricing.direction, reach)
        yield from search.candidates(anchors[min(size, len(anchors)) - 1])


def _read_anchors(given: Any) -> Floats:
    anchors = Vector(given, "a size's anchors", 1e40).floats
    require(0 < len(anchors) <= _MOST_ANCHORS, f"a size must have 1 to {_MOST_ANCHORS} anchors")
    require((anchors >= 0).all(), "an anchor is negative")
    return anchors


def _possible_sizes(region: Region, largest: int, work: Work) -> Iterator[int]:
    """With N(j) coalitions of at least j members, one of exactly m needs N(j) > N(m + 1) for all j <= m.

    N never rises with j, and its sum is the number of agents.
    """
    least, most = np.array([region.count_range(size) for size in range(1, region.agents + 1)]).T
    least, most = np.append(np.maximum.accumulate(least[::-1])[::-1], 0), np.minimum.accumulate(most)
    for size in work.each(range(1, largest + 1)):
        needed = least[size] + 1
        agents = np.maximum(least[:size], needed).sum() + least[size:].sum()
        if needed <= most[size - 1] and agents <= region.agents:
            yield size


class _Agents:
    """Samples and prices, averaged over agents that must be together. That changes no admitted sum."""

    def __init__(self, game: Silo, pricing: Pricing) -> None:
        self.game = game
        self.apart = [*game.apart, *pricing.region.apart]
        self.together = [*game.together, *pricing.region.together]
        self.named = np.isin(np.arange(game.size), [at for g in self.apart + self.together for at in g])
        self.units, self.caps = np.arange(game.size), np.array(game.caps)
        for group in game.work.each(self.together):
            unit = np.isin(self.units, self.units[list(group)])
            self.units[unit], self.caps[unit] = self.units[unit].min(), self.caps[unit].min()
        self.unit_sizes = np.bincount(self.units)[self.units]
        prices = np.array(pricing.prices, dtype=np.float64)
        self.dearest = np.abs(prices).max()
        self.samples, self.prices = (
            np.bincount(self.units, amounts)[self.units] / self.unit_sizes
            for amounts in (game.samples.floats, prices)
        )


class _Size:
    """The coalitions of one size whose members' prices exceed their worth by at most `reach`."""

    def __init__(self, agents: _Agents, size: int, direction: int, reach: float) -> None:
        self._agents, self._size, self._reach = agents, size, reach
        self._work = agents.game.work
        self._weight, self._charge = (float(term) * direction for term in agents.game.terms(size))
        self._members = np.flatnonzero((agents.caps >= size) & (agents.unit_sizes <= size))

    def candidates(self, given: Floats) -> Iterator[Members]:
        agents, size = self._agents, self._size
        if len(self._members) < size or not self._narrow(given[:1]):
            return
        samples = np.sort(agents.samples[self._members])
        ends = np.array([samples[:size].sum(), samples[-size:].sum()])
        anchors = np.append(given, np.outer(ends, _OFFSETS) + given[0] * (1 - _OFFSETS))
        if self._narrow(anchors):
            members = self._members
            self._members = members[np.lexsort((agents.samples[members], ~agents.named[members]))]
            for drawn in self._draws(*self._tangents(anchors)):
                constants, profits = self._tangents(drawn @ agents.samples[self._members])  # each its own
                drawn = drawn[~(constants + (drawn * profits.T).sum(axis=1) < 0)]
                inside = np.zeros((len(drawn), agents.game.size), dtype=np.bool_)
                inside[:, self._members] = drawn
                yield from as_members(inside)

    def _tangents(self, anchors: Floats) -> tuple[Floats, Floats]:
        """Constants, and a row of profits for each member. A sum below 0 rules its coalition out.

        The error covers the tangent, and the three roundings at each of the K cuts on the way to a sum.
        """
        agents, game = self._agents, self._agents.game
        samples, rate = agents.samples[self._members], float(game.rate)
        gains = self._weight * game.estimate_gains(anchors)
        slopes = self._weight * float(game.theta) * rate / (1 + rate * anchors * (game.satisfaction == "log"))
        magnitude = gains + slopes * (anchors + np.sort(samples)[-self._size :].sum()) + self._charge
        magnitude += self._size * agents.dearest + abs(self._reach)
        error = 2 * game.relative_error * magnitude + UNDERFLOW
        constants = gains - slopes * anchors - self._charge + self._reach + error
        return constants, np.outer(samples, slopes) - agents.prices[self._members, None]

    def _narrow(self, anchors: Floats) -> bool:
        """Drop each agent whom some tangent rules out even with the best others. False if too few remain."""
        constants, profits = self._tangents(anchors)
        best = np.sort(profits, axis=0)[-self._size :]
        with_each = constants + best.sum(axis=0) + np.minimum(0, profits - best[0])
        self._members = self._members[~(with_each < 0).any(axis=1)]
        return len(self._members) >= self._size

    def _draws(self, constants: Floats, profits: Floats) -> Iterator[Bools]:
        """Depth first, in batches. A row holds each segment's number of members at the segment's start."""
        count, size = len(profits), self._size
        self._work.hold(count * size * len(constants), "sums of profits", 1 << 27)

        @cache
        def best(start: int, end: int) -> Floats:
            descending = np.sort(profits[start:end], axis=0)[::-1][:size]
            return np.vstack([np.zeros(len(constants)), np.cumsum(descending, axis=0)])

        cuts = list(self._cuts())
        first = np.zeros((1, count), dtype=np.int32)
        first[0, 0] = size
        waiting = [(0, first, (constants + best(0, count)[size])[None])]
        while waiting:
            self._work.hold(sum(rows.size + sums.size for _, rows, sums in waiting), "counts", 1 << 27)
            level, rows, sums = waiting.pop()
            if level == len(cuts):
                yield rows > 0
                continue
            start, middle, end = cuts[level]
            left, right = best(start, middle), best(middle, end)
            height = max(1, _BATCH // (len(left) * (count + len(constants))))
            if len(rows) > height:
                waiting.append((level, rows[height:], sums[height:]))
            others = rows[:height, start, None] - np.arange(len(left))
            row, own = np.nonzero((others >= 0) & (others < len(right)))
            other = others[row, own]
            sums = sums[row] - best(start, end)[own + other] + left[own] + right[other]
            kept = ~(sums < 0).any(axis=1)
            rows, sums = rows[row[kept]], sums[kept]
            rows[:, start], rows[:, middle] = own[kept], other[kept]
            if self._agents.named[self._members[start]]:
                kept = self._keeps_groups(rows, start)
                rows, sums = rows[kept], sums[kept]
            if len(rows):
                waiting.append((level + 1, rows, sums))

    def _cuts(self) -> Iterator[tuple[int, int, int]]:
        """Named agents come off one by one. Then the widest segment is halved, until all are single."""
        samples, count = self._agents.samples[self._members], len(self._members)
        named = int(self._agents.named[self._members].sum())
        yield from ((at, at + 1, count) for at in range(min(named, count - 1)))
        waiting = [(0.0, named, count)]
        while waiting:
            _, start, end = heapq.heappop(waiting)
            if end - start > 1:
                middle = start + int(samples[start:end].searchsorted((samples[start] + samples[end - 1]) / 2))
                middle = middle if start < middle < end else (start + end) // 2
                yield start, middle, end
                for first, last in ((start, middle), (middle, end)):
                    heapq.heappush(waiting, (samples[first] - samples[last - 1], first, last))

    def _keeps_groups(self, rows: Ints, place: int) -> Bools:
        """Whether the agent just settled keeps its groups with those settled before it."""
        agents, at, earlier = self._agents, self._members[place], self._members[:place]
        rivals = np.isin(earlier, [other for group in agents.apart if at in group for other in group])
        mates = agents.units[earlier] == agents.units[at]
        own, before = rows[:, place, None], rows[:, :place]
        kept: Bools = ~((own + before[:, rivals] > 1).any(axis=1) | (own != before[:, mates]).any(axis=1))
        return kept
