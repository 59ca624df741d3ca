"""List a hedonic game's coalitions by branching on boxes for their centroid c and for r = V Q / N.

A node stands for the coalitions that hold its `inside` blocks, some of its `free` ones and no others, and
whose means (c, r) lie in its box. Only `_expand` discards any; how a node is split needs no
trust.
"""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from cpfl_opt.checker.lists._blocks import Blocks, Nodes, Stack, branch, select
from cpfl_opt.checker.lists._points import Points
from cpfl_opt.checker.pricing import Pricing
from cpfl_opt.checker.reading import UNDERFLOW, Bools, Floats, Ints, Members, record

_BATCH = 512


class Relaxed(NamedTuple):
    """One row a node; where there are columns, one for each block in use."""

    floor: Floats
    lows: Floats
    highs: Floats
    """The range, over the box, of what a block adds."""
    shares: Floats
    mass: Floats
    best: Floats
    """Away from this centroid, the floor rises by at least the mass times the squared distance."""


def candidates(pricing: Pricing, threshold: Fraction, evidence: Any) -> Iterator[Members]:
    record(evidence, "the list", ["method"])
    blocks = Blocks(pricing)
    if len(blocks) == 0 or (points := Points(pricing, threshold, blocks)).plainly_beyond():
        return
    features = np.column_stack([points.points, points.owns])
    everyone = np.ones((1, len(blocks)), dtype=np.bool_)
    stack = Stack(pricing.game.work, min(_BATCH, (1 << 22) // features.size))
    stack.push((~everyone, everyone, features.min(axis=0)[None], features.max(axis=0)[None], np.zeros(1)))
    for nodes in stack:
        nodes = select(nodes, blocks.resolve(*nodes[:2]) & (nodes[0] | nodes[1]).any(axis=1))
        if len(nodes[0]):
            with np.errstate(all="ignore"):  # a comparison with NaN discards nothing
                finished, children = _expand(points, features, blocks, nodes)
            yield from blocks.coalitions(finished)
            for some in children:
                stack.push(some)


def _expand(points: Points, features: Floats, blocks: Blocks, nodes: Nodes) -> tuple[Bools, list[Nodes]]:
    """The coalitions that the nodes have narrowed down to, and the children of the other nodes."""
    used = np.flatnonzero((nodes[0] | nodes[1]).any(axis=0))
    inside, free, low, high, multipliers = nodes
    _contract(points, features[used], points.weights[used], inside[:, used], free[:, used], low, high)
    relaxed = _bound(points, used, inside[:, used], free[:, used], low, high, multipliers)
    alive = ~(relaxed.floor > 0) & ~(low > high).any(axis=1)
    finished, going_on = inside[alive & ~free.any(axis=1)], alive & free.any(axis=1)
    nodes, relaxed = select(nodes, going_on), Relaxed(*select(relaxed, going_on))
    inside, free = nodes[:2]
    # Taking a block raises the floor by at least its low, and dropping it by at least minus its high.
    margin, was_free = -relaxed.floor[:, None] * (1 + points.error), free[:, used]
    taken, dropped = was_free & (relaxed.highs < -margin), was_free & (relaxed.lows > margin)
    inside[:, used] |= taken
    free[:, used] = was_free & ~taken & ~dropped
    low, high = nodes[2][:, :-1], nodes[3][:, :-1]
    radius = np.sqrt(margin) / np.sqrt(relaxed.mass[:, None])
    radius = radius + points.error * (radius + np.abs(low) + np.abs(high))
    low[:], high[:] = np.fmax(low, relaxed.best - radius), np.fmin(high, relaxed.best + radius)
    shrunk = 3 * free.sum(axis=1) < 2 * was_free.sum(axis=1)
    return finished, _split(points, blocks, used, nodes, relaxed, shrunk)


def _contract(
    points: Points, features: Floats, weights: Floats, inside: Bools, free: Bools, low: Floats, high: Floats
) -> None:
    """A mean lies among its terms, and sum n (y - end) / N bounds its distance from an end of the box."""
    present = inside | free
    held, optional = inside * weights, free * weights
    mass = present @ weights
    for axis, values in enumerate(features.T):
        over_low, over_high = values - low[:, axis, None], values - high[:, axis, None]
        rise = _dots(held, over_low) + _dots(optional, np.minimum(over_low, 0))
        fall = _dots(held, over_high) + _dots(optional, np.maximum(over_high, 0))
        order = np.argsort(values)
        ranked = present[:, order]
        least, most = values[order[ranked.argmax(axis=1)]], values[order[-1 - ranked[:, ::-1].argmax(axis=1)]]
        pad = points.error * np.abs([low[:, axis], high[:, axis], least, most]).sum(axis=0) + UNDERFLOW
        low[:, axis] = np.fmax(least, low[:, axis] + np.fmax(rise / mass - pad, 0))
        high[:, axis] = np.fmin(most, high[:, axis] + np.fmin(fall / mass + pad, 0))


def _bound(
    points: Points, used: Ints, inside: Bools, free: Bools, low: Floats, high: Floats, multipliers: Floats
) -> Relaxed:
    """A floor under the reduced costs, less the threshold.

    As sum n (r - y) = 0, a block may be said to add a = base + n |x - c|^2 + multiplier n (r - y), for any
    multiplier of at least 0. A free block adds at least min(0, a), and that is at least its secant over the
    range of a. The sum is then a quadratic in c and linear in r, whose least value over the box has a closed
    form.
    """
    n, owns, bases = points.weights[used], points.owns[used], points.bases[used]
    middle = (low + high) / 2
    half = np.maximum(high - middle, middle - low)
    near, central, far = np.zeros((3, *inside.shape))
    offsets = [values - middle[:, axis, None] for axis, values in enumerate(points.points[used].T)]
    for axis, offset in enumerate(offsets):
        distance = np.abs(offset)
        near += np.maximum(distance - half[:, axis, None], 0) ** 2
        central += distance**2
        far += (distance + half[:, axis, None]) ** 2
    pull, farthest = multipliers[:, None] * n, n * far
    base = bases + pull * (middle[:, -1, None] - owns)
    magnitudes = np.abs(bases) + farthest + pull * (high[:, -1, None] + owns)
    swing = pull * half[:, -1, None] + points.error * magnitudes + UNDERFLOW
    lows, highs = base + n * near - swing, base + farthest + swing
    shares = np.clip(lows / (lows - highs), 0, 1) * free + inside
    held, mass = shares * n, shares @ n
    floor = points.constant - middle[:, -1] - np.abs(multipliers * mass - 1) * half[:, -1]
    floor += _dots(shares, base - np.maximum(highs, 0) * free) + _dots(held, central)
    best = middle[:, :-1].copy()
    for axis, offset in enumerate(offsets):
        moment = _dots(held, offset)
        shift = np.clip(np.where(mass > 0, moment / mass, 0), -half[:, axis], half[:, axis])
        floor += shift * (mass * shift - 2 * moment)
        best[:, axis] += shift
    floor -= 4 * points.error * (abs(points.constant) + high[:, -1] + _dots(shares, magnitudes)) + UNDERFLOW
    return Relaxed(np.where(np.isfinite(floor), floor, -np.inf), lows, highs, shares, mass, best)


def _split(
    points: Points, blocks: Blocks, used: Ints, nodes: Nodes, relaxed: Relaxed, again: Bools
) -> list[Nodes]:
    """Halve the box or branch on a block, whichever wins back more. Some nodes are just bounded again."""
    inside, free, low, high, multipliers = nodes
    n, rows, axes = points.weights[used], np.arange(len(low)), low.shape[1]
    shares, widths, margin = relaxed.shares * free[:, used], high - low, -relaxed.floor
    losses, mass = shares * np.maximum(relaxed.highs, 0), relaxed.mass
    tilt = np.abs(multipliers * mass - 1) * widths[:, -1] / 2
    loss, own_loss = (
        losses.sum(axis=1) + tilt,
        tilt + multipliers * (shares * (1 - shares) @ n) * widths[:, -1],
    )
    losses += _clashes(blocks, used, -shares * relaxed.lows)
    axis = np.full(len(low), axes - 1)
    if axes > 1:
        axis = np.where(own_loss * axes < loss, widths[:, :-1].argmax(axis=1), axis)
    middle = (low[rows, axis] + high[rows, axis]) / 2
    on_worst = losses.max(axis=1, initial=0) * axes > np.maximum(loss, margin / 4)
    repays = 3 * loss > np.maximum(margin, 8 * len(used) * UNDERFLOW)  # no smaller box wins back underflow
    on_box = ~again & ~on_worst & repays & (low[rows, axis] < middle) & (middle < high[rows, axis])
    scores = np.where(free[:, used], np.where(on_worst[:, None], losses, n), -1)
    nodes = inside, free, low, high, _multipliers(points, used, nodes, relaxed.shares)
    halves = tuple(np.repeat(array[on_box], 2, axis=0) for array in nodes)
    firsts = 2 * np.arange(np.count_nonzero(on_box))
    halves[3][firsts, axis[on_box]] = halves[2][firsts + 1, axis[on_box]] = middle[on_box]
    on_block = ~again & ~on_box
    return [
        halves,
        branch(select(nodes, on_block), used[scores.argmax(axis=1)][on_block]),
        select(nodes, again),
    ]


def _clashes(blocks: Blocks, used: Ints, gains: Floats) -> "Floats | float":
    """About what the floor owes to free blocks that cannot both be taken."""
    if len(blocks.rivals) == 0:
        return 0.0
    _, columns, rivals = np.intersect1d(used, blocks.rivals, return_indices=True)
    clashes = np.zeros_like(gains)
    clashes[:, columns] = np.minimum(
        gains[:, columns], gains[:, columns] @ blocks.conflicts[np.ix_(rivals, rivals)]
    )
    return clashes


def _multipliers(points: Points, used: Ints, nodes: Nodes, shares: Floats) -> Floats:
    """One over the relaxation's mass; more or less where its r lies below or above the box."""
    _, _, low, high, old = nodes
    mass = shares @ points.weights[used]
    own = shares @ (points.weights * points.owns)[used] / mass
    larger, smaller = np.minimum(1.5 * np.maximum(old, 1 / mass), 4 / mass), np.minimum(old, 1 / mass) / 1.5
    new = np.where(own < low[:, -1], larger, np.where(own > high[:, -1], smaller, 1 / mass))
    new = np.fmin(np.where(mass > 0, new, old / 2), 4 / points.weights.min())
    return np.asarray(np.where(low[:, -1] < high[:, -1], new, old))


def _dots(left: Floats, right: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", left, right))
