"""What the depth-first searches of a hedonic game's coalitions by reduced cost share.

A coalition of blocks, with weights n, points x and `own` terms y, has the reduced cost

    constant + sum(base) + sum(n |x - c|^2) - r,

where the centroid c and r are the n-weighted means of x and of y. A node of a search has blocks that are
inside, free or out: `order[:inside]`, `order[inside:end]` and the rest. Its children permute only its free
blocks. A search either lists all coalitions up to a threshold, or seeks a floor: then each coalition that it
finds lowers the threshold of the nodes below.
"""

from typing import NamedTuple

import numpy as np

from cpfl_opt.numerics.arrays import UNDERFLOW, Floats, Ints
from cpfl_opt.numerics.kernels import inner

MOST_BOX_SPLITS = 2000
_OVERSHOOT = 1.3
"""A floor may lie so many times lower than the best coalition found."""

INSIDE, END, BRANCH, TAKEN = 0, 1, 2, 3
THRESHOLD, MULTIPLIER = 0, 1
DEPTH, FOUND, STEPS = 0, 1, 2


class Blocks(NamedTuple):
    weights: Floats
    features: Floats
    """A row for each block: its point, then its own term."""
    bases: Floats
    constant: float
    conflict_starts: Ints
    conflicts: Ints
    error: float
    """Covers the relative rounding error of any sum here, as a share of its terms' magnitudes."""


def as_features(points: Floats, owns: Floats) -> Floats:
    """Always in one memory layout, as each layout is compiled anew."""
    return np.ascontiguousarray(np.column_stack([points, owns]))


class Search(NamedTuple):
    order: Ints
    nodes: Ints
    """The stack: INSIDE, END, and a BRANCH block (or -1) that is still to be TAKEN or dropped."""
    numbers: Floats
    """For each node its THRESHOLD and MULTIPLIER."""
    boxes: Floats
    """For each node, the low and the high ends of the features' means."""
    counters: Ints
    """The DEPTH of the stack, the coalitions FOUND, and the STEPS left before a pause."""
    floor: Floats
    starts: Ints
    members: Ints
    listing: bool


def root(blocks: Blocks, threshold: float, listing: bool, boxed: bool) -> Search:
    """The search before its first step."""
    count = len(blocks.weights)
    depth, features = count + MOST_BOX_SPLITS + 2, blocks.features[:, : None if boxed else 0]
    nodes, numbers = np.zeros((depth, 4), dtype=np.int64), np.zeros((depth, 2))
    boxes = np.zeros((depth, 2, features.shape[1]))
    nodes[0], numbers[0], boxes[0] = (
        (0, count, -1, 0),
        (threshold, 0),
        (features.min(axis=0), features.max(axis=0)),
    )
    starts, members = np.zeros(1 << 12, dtype=np.int64), np.zeros(count + (1 << 17), dtype=np.int64)
    counters, floor = np.array([1, 0, 0]), np.array([threshold])
    return Search(np.arange(count), nodes, numbers, boxes, counters, floor, starts, members, listing)


@inner
def may_go_on(search: Search) -> bool:
    found = search.counters[FOUND]
    has_room = found + 1 < len(search.starts) and search.starts[found] + len(search.order) <= len(
        search.members
    )
    return bool(has_room and search.counters[DEPTH] > 0 and search.counters[STEPS] > 0)


@inner
def enter(blocks: Blocks, order: Ints, node: Ints, marks: Ints) -> tuple[int, int]:
    """Carry out a node's branch and drop the blocks in conflict. The end is 0 if nothing is left."""
    inside, end = node[INSIDE], node[END]
    if node[BRANCH] >= 0:
        at = inside
        while order[at] != node[BRANCH]:
            at += 1
        to = inside if node[TAKEN] else end - 1
        order[at], order[to] = order[to], order[at]
        inside, end = inside + node[TAKEN], end - 1 + node[TAKEN]
    if len(blocks.conflicts):
        marks[-1] += 1
        for at in range(inside):
            for link in range(blocks.conflict_starts[order[at]], blocks.conflict_starts[order[at] + 1]):
                marks[blocks.conflicts[link]] = marks[-1]
        for at in range(end - 1, -1, -1):
            if marks[order[at]] == marks[-1]:
                if at < inside:
                    return 0, 0
                end -= 1
                order[at], order[end] = order[end], order[at]
    return inside, end


@inner
def fix(order: Ints, inside: int, end: int, lows: Floats, highs: Floats, margin: float) -> tuple[int, int]:
    """Settle each block whose taking (lows) or dropping (-highs) alone costs more than the margin."""
    at = inside
    while at < end:
        block = order[at]
        if lows[block] > margin:
            end -= 1
            order[at], order[end] = order[end], block
        else:
            if highs[block] < -margin:
                order[at], order[inside] = order[inside], block
                inside += 1
            at += 1
    return inside, end


@inner
def _reduced_cost(blocks: Blocks, members: Ints) -> float:
    """From below. The scatter is taken about a rounded centroid, and then corrected for that."""
    weights, features, last = blocks.weights, blocks.features, blocks.features.shape[1] - 1
    mass, own, total, size = 0.0, 0.0, blocks.constant, abs(blocks.constant)
    for block in members:
        mass += weights[block]
        own += weights[block] * features[block, last]
        total += blocks.bases[block]
        size += abs(blocks.bases[block])
    for axis in range(last):
        centre, moment, scatter = 0.0, 0.0, 0.0
        for block in members:
            centre += weights[block] * features[block, axis]
        centre /= mass
        for block in members:
            offset = features[block, axis] - centre
            moment += weights[block] * offset
            scatter += weights[block] * offset * offset
        total += scatter - moment * (moment / mass)
        size += scatter
    return total - own / mass - blocks.error * (size + own / mass) - UNDERFLOW


@inner
def consider(blocks: Blocks, search: Search, members: Ints, threshold: float, marks: Ints) -> float:
    """Record a coalition that keeps the rules and is within the threshold. Returns the new threshold."""
    if len(members) == 0:
        return threshold
    if len(blocks.conflicts):
        marks[-1] += 1
        for block in members:
            if marks[block] == marks[-1]:
                return threshold
            for link in range(blocks.conflict_starts[block], blocks.conflict_starts[block + 1]):
                marks[blocks.conflicts[link]] = marks[-1]
    cost = _reduced_cost(blocks, members)
    if cost > threshold:
        return threshold
    found = search.counters[FOUND]
    for at in range(len(members)):
        search.members[search.starts[found] + at] = members[at]
    search.starts[found + 1] = search.starts[found] + len(members)
    search.counters[FOUND] += 1
    if search.listing:
        return threshold
    search.floor[0] = min(search.floor[0], _OVERSHOOT * cost)
    return _OVERSHOOT * cost


@inner
def rounded(order: Ints, inside: int, end: int, shares: Floats, picked: Ints) -> Ints:
    count = 0
    for at in range(end):
        if at < inside or shares[order[at]] > 0.5:
            picked[count] = order[at]
            count += 1
    return picked[:count]


@inner
def push(search: Search, inside: int, end: int, branch: int, copies: int, threshold: float) -> None:
    """Put so many children in the place of the node that was just taken off the stack."""
    top = search.counters[DEPTH]
    for taken in range(copies):
        node = search.nodes[top + taken]
        node[INSIDE], node[END], node[BRANCH], node[TAKEN] = inside, end, branch, taken
        search.numbers[top + taken, THRESHOLD] = threshold
        search.numbers[top + taken, MULTIPLIER] = search.numbers[top, MULTIPLIER]
        for axis in range(search.boxes.shape[2]):
            search.boxes[top + taken, 0, axis] = search.boxes[top, 0, axis]
            search.boxes[top + taken, 1, axis] = search.boxes[top, 1, axis]
    search.counters[DEPTH] += copies
