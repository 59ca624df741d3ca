"""List a hedonic game's coalitions on pairwise distances D alone.

N times (reduced cost - threshold) is at least the sum of n (constant + base - y) over a coalition's blocks,
and of n n' D + n base' + n' base over its pairs of blocks. A node has blocks that are inside, free or out.
"""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from cpfl_opt.checker.lists._blocks import Blocks, Stack, branch, select
from cpfl_opt.checker.lists._points import Points
from cpfl_opt.checker.pricing import Pricing
from cpfl_opt.checker.reading import UNDERFLOW, Bools, Floats, Members
from cpfl_opt.checker.work import Work


def candidates(pricing: Pricing, threshold: Fraction) -> Iterator[Members]:
    blocks, work = Blocks(pricing), pricing.game.work
    if len(blocks) == 0 or (points := Points(pricing, threshold, blocks)).plainly_beyond():
        return
    singles, pairs = _terms(points, work)
    gains, everyone = np.maximum(-pairs, 0) / 2, np.ones((1, len(blocks)), dtype=np.bool_)
    stack = Stack(work, (1 << 16) // len(blocks))
    stack.push((~everyone, everyone))
    for nodes in stack:
        inside, free = select(nodes, blocks.resolve(*nodes))
        with np.errstate(all="ignore"):  # a comparison with NaN discards nothing
            floor, charges = _bound(singles, pairs, gains, inside, free, points.error)
        alive = ~(floor > 0)
        yield from blocks.coalitions(inside[alive & ~free.any(axis=1)])
        inside, free, floor, charges = select((inside, free, floor, charges), alive & free.any(axis=1))
        settled = free & (np.abs(charges) > -floor[:, None] * (1 + points.error))
        inside, free, again = inside | settled & (charges < 0), free & ~settled, settled.any(axis=1)
        worst = np.where(free, np.fmin(charges, 1e308), np.inf).argmin(axis=1)
        stack.push(branch((inside[~again], free[~again]), worst[~again]))
        stack.push((inside[again], free[again]))


def _terms(points: Points, work: Work) -> tuple[Floats, Floats]:
    """Each datum is shaded by all that rounding can add to a sum that it enters."""
    n, error = points.weights, points.error
    work.hold(len(n) ** 2, "distances", 1 << 25)
    constant, bases = (
        points.constant - error * abs(points.constant),
        points.bases - error * np.abs(points.bases),
    )
    pairs = np.empty((len(n), len(n)))
    for at, point in enumerate(work.each(points.points)):
        distances = ((points.points - point) ** 2).sum(axis=1)
        pairs[at] = n[at] * n * (distances * (1 - error)) + (n[at] * bases + bases[at] * n)
    np.fill_diagonal(pairs, 0)
    return n * (constant + bases - points.owns * (1 + error)), pairs


def _bound(
    singles: Floats, pairs: Floats, gains: Floats, inside: Bools, free: Bools, error: float
) -> tuple[Floats, Floats]:
    """A floor for each node, and charges: a coalition exceeds the floor by each that it pays or forgoes.

    Of pairs of free blocks, a positive one is dropped, and a negative one is at least its two parts charged
    to the two blocks. They start with half each. Then a block with a positive charge takes over from needy
    ones.
    """
    towards = inside @ pairs
    linear, hopes = singles + towards, free @ gains
    charges = linear - hopes
    needy = free & (charges < 0)
    wanted = needy @ gains
    parts = np.where(free & ~needy & (wanted > 0), np.minimum(1, charges / wanted), 0)
    charges += needy * (parts @ gains) - parts * wanted
    floor = (inside * (singles + towards / 2) + free * np.minimum(charges, 0)).sum(axis=1)
    floor -= error * (free * (2 * hopes - np.minimum(linear, 0))).sum(axis=1) + UNDERFLOW
    return np.where(np.isfinite(floor), floor, -np.inf), charges
