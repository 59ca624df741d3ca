"""A hedonic game's coalitions by reduced cost: boxes in few dimensions, pairwise distances in many."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from cpfl_opt.games.capabilities import Located
from cpfl_opt.games.hedonic.box_search import search_boxes
from cpfl_opt.games.hedonic.descent import descended
from cpfl_opt.games.hedonic.estimates import implied_prices
from cpfl_opt.games.hedonic.local_search import LocalSearch
from cpfl_opt.games.hedonic.pair_search import paired, search_pairs
from cpfl_opt.games.hedonic.points import Points
from cpfl_opt.games.hedonic.search_stack import DEPTH, FOUND, STEPS, Blocks, Search, root
from cpfl_opt.games.pricing import (
    Coalitions,
    Estimate,
    Pricer,
    Prices,
    Rules,
    as_members,
    as_rows,
    compressed,
    stacked,
)
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import UNDERFLOW, Floats, Ints

_MOST_PAIRED = 2000
_MOST_BOXED = 16
_HEAD_START = 1 << 24
"""Steps that the last winner of a race takes alone."""
_MOST_KEPT = 20_000
"""Coalitions that a search for the floor hands back."""
_STEPS_A_CALL = 1 << 24
_ROOM = 1e-10
"""The share by which plain prices stay clear of every coalition, so that the checker need not search."""


def list_methods(agents: int, dimension: int) -> list[str]:
    """The searches worth trying, the likelier first. Boxes weaken with the dimension, and pairs with size."""
    if agents > _MOST_PAIRED or (dimension <= 3 and agents > 100 * dimension):
        return ["boxes"]
    if dimension > _MOST_BOXED:
        return ["agents"]
    return ["boxes", "agents"] if agents > 40 * dimension else ["agents", "boxes"]


class HedonicPricer(Pricer):
    anneals = True

    def __init__(
        self, points: Points, rules: Rules, count: int | None, shared: Fraction = Fraction(0)
    ) -> None:
        self._points, self._flat, self._rules, self._count = points, points.flattened(), rules, count
        self.shared = shared
        self._methods = list_methods(rules.agents, points.dimension)
        self.list_method = self._methods[0]
        self._random = np.random.default_rng(0)

    @classmethod
    def of(cls, game: Located, rules: Rules, count: int | None) -> "HedonicPricer":
        """With a fixed count, S is kept out of the floats: it may dwarf all else."""
        return cls(Points.of(game, not count), rules, count, -game.sampling_variance * bool(count))

    def worths(self, coalitions: Coalitions) -> Floats:
        return -self._flat.errors(coalitions)

    def promising(self, prices: Prices, rules: Rules, seeds: Coalitions, limit: Limit) -> Coalitions:
        blocks = self._flat.blocks(rules, prices)
        return descended(blocks, seeds @ rules.blocks.T, self._random, limit) @ rules.blocks

    def least(self, prices: Prices, rules: Rules, tolerance: float, limit: Limit) -> tuple[float, Coalitions]:
        floor, parts, kept = -tolerance - UNDERFLOW, [], 0
        for lowest, found in self._search(prices, rules, floor, False, limit):
            floor = lowest
            if kept < _MOST_KEPT:
                parts.append(found)
                kept += found.shape[0]
        return floor, stacked(parts, rules.agents)

    def within(self, prices: Prices, rules: Rules, threshold: float, most: int, limit: Limit) -> Coalitions:
        listed: dict[tuple[int, ...], None] = {}
        for _, found in self._search(prices, rules, min(threshold, 1e270), True, limit):
            listed.update(dict.fromkeys(as_members(found)))
            if len(listed) > most:
                break
        return as_rows(list(listed), rules.agents)

    def plain_prices(self) -> tuple[Prices, float]:
        """V Q / N is a weighted mean of the members' V n, so at most any cap plus their excess over it."""
        noise, owns = self._points.noise, self._points.prior * self._points.samples
        cap = min(noise / 2, float(owns.max()))
        if noise <= owns.min():
            cap = noise
        return Prices(-np.minimum(owns, cap) * (1 - _ROOM)), (noise - cap) * (1 - _ROOM)

    def estimate(self, labels: Ints | None, limit: Limit) -> Estimate:
        labels = np.zeros(self._rules.agents, dtype=np.int64) if labels is None else labels
        return implied_prices(self._flat, labels, bool(self._count), limit)

    def worthless(self) -> "HedonicPricer":
        nothing = replace(self._points, means=self._points.means[:, :0], noise=0.0, prior=0.0)
        return HedonicPricer(nothing, self._rules, self._count)

    def partitions(self, start: Ints | None, effort: float, limit: Limit) -> Iterator[Ints]:
        return self._local.partitions(start, effort, limit) if self._local.possible else iter(())

    def completed(self, coalitions: Coalitions, limit: Limit) -> Ints | None:
        return self._local.completed(coalitions, limit) if self._local.possible else None

    @cached_property
    def _local(self) -> LocalSearch:
        return LocalSearch(self._flat, self._rules, self._count)

    def _search(
        self, prices: Prices, rules: Rules, threshold: float, listing: bool, limit: Limit
    ) -> Iterator[tuple[float, Coalitions]]:
        """Race the methods. The last floor is that of the winner, which becomes the `list_method`."""
        blocks = self._points.blocks(rules, prices)
        if len(blocks.weights) == 0:
            return
        runs = {name: _run(blocks, name == "boxes", threshold, listing, limit) for name in self._methods}
        spent = {name: _HEAD_START * (name != self.list_method) for name in runs}
        while True:
            name = min(spent, key=spent.__getitem__)
            search, steps, found = next(runs[name])
            spent[name] += steps
            yield float(search.floor[0]), found @ rules.blocks
            if search.counters[DEPTH] == 0:
                self.list_method = name
                return


def _run(
    blocks: Blocks, boxed: bool, threshold: float, listing: bool, limit: Limit
) -> Iterator[tuple[Search, int, Coalitions]]:
    """After each stretch of one search: its state, the steps taken, and the coalitions of blocks found."""
    search, steps = root(blocks, threshold, listing, boxed), 1 << 12
    if not boxed:
        blocks, pairs = paired(blocks, limit)
    while True:
        limit.check()
        search.counters[FOUND], search.counters[STEPS] = 0, steps
        if boxed:
            search_boxes.sized(10 * steps, limit)(blocks, search)
        else:
            search_pairs.sized(10 * steps, limit)(blocks, pairs, search)
        starts = search.starts[: search.counters[FOUND] + 1].copy()
        found = compressed(starts, search.members[: starts[-1]].copy(), len(blocks.weights))
        yield search, steps - int(search.counters[STEPS]), found
        steps = min(2 * steps, _STEPS_A_CALL // 4)
