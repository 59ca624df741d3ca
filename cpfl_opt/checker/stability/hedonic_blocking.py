"""List the coalitions of a hedonic game in which each member's error is at most its cap.

With c the centroid and r = Q/N, agent k's error is |c - x_k|^2 + V + (S + V r - 2 V n_k) / N, and (c, r) is
the weighted mean of the members' points (x_k, n_k). A node has agents inside, agents free, and a box for
(c, r, N). Every step only discards what no such coalition of the node can be; how to branch is free.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from cpfl_opt.checker.games.hedonic import Hedonic
from cpfl_opt.checker.reading import ROUNDOFF, UNDERFLOW, Bools, Floats, Ints, Members

_CELLS = 1 << 15
_DIRECTIONS = 8
_AGENT_BIAS = 0.15


class Nodes(NamedTuple):
    """One node a row. The columns of `inside` and `free` are the `agents`, counted within the pool."""

    agents: Ints
    inside: Bools
    free: Bools
    low: Floats
    high: Floats

    def rows(self, chosen: Any) -> "Nodes":
        inside, free = self.inside[chosen], self.free[chosen]
        used = (inside | free).any(axis=0)
        return Nodes(self.agents[used], inside[:, used], free[:, used], self.low[chosen], self.high[chosen])


class Search:
    def __init__(self, game: Hedonic, pool: Ints, floors: Floats, classes: Ints) -> None:
        """Agents of one class must be interchangeable."""
        self._work, self._pool, self._classes = game.work, pool, classes
        _, _, means, unit = game.whole
        centred = ((means[pool] - means[pool[0]]) / unit).astype(np.float64)
        self._points = np.column_stack([centred, game.samples.floats[pool]])
        self._noise, self._prior = float(game.noise), float(game.prior)
        # No sum has more than len(pool) terms, and a mean is off by this much of the largest term at most.
        self._margin = 8 * (len(pool) + game.dimension + 16) * ROUNDOFF
        self._pads = 4 * self._margin * np.abs(self._points).max(axis=0) + UNDERFLOW
        caps = (np.sqrt(-floors) + self._pads[:-1].sum()) ** 2
        self._rooms = caps * (1 + self._margin) - self._prior * (1 - 8 * self._margin) + UNDERFLOW

    def coalitions(self, forced: int) -> Iterator[Members]:
        """Up to swaps within classes, all that hold the first so many of the pool, and perhaps others."""
        agents = np.arange(len(self._pool))
        low = np.append(self._points.min(axis=0) - self._pads, self._points[:, -1].min() * (1 - self._margin))
        high = np.append(self._points.max(axis=0) + self._pads, np.inf)
        pending = [Nodes(agents, (agents < forced)[None], (agents >= forced)[None], low[None], high[None])]
        while pending:
            self._work.hold(len(pending) * max(_CELLS, len(agents)), "cells of open boxes", 1 << 29)
            nodes = pending.pop()
            if (half := len(nodes.low) // 2) and nodes.free.size + nodes.low.size > _CELLS:
                pending += [nodes.rows(slice(half)), nodes.rows(slice(half, None))]
                continue
            before = nodes.free.sum(axis=1)
            with np.errstate(all="ignore"):
                alive = self._narrow_count(nodes) & self._narrow_mean(nodes) & self._drop_hopeless(nodes)
            for row in nodes.inside[alive & (before == 0)]:
                yield tuple(sorted(self._pool[nodes.agents[row]].tolist()))
            kept = alive & (before > 0) & (nodes.inside | nodes.free).any(axis=1)
            stuck = np.flatnonzero(kept & (nodes.free.sum(axis=1) == before))
            if len(stuck) and len(self._pads) > 2:
                with np.errstate(all="ignore"):
                    kept[stuck[self._out_of_reach(nodes.rows(stuck))]] = False
            if kept.any():
                pending.append(self._branch(nodes.rows(kept), (nodes.free.sum(axis=1) == before)[kept]))

    def _narrow_count(self, nodes: Nodes) -> Bools:
        samples = self._points[nodes.agents, -1]
        fixed = nodes.inside @ samples * (1 - self._margin)
        total = (nodes.inside | nodes.free) @ samples * (1 + self._margin)
        nodes.low[:, -1], nodes.high[:, -1] = (
            np.maximum(nodes.low[:, -1], fixed),
            np.minimum(nodes.high[:, -1], total),
        )
        nodes.free[fixed[:, None] + samples * (1 - self._margin) > nodes.high[:, -1:]] = False
        needed = nodes.free & (total[:, None] - samples < nodes.low[:, -1:])
        nodes.inside[needed], nodes.free[needed] = True, False
        alive: Bools = nodes.low[:, -1] <= nodes.high[:, -1]
        return alive

    def _narrow_mean(self, nodes: Nodes) -> Bools:
        points = self._points[nodes.agents]
        for axis, pad in enumerate(self._pads):
            self._work.tick()
            lowest = -_largest_mean(nodes, points[:, -1], -points[:, axis]) - pad
            nodes.low[:, axis] = np.fmax(nodes.low[:, axis], lowest)
            if axis < len(self._pads) - 1:  # a high r harms everyone, so only its low end matters
                nodes.high[:, axis] = np.fmin(
                    nodes.high[:, axis], _largest_mean(nodes, points[:, -1], points[:, axis]) + pad
                )
        return np.asarray((nodes.low <= nodes.high).all(axis=1))

    def _out_of_reach(self, nodes: Nodes) -> Bools:
        """Where the box lies beyond every centroid in a slanting direction. Any direction is sound."""
        places, samples = self._points[nodes.agents, :-1], self._points[nodes.agents, -1]
        weights = (nodes.inside | nodes.free) * samples
        near = weights @ places / weights.sum(axis=1, keepdims=True)
        beyond, rows = np.zeros(len(near), dtype=np.bool_), np.arange(len(near))
        for _ in range(_DIRECTIONS):
            self._work.tick()
            low, high = nodes.low[rows, :-2], nodes.high[rows, :-2]
            way = np.clip(near, low, high) - near
            way /= np.abs(way).max(axis=1, keepdims=True)  # NaN within the box, which rules nothing out
            far = _farthest_mean(
                nodes.inside[rows], nodes.free[rows], nodes.low[rows, -1:], samples, places, way
            )
            shortfall = (
                np.minimum(way * low, way * high) - way * far - 2 * np.abs(way) * self._pads[:-1]
            ).sum(axis=1)
            beyond[rows] = shortfall > 0
            step = ((np.clip(near, low, high) - near) * (far - near)).sum(axis=1) / ((far - near) ** 2).sum(
                axis=1
            )
            near = (near + np.clip(step, 0, 1)[:, None] * (far - near))[shortfall <= 0]
            if not len(rows := rows[shortfall <= 0]):
                break
        return beyond

    def _drop_hopeless(self, nodes: Nodes) -> Bools:
        """Agent k needs load / N <= room, which also bounds N from below."""
        points, least, most = self._points[nodes.agents], nodes.low[:, -1:], nodes.high[:, -1:]
        room, samples = self._rooms[nodes.agents] + np.zeros(nodes.free.shape), points[:, -1]
        for axis, place in enumerate(points.T[:-1]):
            room -= (np.clip(place, nodes.low[:, [axis]], nodes.high[:, [axis]]) - place) ** 2
        load = self._noise + self._prior * (nodes.low[:, -2:-1] - 2 * samples)
        hopeless = load / np.where(load > 0, most, np.maximum(least, samples)) > room
        nodes.free[hopeless] = False
        needs = np.maximum(samples, np.where((load > 0) & (room > 0), load / room, 0))
        someone = np.where(nodes.inside | nodes.free, needs, np.inf).min(axis=1)
        everyone = np.where(nodes.inside, needs, 0).max(axis=1)
        nodes.low[:, -1] = np.maximum(least[:, 0], np.maximum(someone, everyone) * (1 - self._margin))
        alive: Bools = ((hopeless & nodes.inside).sum(axis=1) == 0) & (nodes.low[:, -1] <= nodes.high[:, -1])
        return alive

    def _branch(self, nodes: Nodes, stuck: Bools) -> Nodes:
        """Replace each stuck node by two that cover it."""
        agent = np.where(nodes.free, self._points[nodes.agents, -1], 0).argmax(axis=1)
        axis = self._axis_to_halve(nodes, agent)
        copies = 1 + stuck
        first = np.cumsum(copies) - copies
        inside, free = nodes.inside.repeat(copies, axis=0), nodes.free.repeat(copies, axis=0)
        low, high = nodes.low.repeat(copies, axis=0), nodes.high.repeat(copies, axis=0)

        rows, cut = first[stuck & (axis >= 0)], axis[stuck & (axis >= 0)]
        ends = low[rows, cut], high[rows, cut]
        middle = np.where(
            cut == low.shape[1] - 1, np.sqrt(np.abs(ends[0])) * np.sqrt(np.abs(ends[1])), sum(ends) / 2
        )
        high[rows, cut] = low[rows + 1, cut] = middle

        # Either the agent is in, or, as the free of its class are interchangeable, none of them is.
        rows, agent, classes = (
            first[stuck & (axis < 0)],
            agent[stuck & (axis < 0)],
            self._classes[nodes.agents],
        )
        inside[rows, agent], free[rows, agent] = True, False
        free[rows + 1] &= classes != classes[agent, None]
        return Nodes(nodes.agents, inside, free, low, high)

    def _axis_to_halve(self, nodes: Nodes, agent: Ints) -> Ints:
        """The side of the box that leaves errors most open, or -1 if the agent does so more."""
        points, present = self._points[nodes.agents], nodes.inside | nodes.free
        least, most, widths = nodes.low[:, -1], nodes.high[:, -1], (nodes.high - nodes.low)[:, :-2]
        centres = (nodes.low + nodes.high)[:, :-2] / 2
        scatter = sum(
            (((place - centre[:, None]) ** 2) * present).sum(axis=1)
            for place, centre in zip(points.T[:-1], centres.T, strict=True)
        ) / present.sum(axis=1)
        noise = self._noise + self._prior * nodes.low[:, -2]
        by_place = np.where(widths > 8 * self._pads[:-1], widths, 0) * np.sqrt(scatter)[:, None]
        by_count = np.where(most > least * (1 + 1e-6), noise / least - noise / most, 0)
        by_agent = np.maximum(0, _AGENT_BIAS * points[agent, -1] / most * (scatter + noise / most))
        # Halving each side once makes 2^d boxes, and so many branches settle d agents for good.
        by_agent[nodes.free.sum(axis=1) <= widths.shape[1]] = np.inf
        axes: Ints = np.column_stack([by_agent, by_place, np.zeros(len(most)), by_count]).argmax(axis=1) - 1
        return axes


def _farthest_mean(
    inside: Bools, free: Bools, least: Floats, weights: Floats, places: Floats, way: Floats
) -> Floats:
    """The mean that `_largest_mean` speaks of, as a point, with each row's own direction."""
    heights = way @ places.T
    order = np.argsort(-heights, axis=1)
    offered, ordered = (np.take_along_axis(cells, order, axis=1) for cells in (free * weights, heights))
    fixed = inside * weights
    counts = np.cumsum(np.column_stack([fixed.sum(axis=1), offered]), axis=1)
    moments = np.cumsum(np.column_stack([(fixed * heights).sum(axis=1), offered * ordered]), axis=1)
    best = np.where(counts >= least, moments / counts, -np.inf).argmax(axis=1)
    means = []
    for taken in (
        offered * (np.arange(len(weights)) < best[:, None]),
        np.clip(least - counts[:, :-1], 0, offered),
    ):
        shares = np.empty_like(taken)
        np.put_along_axis(shares, order, taken, axis=1)
        means.append((shares + fixed) @ places / (shares + fixed).sum(axis=1, keepdims=True))
    whole, filled = means
    farthest: Floats = np.where((way * (whole - filled)).sum(axis=1, keepdims=True) > 0, whole, filled)
    return farthest


def _largest_mean(nodes: Nodes, weights: Floats, places: Floats) -> Floats:
    """Over the inside and any fractions of the free that weigh the low N or more. NaN for nobody.

    The best take the free in order of place, and end with a whole agent or at exactly that weight.
    """
    order, least = np.argsort(-places), nodes.low[:, -1:]
    taken = np.column_stack([nodes.inside @ weights, nodes.free[:, order] * weights[order]])
    moments = np.column_stack([nodes.inside @ (weights * places), taken[:, 1:] * places[order]])
    counts = np.cumsum(taken, axis=1)
    at_whole = np.where(counts >= least, np.cumsum(moments, axis=1) / counts, -np.inf).max(axis=1)
    filling = np.clip(least - counts[:, :-1], 0, taken[:, 1:])
    at_least = (moments[:, 0] + filling @ places[order]) / (counts[:, 0] + filling.sum(axis=1))
    largest: Floats = np.maximum(at_whole, at_least)
    return largest
