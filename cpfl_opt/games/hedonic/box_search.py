"""The search on boxes for a coalition's centroid and own term, in the terms of `search_stack`."""

import numpy as np

from cpfl_opt.games.hedonic.search_stack import (
    DEPTH,
    MOST_BOX_SPLITS,
    MULTIPLIER,
    STEPS,
    THRESHOLD,
    Blocks,
    Search,
    consider,
    enter,
    fix,
    may_go_on,
    push,
    rounded,
)
from cpfl_opt.numerics.arrays import UNDERFLOW, Floats, Ints
from cpfl_opt.numerics.kernels import Kernel, inner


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
    while may_go_on(search):
        search.counters[DEPTH] -= 1
        top = search.counters[DEPTH]
        inside, end = enter(blocks, order, search.nodes[top], marks)
        search.counters[STEPS] -= (end + 8) * (last + 1)
        box = search.boxes[top]
        threshold, multiplier = search.numbers[top, THRESHOLD], search.numbers[top, MULTIPLIER]
        if end == 0 or not _contract(blocks, order, inside, end, box):
            continue
        if inside == end:
            consider(blocks, search, order[:end], threshold, marks)
            continue
        bound, mass, own = _box_bound(blocks, order, inside, end, box, multiplier, terms)
        if bound > threshold:
            continue
        if not search.listing:
            threshold = consider(
                blocks, search, rounded(order, inside, end, terms[2], picked), threshold, marks
            )
            if bound > threshold:
                continue
        margin, free = (threshold - bound) * (1 + blocks.error), end - inside
        inside, end = fix(order, inside, end, terms[0], terms[1], margin)
        if mass > 0:
            _narrow(box, terms[6], np.sqrt(margin) / np.sqrt(mass), blocks.error)
        own_width = box[1, last] - box[0, last]
        if own_width > 0:
            following = _next_multiplier(multiplier, mass, own, box[0, last], box[1, last])
            search.numbers[top, MULTIPLIER] = min(following, 4 / lightest)
        if 3 * (end - inside) < 2 * free:
            push(search, inside, end, -1, 1, threshold)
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
            push(search, inside, end, worst, 2, threshold)
        elif 3 * (loss + tilt) > margin and box[0, axis] < middle < box[1, axis] and top < MOST_BOX_SPLITS:
            push(search, inside, end, -1, 2, threshold)
            search.boxes[top, 1, axis] = search.boxes[top + 1, 0, axis] = middle
        else:
            push(search, inside, end, _heaviest(blocks, order, inside, end), 2, threshold)
