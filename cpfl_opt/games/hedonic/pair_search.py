"""The search on pairwise distances alone, in the terms of `search_stack`."""

import numpy as np

from cpfl_opt.games.hedonic.search_stack import (
    DEPTH,
    STEPS,
    THRESHOLD,
    Blocks,
    Search,
    as_features,
    consider,
    enter,
    fix,
    may_go_on,
    push,
    rounded,
)
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import UNDERFLOW, Floats, Ints
from cpfl_opt.numerics.kernels import Kernel, inner


def paired(blocks: Blocks, limit: Limit) -> tuple[Blocks, Floats]:
    """What two blocks add to N times a reduced cost. Each datum is shaded for the sums that it enters."""
    weights, points, error = blocks.weights, blocks.features[:, :-1], blocks.error
    bases = blocks.bases - error * np.abs(blocks.bases)
    pairs = np.empty((len(weights), len(weights)))
    for at, point in enumerate(points):
        limit.check()
        distances = ((points - point) ** 2).sum(axis=1) * (1 - error)
        pairs[at] = weights[at] * (weights * distances + bases) + weights * bases[at]
    pairs = np.minimum(pairs, pairs.T)
    np.fill_diagonal(pairs, 0)
    features = as_features(points, blocks.features[:, -1] * (1 + error))
    return blocks._replace(
        features=features, bases=bases, constant=blocks.constant - error * abs(blocks.constant)
    ), pairs


@inner
def _pair_bound(
    blocks: Blocks, pairs: Floats, order: Ints, inside: int, end: int, threshold: float, terms: Floats
) -> float:
    """A floor under N (reduced cost - threshold), a quadratic in the blocks' indicators.

    A negative pair is charged to its two blocks, half each, and then shifted to one with slack to spare.
    A positive pair of free blocks is dropped. `terms` gets each block's charge and its linear term.
    """
    charges, linear, shifts, last = terms[0], terms[1], terms[3], blocks.features.shape[1] - 1
    total, size = 0.0, 0.0
    for at in range(end):
        block = order[at]
        own = blocks.constant - threshold + blocks.bases[block] - blocks.features[block, last]
        term, shared = blocks.weights[block] * own, 0.0
        for other in range(min(at, inside)):
            term += pairs[block, order[other]]
        if at < inside:
            total += term
            continue
        for other in range(inside, end):
            shared += min(pairs[block, order[other]], 0.0)
        linear[block], charges[block], shifts[block] = term, term + shared / 2, 0.0
        size -= shared
    for at in range(inside, end):
        block = order[at]
        if charges[block] > 0:
            wanted = 0.0
            for other in range(inside, end):
                if charges[order[other]] < 0:
                    wanted -= min(pairs[block, order[other]], 0.0) / 2
            if wanted > 0:
                part = min(1.0, charges[block] / wanted)
                shifts[block] = -part * wanted
                for other in range(inside, end):
                    if charges[order[other]] < 0:
                        shifts[order[other]] -= part * min(pairs[block, order[other]], 0.0) / 2
    for at in range(inside, end):
        block = order[at]
        charges[block] += shifts[block]
        terms[2, block] = charges[block] < 0
        total += min(charges[block], 0.0)
        size -= min(linear[block], 0.0)
    return total - blocks.error * size - UNDERFLOW


@Kernel
def search_pairs(blocks: Blocks, pairs: Floats, search: Search) -> None:
    """Branch on blocks. `pairs` and the blocks are shaded down by all that rounding can add to their sums."""
    order = search.order
    terms = np.zeros((4, len(order)))
    marks, picked = np.zeros(len(order) + 1, dtype=np.int64), np.zeros(len(order), dtype=np.int64)
    while may_go_on(search):
        search.counters[DEPTH] -= 1
        top = search.counters[DEPTH]
        inside, end = enter(blocks, order, search.nodes[top], marks)
        search.counters[STEPS] -= end * end // 4 + 8
        threshold = search.numbers[top, THRESHOLD]
        if inside == end:
            consider(blocks, search, order[:end], threshold, marks)
            continue
        shaded = threshold + blocks.error * abs(threshold)
        bound = _pair_bound(blocks, pairs, order, inside, end, shaded, terms)
        if bound > 0:
            continue
        if not search.listing and terms[1, order[inside]] < 0:
            threshold = consider(
                blocks, search, rounded(order, inside, end, terms[2], picked), threshold, marks
            )
        free = end - inside
        inside, end = fix(order, inside, end, terms[0], terms[0], -bound * (1 + blocks.error))
        if end - inside < free:
            push(search, inside, end, -1, 1, threshold)
            continue
        worst = order[inside]
        for at in range(inside, end):
            worst = order[at] if terms[0, order[at]] < terms[0, worst] else worst
        push(search, inside, end, worst, 2, threshold)
