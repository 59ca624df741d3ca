"""A silo game's coalitions of one size, searched by reduced cost.

A coalition with q samples is worth `weight * gain(q) - charge`. The gain is concave, so each of its tangents
makes the reduced cost at least a sum over members. Budgets ask that the members' stakes add up to the
greatest need among them, and a multiple of that condition may be added to a tangent. For each such line, a
table holds the least that the later blocks can add. Blocks come by falling need, so a coalition's first block
sets its need.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cpfl_opt.games.gain import Gain
from cpfl_opt.games.pricing import Coalitions, Prices, Rules, compressed, sizes_of
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import UNDERFLOW, Bools, Floats, Ints, slack

_TANGENTS = 10
_MULTIPLES = (0.0, 0.1, 0.4, 1.5)
"""Of the budget condition, in units of the spread of the prices over that of the stakes."""
_CELLS = 1 << 16


@dataclass(frozen=True)
class Terms:
    """Of one size. Each agent needs its coalition's stakes to add up to so much; infinity bars it."""

    size: int
    weight: float
    charge: float
    stakes: Floats
    needs: Floats


class Nodes(NamedTuple):
    chosen: Ints
    """Blocks in rising order, and then -1."""
    last: Ints
    missing: Ints
    """Members still to choose."""
    sums: Floats
    """A column for each line."""
    floors: Floats

    def at(self, rows: "Ints | Bools | slice") -> "Nodes":
        return Nodes(*(array[rows] for array in self))  # type: ignore[arg-type]


class SizeSearch:
    def __init__(self, terms: Terms, gain: Gain, samples: Floats, prices: Prices, rules: Rules) -> None:
        self._terms, self._gain, self._error = terms, gain, slack(8 * len(samples) + 64)
        prices, groups = prices.shaded(self._error), rules.blocks
        needs = (
            np.maximum.reduceat(terms.needs[groups.indices], groups.indptr[:-1])
            if groups.nnz
            else np.zeros(0)
        )
        order = np.argsort(-needs, kind="stable")
        order = order[
            (needs[order] <= terms.stakes.sum() * (1 + self._error)) & (sizes_of(groups)[order] <= terms.size)
        ]
        self._groups, self._needs = groups[order], needs[order] * (1 - self._error)
        self.possible = self._groups.nnz >= terms.size
        if self.possible:
            self._sizes = sizes_of(self._groups)
            self._conflicts = rules.conflicts[order][:, order].toarray() > 0 if rules.apart else None
            self._samples, self._stakes, self._prices = (
                self._groups @ x for x in (samples, terms.stakes, prices.agents)
            )
            self._constant = terms.charge * (1 - self._error) + sum(
                p for m, p in prices.counts.items() if m <= terms.size
            )
            self._draw_lines(np.sort(samples[self._groups.indices]))

    def finished(
        self, threshold: Floats, beam: int | None, limit: Limit
    ) -> Iterator[tuple[Coalitions, Floats]]:
        """All coalitions up to `threshold[0]`, which may fall meanwhile, with floors under their costs.

        With a beam, only those that the best so many nodes of each depth lead to.
        """
        if not self.possible:
            return
        size, batch = self._terms.size, _CELLS // len(self._sizes) + 1
        stack = [
            Nodes(
                np.full((1, size), -1),
                np.full(1, -1),
                np.full(1, size),
                self._intercepts[None],
                np.full(1, -np.inf),
            )
        ]
        while stack:
            limit.check()
            nodes = self._children(stack.pop(), float(threshold[0]))
            if len((whole := nodes.at(nodes.missing == 0)).last):
                yield self._coalitions(whole.chosen)
            nodes = nodes.at(nodes.missing > 0)
            order = np.argsort(nodes.floors)[:beam]
            stack += [
                nodes.at(order[first : first + batch]) for first in reversed(range(0, len(order), batch))
            ]

    def _draw_lines(self, samples: Floats) -> None:
        """The last line has only the budget condition, scaled so that it bars a node or says nothing."""
        size, weight, error = self._terms.size, self._terms.weight * (1 + self._error), self._error
        points = np.geomspace(
            samples[:size].sum(), samples[-size:].sum(), 1 if self._gain.linear else _TANGENTS
        )
        slopes, gains = weight * self._gain.slope(points), weight * self._gain(points)
        scale = np.ptp(self._prices / self._sizes) / (
            np.ptp(self._stakes / self._sizes) + 1e-3 * self._stakes.min()
        )
        multiples = np.array(_MULTIPLES[: None if self._needs.any() else 1]) * scale
        self._multiples = np.append(np.repeat(multiples, len(points)), 1.0)
        intercepts = self._constant - gains + slopes * points * (1 - error)
        self._intercepts = np.append(np.tile(intercepts, len(multiples)), 0.0)
        costs = self._prices[:, None] - np.outer(self._samples, slopes * (1 + error))
        self._costs = np.column_stack([*[costs] * len(multiples), np.zeros(len(costs))])
        self._costs -= np.outer(self._stakes, self._multiples * (1 + error))
        self._rest = np.full((len(costs) + 1, size + 1, len(self._multiples)), np.inf)
        self._rest[:, 0] = 0
        for at, members in reversed(list(enumerate(self._sizes.tolist()))):
            self._rest[at] = later = self._rest[at + 1]
            np.minimum(
                later[members:], later[: size + 1 - members] + self._costs[at], out=self._rest[at, members:]
            )

    def _children(self, nodes: Nodes, threshold: float) -> Nodes:
        """Each node with one more block, where no line puts that beyond the threshold."""
        depth, places = int((nodes.chosen[0] >= 0).sum()), np.arange(len(self._sizes))
        allowed = (places > nodes.last[:, None]) & (self._sizes <= nodes.missing[:, None])
        if self._conflicts is not None:
            allowed &= ~self._conflicts[nodes.chosen[:, :depth]].any(axis=1)
        rows, blocks = np.nonzero(allowed)
        missing, sums = nodes.missing[rows] - self._sizes[blocks], nodes.sums[rows] + self._costs[blocks]
        if depth == 0:
            sums += np.outer(self._needs[blocks], self._multiples)
        ends = sums + self._rest[blocks + 1, missing]
        floors = ends[:, :-1].max(axis=1) - UNDERFLOW
        kept = (floors <= threshold) & (ends[:, -1] <= 0)
        chosen = nodes.chosen[rows[kept]]
        chosen[:, depth] = blocks[kept]
        return Nodes(chosen, blocks[kept], missing[kept], sums[kept], floors[kept])

    def _coalitions(self, chosen: Ints) -> tuple[Coalitions, Floats]:
        held = compressed(
            np.append(0, np.cumsum((chosen >= 0).sum(axis=1))), chosen[chosen >= 0], len(self._sizes)
        )
        gains = self._terms.weight * (1 + self._error) * self._gain(held @ self._samples)
        return held @ self._groups, held @ self._prices + self._constant - gains - UNDERFLOW
