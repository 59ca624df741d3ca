"""List a hedonic game's coalitions by branching on boxes for their centroid c and for r = V Q / N.

A node stands for the coalitions that hold its `inside` blocks, some of its other, free ones and no more, and
whose means (c, r) lie in its box. Only `_expand` discards any; how a node is split needs no trust.
"""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from cpfl_opt.checker.lists._blocks import Blocks
from cpfl_opt.checker.lists._points import Points
from cpfl_opt.checker.lists._ragged import Nodes, batches
from cpfl_opt.checker.pricing import Pricing
from cpfl_opt.checker.reading import UNDERFLOW, Bools, Floats, Ints, Members, record

_BATCH = 1 << 14
"""Entries. More would leave the processor's cache."""


class Relaxed(NamedTuple):
    floor: Floats
    mass: Floats
    best: Floats
    """Away from this centroid, the floor rises by at least the mass times the squared distance."""
    lows: Floats
    highs: Floats
    """For each entry, the range over the box of what its block adds."""
    shares: Floats


def candidates(pricing: Pricing, threshold: Fraction, evidence: Any) -> Iterator[Members]:
    record(evidence, "the list", ["method"])
    blocks = Blocks(pricing)
    if len(blocks) == 0 or (points := Points(pricing, threshold, blocks)).plainly_beyond():
        return
    features, count = np.vstack([points.points.T, points.owns]), len(blocks)
    box = features.min(axis=1)[None], features.max(axis=1)[None]
    waiting = [Nodes(np.arange(count), np.zeros(count, np.bool_), np.array([count]), *box, np.zeros(1))]
    for nodes in batches(waiting, min(_BATCH, (1 << 22) // len(features) + 1), pricing.game.work):
        if len(blocks.rivals):
            opposed = nodes.at_rivals(blocks, nodes.inside) > 0
            nodes = nodes.keeping(~opposed & ~nodes.spread(nodes.fold(opposed & nodes.inside, np.logical_or)))
        if len(nodes.sizes):
            with np.errstate(all="ignore"):  # a comparison with NaN discards nothing
                finished, children = _expand(points, features.take(nodes.blocks, axis=1), blocks, nodes)
            for start, size in zip(finished.starts, finished.sizes, strict=True):
                yield blocks.agents(finished.blocks[start : start + size])
            waiting += [some for some in children if len(some.sizes)]


def _expand(points: Points, features: Floats, blocks: Blocks, nodes: Nodes) -> tuple[Nodes, list[Nodes]]:
    """The nodes that have narrowed down to one coalition, and the children of the others."""
    n, free = points.weights[nodes.blocks], ~nodes.inside
    _contract(points, features, n, nodes)
    relaxed = _bound(points, features, n, nodes)
    alive = ~(relaxed.floor > 0) & ~(nodes.low > nodes.high).any(axis=1)
    was_free = nodes.fold(free.astype(np.int64))
    finished = nodes.keeping(nodes.spread(alive & (was_free == 0)))
    # Taking a block raises the floor by at least its low, and dropping it by at least minus its high.
    margin = -relaxed.floor * (1 + points.error)
    margins = nodes.spread(margin)
    taken, dropped = free & (relaxed.highs < -margins), free & (relaxed.lows > margins)
    low, high = nodes.low[:, :-1], nodes.high[:, :-1]
    radius = (np.sqrt(margin) / np.sqrt(relaxed.mass))[:, None]
    radius = radius + points.error * (radius + np.abs(low) + np.abs(high))
    low[:], high[:] = np.fmax(low, relaxed.best - radius), np.fmin(high, relaxed.best + radius)
    kept = nodes.spread(alive & (was_free > 0)) & ~dropped
    free = free & kept & ~taken
    shrunk = 3 * nodes.fold(free.astype(np.int64)) < 2 * was_free
    axis, chosen = _choose(blocks, n, nodes, relaxed, free, shrunk)
    multipliers = _multipliers(points, n, features[-1], nodes, relaxed)
    nodes = replace(nodes, inside=nodes.inside | taken, multipliers=multipliers)
    return finished, _children(nodes, kept, axis, chosen)


def _contract(points: Points, features: Floats, n: Floats, nodes: Nodes) -> None:
    """A mean lies among its terms, and sum n (y - end) / N bounds its distance from an end of the box."""
    mass, cap = nodes.fold(n), np.where(nodes.inside, np.inf, 0)
    for values, low, high in zip(features, nodes.low.T, nodes.high.T, strict=True):
        rise = nodes.fold(n * np.minimum(values - nodes.spread(low), cap))
        fall = nodes.fold(n * np.minimum(nodes.spread(high) - values, cap))
        least, most = nodes.fold(values, np.minimum), nodes.fold(values, np.maximum)
        pad = points.error * np.abs([low, high, least, most]).sum(axis=0) + UNDERFLOW
        low[:] = np.fmax(least, low + np.fmax(rise / mass - pad, 0))
        high[:] = np.fmin(most, high - np.fmax(fall / mass - pad, 0))


def _bound(points: Points, features: Floats, n: Floats, nodes: Nodes) -> Relaxed:
    """A floor under the reduced costs, less the threshold.

    As sum n (r - y) = 0, a block may be said to add a = base + n |x - c|^2 + multiplier n (r - y), for any
    multiplier of at least 0. A free block adds at least min(0, a), and that is at least its secant over the
    range of a. The sum is then a quadratic in c and linear in r, whose least value over the box has a closed
    form.
    """
    owns, bases, spread, fold = features[-1], points.bases[nodes.blocks], nodes.spread, nodes.fold
    middle, top = (nodes.low + nodes.high) / 2, nodes.high[:, -1]
    half = np.maximum(nodes.high - middle, middle - nodes.low)
    near, central, far = np.zeros((3, len(n)))
    offsets = [values - spread(middle[:, axis]) for axis, values in enumerate(features[:-1])]
    for axis, offset in enumerate(offsets):
        distance, reach = np.abs(offset), spread(half[:, axis])
        near += np.maximum(distance - reach, 0) ** 2
        central += distance**2
        far += (distance + reach) ** 2
    pull, farthest = spread(nodes.multipliers) * n, n * far
    base = bases + pull * (spread(middle[:, -1]) - owns)
    magnitudes = np.abs(bases) + farthest + pull * (spread(top) + owns)
    swing = pull * spread(half[:, -1]) + points.error * magnitudes + UNDERFLOW
    lows, highs = base + n * near - swing, base + farthest + swing
    shares = np.maximum(np.minimum(lows / (lows - highs), 1), nodes.inside)
    held = shares * n
    mass = fold(held)
    floor = points.constant - middle[:, -1] - np.abs(nodes.multipliers * mass - 1) * half[:, -1]
    floor += fold(shares * (base - np.maximum(highs, 0) * ~nodes.inside) + held * central)
    best = middle[:, :-1].copy()
    for axis, offset in enumerate(offsets):
        moment = fold(held * offset)
        shift = np.clip(np.where(mass > 0, moment / mass, 0), -half[:, axis], half[:, axis])
        floor += shift * (mass * shift - 2 * moment)
        best[:, axis] += shift
    floor -= 4 * points.error * (abs(points.constant) + top + fold(shares * magnitudes)) + UNDERFLOW
    return Relaxed(np.where(np.isfinite(floor), floor, -np.inf), mass, best, lows, highs, shares)


def _children(nodes: Nodes, kept: Bools, axis: Ints, chosen: Bools) -> list[Nodes]:
    """A node is halved along its axis, or else branches on its one chosen entry, or else is bounded again."""
    rows = np.flatnonzero(axis >= 0)
    low, high, halved = nodes.low.copy(), nodes.high.copy(), (rows, axis[rows])
    low[halved] = high[halved] = (low[halved] + high[halved]) / 2
    is_split = nodes.spread((axis >= 0) | nodes.fold(chosen, np.logical_or))
    return [
        replace(nodes, high=high).keeping(kept & is_split & ~chosen),
        replace(nodes, low=low, inside=nodes.inside | chosen).keeping(kept),
    ]


def _choose(
    blocks: Blocks, n: Floats, nodes: Nodes, relaxed: Relaxed, free: Bools, again: Bools
) -> tuple[Ints, Bools]:
    """An axis to halve (or -1) or a free entry to branch on, whichever wins back more. Never both."""
    low, high, rows, axes = nodes.low, nodes.high, np.arange(len(again)), nodes.low.shape[1]
    shares, widths, margin = relaxed.shares * free, high - low, -relaxed.floor
    losses = shares * np.maximum(relaxed.highs, 0)
    tilt = np.abs(nodes.multipliers * relaxed.mass - 1) * widths[:, -1] / 2
    loss = nodes.fold(losses) + tilt
    own_loss = tilt + nodes.multipliers * nodes.fold(shares * (1 - shares) * n) * widths[:, -1]
    if len(blocks.rivals):  # about what the floor owes to free blocks that cannot both be taken
        losses += np.minimum(gains := -shares * relaxed.lows, nodes.at_rivals(blocks, gains))
    axis = np.full(len(low), axes - 1)
    if axes > 1:
        axis = np.where(own_loss * axes < loss, widths[:, :-1].argmax(axis=1), axis)
    middle = (low[rows, axis] + high[rows, axis]) / 2
    on_worst = nodes.fold(losses, np.maximum) * axes > np.maximum(loss, margin / 4)
    repays = 3 * loss > np.maximum(margin, 8 * len(blocks) * UNDERFLOW)  # no smaller box wins back underflow
    on_box = ~again & ~on_worst & repays & (low[rows, axis] < middle) & (middle < high[rows, axis])
    scores = np.where(free, np.where(nodes.spread(on_worst), losses, n), -1)
    tops = np.flatnonzero(
        free & nodes.spread(~again & ~on_box) & (scores == nodes.spread(nodes.fold(scores, np.maximum)))
    )
    chosen = np.zeros_like(free)
    chosen[tops[np.diff(np.searchsorted(nodes.starts, tops, "right"), prepend=0) > 0]] = True
    return np.where(on_box, axis, -1), chosen


def _multipliers(points: Points, n: Floats, owns: Floats, nodes: Nodes, relaxed: Relaxed) -> Floats:
    """One over the relaxation's mass; more or less where its r lies below or above the box."""
    low, high, old, mass = nodes.low[:, -1], nodes.high[:, -1], nodes.multipliers, relaxed.mass
    own = nodes.fold(relaxed.shares * n * owns) / mass
    larger, smaller = np.minimum(1.5 * np.maximum(old, 1 / mass), 4 / mass), np.minimum(old, 1 / mass) / 1.5
    new = np.where(own < low, larger, np.where(own > high, smaller, 1 / mass))
    new = np.fmin(np.where(mass > 0, new, old / 2), 4 / points.lightest)
    return np.asarray(np.where(low < high, new, old))
