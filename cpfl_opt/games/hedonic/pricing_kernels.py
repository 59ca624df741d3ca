"""Searching a hedonic game's coalitions by reduced cost, depth first.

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
from cpfl_opt.numerics.kernels import Kernel, inner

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


@inner
def _may_go_on(search: Search) -> bool:
    found = search.counters[FOUND]
    has_room = found + 1 < len(search.starts) and search.starts[found] + len(search.order) <= len(
        search.members
    )
    return bool(has_room and search.counters[DEPTH] > 0 and search.counters[STEPS] > 0)


@inner
def _enter(blocks: Blocks, order: Ints, node: Ints, marks: Ints) -> tuple[int, int]:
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
def _fix(order: Ints, inside: int, end: int, lows: Floats, highs: Floats, margin: float) -> tuple[int, int]:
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
def _consider(blocks: Blocks, search: Search, members: Ints, threshold: float, marks: Ints) -> float:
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
def _rounded(order: Ints, inside: int, end: int, shares: Floats, picked: Ints) -> Ints:
    count = 0
    for at in range(end):
        if at < inside or shares[order[at]] > 0.5:
            picked[count] = order[at]
            count += 1
    return picked[:count]


@inner
def _push(search: Search, inside: int, end: int, branch: int, copies: int, threshold: float) -> None:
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


@inner
def _contract(blocks: Blocks, order: Ints, inside: int, end: int, box: Floats) -> bool:
    """Shrink the box to the means that the node's coalitions can have. False if it holds none."""
    for axis in range(box.shape[1]):
        low, high = box[0, axis], box[1, axis]
        mass, above_low, above_high, least, most = 0.0, 0.0, 0.0, np.inf, -np.inf
        for at in range(end):
            weight, feature = blocks.weights[order[at]], blocks.features[order[at], axis]
            mass += weight
            least, most = min(least, feature), max(most, feature)
            above_low += weight * (feature - low if at < inside else min(feature - low, 0.0))
            above_high += weight * (feature - high if at < inside else max(feature - high, 0.0))
        pad = blocks.error * (abs(low) + abs(high) + abs(least) + abs(most)) + UNDERFLOW
        box[0, axis] = max(least, low + max(above_low / mass - pad, 0.0))
        box[1, axis] = min(most, high + min(above_high / mass + pad, 0.0))
        if box[0, axis] > box[1, axis]:
            return False
    return True


@inner
def _box_bound(
    blocks: Blocks, order: Ints, inside: int, end: int, box: Floats, multiplier: float, terms: Floats
) -> tuple[float, float, float]:
    """A floor under the coalitions whose means are in the box; and the relaxation's mass and mean own term.

    As sum n (r - y) = 0, a block adds a = base + n |x - c|^2 + multiplier n (r - y). For a free block,
    min(0, a) is at least its secant over the range of a. `terms` gets that range, the secant's slope,
    and the best centroid.
    """
    weights, features, last = blocks.weights, blocks.features, box.shape[1] - 1
    middles, halves, moments = terms[4], terms[5], terms[6]
    for axis in range(last + 1):
        middles[axis], moments[axis] = (box[0, axis] + box[1, axis]) / 2, 0.0
        halves[axis] = max(box[1, axis] - middles[axis], middles[axis] - box[0, axis])
    mass, own, total, size = 0.0, 0.0, blocks.constant - middles[last], abs(blocks.constant) + box[1, last]
    for at in range(end):
        block = order[at]
        weight, near, central, far = weights[block], 0.0, 0.0, 0.0
        for axis in range(last):
            offset = abs(features[block, axis] - middles[axis])
            gap, reach = max(offset - halves[axis], 0.0), offset + halves[axis]
            near, central, far = near + gap * gap, central + offset * offset, far + reach * reach
        pull = multiplier * weight
        base = blocks.bases[block] + pull * (middles[last] - features[block, last])
        magnitude = abs(blocks.bases[block]) + weight * far + pull * (box[1, last] + features[block, last])
        swing = pull * halves[last] + blocks.error * magnitude + UNDERFLOW
        low, high = base + weight * near - swing, base + weight * far + swing
        share = 1.0 if at < inside or high <= 0 else 0.0 if low >= 0 else low / (low - high)
        terms[0, block], terms[1, block], terms[2, block] = low, high, share
        if share > 0:
            total += share * (base + weight * central - (0.0 if at < inside else max(high, 0.0)))
            size += share * magnitude
            mass += share * weight
            own += share * weight * features[block, last]
            for axis in range(last):
                moments[axis] += share * weight * (features[block, axis] - middles[axis])
    total -= abs(multiplier * mass - 1) * halves[last]
    if mass > 0:
        for axis in range(last):
            shift = min(max(moments[axis] / mass, -halves[axis]), halves[axis])
            total += shift * (mass * shift - 2 * moments[axis])
            moments[axis] = middles[axis] + shift
    return total - 4 * blocks.error * size - UNDERFLOW, mass, own / mass if mass > 0 else 0.0


@inner
def _narrow(box: Floats, best: Floats, radius: float, error: float) -> None:
    """Away from the best centroid the bound rises by mass |c - best|^2, so c lies within a radius."""
    for axis in range(box.shape[1] - 1):
        reach = radius + error * (radius + abs(box[0, axis]) + abs(box[1, axis]))
        box[0, axis] = max(box[0, axis], best[axis] - reach)
        box[1, axis] = min(box[1, axis], best[axis] + reach)


@inner
def _losses(
    blocks: Blocks, order: Ints, inside: int, end: int, terms: Floats, marks: Ints
) -> tuple[float, float, int, float]:
    """What the secants may lose, the weight that straddles, and the block that loses most, with its loss."""
    lows, highs, shares = terms[0], terms[1], terms[2]
    marks[-1] += 1
    if len(blocks.conflicts):
        for at in range(inside, end):
            marks[order[at]] = marks[-1]
    total, straddling, worst, worst_loss = 0.0, 0.0, order[inside], 0.0
    for at in range(inside, end):
        block = order[at]
        loss = shares[block] * max(highs[block], 0.0)
        total += loss
        straddling += shares[block] * (1 - shares[block]) * blocks.weights[block]
        for link in range(blocks.conflict_starts[block], blocks.conflict_starts[block + 1]):
            rival = blocks.conflicts[link]
            if marks[rival] == marks[-1]:
                loss += min(-shares[block] * lows[block], -shares[rival] * lows[rival])
        if loss > worst_loss:
            worst, worst_loss = block, loss
    return total, straddling, worst, worst_loss


@inner
def _heaviest(blocks: Blocks, order: Ints, inside: int, end: int) -> int:
    best = order[inside]
    for at in range(inside, end):
        if blocks.weights[order[at]] > blocks.weights[best]:
            best = order[at]
    return int(best)


@inner
def _next_multiplier(multiplier: float, mass: float, own: float, low: float, high: float) -> float:
    """Any multiplier is valid. One over the mass is best, unless the relaxation's r lies outside the box."""
    if mass <= 0:
        return multiplier / 2
    if own < low:
        return min(1.5 * max(multiplier, 1 / mass), 4 / mass)
    return min(multiplier, 1 / mass) / 1.5 if own > high else 1 / mass


@Kernel
def search_boxes(blocks: Blocks, search: Search) -> None:
    """Branch on boxes for the means, and on a block where that gains more."""
    order, last = search.order, blocks.features.shape[1] - 1
    terms = np.zeros((7, max(len(order), last + 1)))
    marks, picked = np.zeros(len(order) + 1, dtype=np.int64), np.zeros(len(order), dtype=np.int64)
    lightest = blocks.weights.min()
    while _may_go_on(search):
        search.counters[DEPTH] -= 1
        top = search.counters[DEPTH]
        inside, end = _enter(blocks, order, search.nodes[top], marks)
        search.counters[STEPS] -= (end + 8) * (last + 1)
        box, threshold, multiplier = search.boxes[top], search.numbers[top, 0], search.numbers[top, 1]
        if end == 0 or not _contract(blocks, order, inside, end, box):
            continue
        if inside == end:
            _consider(blocks, search, order[:end], threshold, marks)
            continue
        bound, mass, own = _box_bound(blocks, order, inside, end, box, multiplier, terms)
        if bound > threshold:
            continue
        if not search.listing:
            threshold = _consider(
                blocks, search, _rounded(order, inside, end, terms[2], picked), threshold, marks
            )
            if bound > threshold:
                continue
        margin, free = (threshold - bound) * (1 + blocks.error), end - inside
        inside, end = _fix(order, inside, end, terms[0], terms[1], margin)
        if mass > 0:
            _narrow(box, terms[6], np.sqrt(margin) / np.sqrt(mass), blocks.error)
        own_width = box[1, last] - box[0, last]
        if own_width > 0:
            following = _next_multiplier(multiplier, mass, own, box[0, last], box[1, last])
            search.numbers[top, MULTIPLIER] = min(following, 4 / lightest)
        if 3 * (end - inside) < 2 * free:
            _push(search, inside, end, -1, 1, threshold)
            continue
        loss, straddling, worst, worst_loss = _losses(blocks, order, inside, end, terms, marks)
        tilt = abs(multiplier * mass - 1) * own_width / 2
        own_loss = tilt + multiplier * straddling * own_width
        axis = last
        if last > 0 and own_loss * (last + 1) < loss + tilt:
            axis = 0
            for other in range(last):
                axis = other if box[1, other] - box[0, other] > box[1, axis] - box[0, axis] else axis
        middle = (box[0, axis] + box[1, axis]) / 2
        if worst_loss * (last + 1) > max(loss + tilt, margin / 4):
            _push(search, inside, end, worst, 2, threshold)
        elif 3 * (loss + tilt) > margin and box[0, axis] < middle < box[1, axis] and top < MOST_BOX_SPLITS:
            _push(search, inside, end, -1, 2, threshold)
            search.boxes[top, 1, axis] = search.boxes[top + 1, 0, axis] = middle
        else:
            _push(search, inside, end, _heaviest(blocks, order, inside, end), 2, threshold)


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
    while _may_go_on(search):
        search.counters[DEPTH] -= 1
        top = search.counters[DEPTH]
        inside, end = _enter(blocks, order, search.nodes[top], marks)
        search.counters[STEPS] -= end * end // 4 + 8
        threshold = search.numbers[top, THRESHOLD]
        if inside == end:
            _consider(blocks, search, order[:end], threshold, marks)
            continue
        shaded = threshold + blocks.error * abs(threshold)
        bound = _pair_bound(blocks, pairs, order, inside, end, shaded, terms)
        if bound > 0:
            continue
        if not search.listing and terms[1, order[inside]] < 0:
            threshold = _consider(
                blocks, search, _rounded(order, inside, end, terms[2], picked), threshold, marks
            )
        free = end - inside
        inside, end = _fix(order, inside, end, terms[0], terms[0], -bound * (1 + blocks.error))
        if end - inside < free:
            _push(search, inside, end, -1, 1, threshold)
            continue
        worst = order[inside]
        for at in range(inside, end):
            worst = order[at] if terms[0, order[at]] < terms[0, worst] else worst
        _push(search, inside, end, worst, 2, threshold)
