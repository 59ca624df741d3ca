"""Sums over discs in the plane, the inner loop of the bound there.

A corner at x with price p offers a centre c the gain max(0, p - |x - c|^2). The kernels round that hinge off
over a width of `soft`, which only raises it. They skip the tiles of targets that are out of reach.
"""

from typing import NamedTuple

import numpy as np

from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Floats, Ints
from cpfl_opt.numerics.kernels import Kernel, inner

_TILE = 64


class Tiles(NamedTuple):
    """Points in groups of equal size; the last point fills the last group."""

    order: Ints
    xs: Floats
    ys: Floats
    boxes: Floats

    @classmethod
    def of(cls, points: Floats) -> "Tiles":
        strip = _TILE * max(1, round((len(points) / _TILE) ** 0.5))
        strips = np.argsort(np.argsort(points[:, 0], kind="stable")) // strip
        order = np.lexsort((np.where(strips % 2, -1, 1) * points[:, 1], strips))
        order = np.pad(order, (0, -len(order) % _TILE), mode="edge").reshape(-1, _TILE)
        xs, ys = points[order, 0], points[order, 1]
        return cls(order, xs, ys, np.column_stack([xs.min(1), xs.max(1), ys.min(1), ys.max(1)]))

    def in_order(self, tiled: Floats) -> Floats:
        found = np.empty(self.order.max() + 1)
        found[self.order] = tiled
        return found


def gains(
    corners: Floats, weights: Floats, prices: Floats, centres: Tiles, soft: float, limit: Limit
) -> Floats:
    """For each centre, the weighted sum of what the corners offer it."""
    kernel = _gains.sized(len(corners) * centres.order.size, limit)
    return centres.in_order(kernel(corners, weights, prices, centres.xs, centres.ys, centres.boxes, soft))


def covers(
    sources: Floats, weights: Floats, reach: Floats, targets: Tiles, prices: Floats, soft: float, limit: Limit
) -> Floats:
    """For each target, the weight of the sources with a squared distance below their reach plus its price."""
    kernel = _covers.sized(len(sources) * targets.order.size, limit)
    tiled = prices[targets.order]
    arguments = targets.xs, targets.ys, targets.boxes, tiled, tiled.max(axis=1)
    return targets.in_order(kernel(sources, weights, reach, *arguments, soft))


@inner
def _squared_gap(x: float, y: float, boxes: Floats, tile: int) -> float:
    across: float = max(boxes[tile, 0] - x, x - boxes[tile, 1], 0.0)
    up: float = max(boxes[tile, 2] - y, y - boxes[tile, 3], 0.0)
    return across * across + up * up


@Kernel
def _gains(
    sources: Floats, weights: Floats, prices: Floats, xs: Floats, ys: Floats, boxes: Floats, soft: float
) -> Floats:
    found, slope = np.zeros(xs.shape), 0.5 / soft
    for tile in range(len(xs)):
        across, up, sums = xs[tile], ys[tile], found[tile]
        for source in range(len(sources)):
            x, y, weight, reach = (
                sources[source, 0],
                sources[source, 1],
                weights[source],
                prices[source] + soft / 2,
            )
            if _squared_gap(x, y, boxes, tile) < reach:
                for at in range(len(sums)):
                    depth = max(reach - (across[at] - x) ** 2 - (up[at] - y) ** 2, 0.0)
                    rim = min(depth, soft)
                    sums[at] += weight * (depth - rim + slope * rim * rim)
    return found


@Kernel
def _covers(
    sources: Floats,
    weights: Floats,
    reaches: Floats,
    xs: Floats,
    ys: Floats,
    boxes: Floats,
    prices: Floats,
    highest: Floats,
    soft: float,
) -> Floats:
    found = np.zeros(xs.shape)
    for tile in range(len(xs)):
        across, up, own, sums = xs[tile], ys[tile], prices[tile], found[tile]
        for source in range(len(sources)):
            x, y, reach = sources[source, 0], sources[source, 1], reaches[source] + soft / 2
            if _squared_gap(x, y, boxes, tile) < reach + highest[tile]:
                weight = weights[source] / soft
                for at in range(len(sums)):
                    depth = reach + own[at] - (across[at] - x) ** 2 - (up[at] - y) ** 2
                    sums[at] += weight * min(max(depth, 0.0), soft)
    return found
