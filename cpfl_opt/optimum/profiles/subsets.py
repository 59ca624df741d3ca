"""Coalitions of one size that are worth more than their members' prices, by branch and bound.

The agents are cut into ever narrower segments, and each step settles how many members come from each half
of one segment. Under any tangent to the worth, a segment gives at most the profits of its best so many
agents, so the least such sum over a few tangents bounds everything below a step.
"""

import heapq
import math

import numpy as np

from cpfl_opt.numerics.arrays import Bools, Floats, Ints
from cpfl_opt.numerics.kernels import Kernel, inner
from cpfl_opt.optimum.profiles.region import APART, TOGETHER


def segments(samples: Floats, named: int) -> Ints:
    """The start, middle and end of each segment that is cut, in the order of cutting.

    The first `named` agents come off one by one. The others ascend by samples, and the widest go first.
    """
    count = len(samples)
    cuts = [(at, at + 1, count) for at in range(min(named, count - 1))]
    waiting = [(0.0, named, count)] * (count - named > 1)
    while waiting:
        _, start, end = heapq.heappop(waiting)
        middle = start + int(samples[start:end].searchsorted((samples[start] + samples[end - 1]) / 2))
        middle = middle if start < middle < end else (start + end) // 2
        cuts.append((start, middle, end))
        for first, last in ((start, middle), (middle, end)):
            if last - first > 1:
                heapq.heappush(waiting, (samples[first] - samples[last - 1], first, last))
    return np.array(cuts, dtype=np.int64).reshape(-1, 3)


@inner
def _tabulate(cuts: Ints, profits: Floats, size: int) -> tuple[Floats, Ints]:
    """The best sums of 0, 1, ... profits, and where each cut's whole, left and right have theirs."""
    agents, tangents = profits.shape
    rows = 2 * agents + np.minimum(cuts[:, 2] - cuts[:, 0], size).sum() + len(cuts)
    best = np.full((rows, tangents), -np.inf)  # the last row is for `size` of all the agents
    row_of = 2 * np.arange(agents)
    for at in range(agents):
        for tangent in range(tangents):
            best[2 * at, tangent], best[2 * at + 1, tangent] = 0.0, profits[at, tangent]
    places, free = np.zeros((len(cuts), 3), dtype=np.int64), 2 * agents
    for level in range(len(cuts) - 1, -1, -1):
        start, middle, end = cuts[level]
        left, right = row_of[start], row_of[middle]
        for own in range(min(middle - start, size) + 1):
            for other in range(min(end - middle, size - own) + 1):
                for tangent in range(tangents):
                    both = best[left + own, tangent] + best[right + other, tangent]
                    best[free + own + other, tangent] = max(best[free + own + other, tangent], both)
        places[level, 0], places[level, 1], places[level, 2] = free, left, right
        row_of[start] = free
        free += min(end - start, size) + 1
    return best, places


@inner
def _conflicts(relations: Ints, counts: Ints, at: int) -> bool:
    """Whether a named agent's choice breaks a group with an earlier one."""
    for other in range(at):
        if relations[at, other] & APART and counts[at] + counts[other] == 2:
            return True
        if relations[at, other] & TOGETHER and counts[at] != counts[other]:
            return True
    return False


@inner
def _descend(bounds: Floats, level: int, best: Floats, whole: int, left: int, right: int) -> float:
    least = math.inf
    for tangent in range(bounds.shape[1]):
        bound = bounds[level, tangent] - best[whole, tangent] + best[left, tangent] + best[right, tangent]
        bounds[level + 1, tangent] = bound
        least = min(least, bound)
    return least


@inner
def _surplus(counts: Ints, samples: Floats, prices: Floats, curve: tuple[float, float, float, bool]) -> float:
    weight, charge, rate, linear = curve
    pooled, paid = 0.0, 0.0
    for at in range(len(counts)):
        pooled += counts[at] * samples[at]
        paid += counts[at] * prices[at]
    return weight * (1 + rate * pooled if linear else math.log1p(rate * pooled)) - charge - paid


@Kernel
def search(
    size: int,
    agents: tuple[Floats, Floats, Ints],
    cuts: Ints,
    tangents: tuple[Floats, Floats],
    curve: tuple[float, float, float, bool],
    threshold: float,
    effort: tuple[int, int, int],
    found: Bools,
    surpluses: Floats,
) -> tuple[int, float]:
    """Fill `found` with coalitions whose surplus exceeds the threshold.

    `agents` are samples, prices and the named ones' relations; `tangents` are intercepts and each agent's
    profits; `effort` is the dives, the steps of each, and a seed for their order. Returns how many were
    found, and a ceiling on every surplus if a dive saw them all.
    """
    samples, prices, relations = agents
    dives, most_steps, seed = effort
    best, places = _tabulate(cuts, tangents[1], size)
    depth, filled, ceiling = len(cuts), 0, math.inf
    bounds = np.empty((depth + 1, len(tangents[0])))
    for tangent in range(len(tangents[0])):
        bounds[0, tangent] = tangents[0][tangent] + best[len(best) - 1, tangent]
    counts = np.zeros(len(samples), dtype=np.int64)
    wholes, tried, firsts = np.zeros((3, depth + 1), dtype=np.int64)
    share = len(found) // dives
    for _ in range(dives):
        bar, top, hits, steps, level = threshold, threshold, 0, 0, 0
        counts[0], tried[0] = size, 0
        while level >= 0 and steps < most_steps:
            if level == depth:
                surplus = _surplus(counts, samples, prices, curve)
                if surplus > bar and not (len(relations) > depth and _conflicts(relations, counts, depth)):
                    for at in range(len(counts)):
                        found[filled + hits % share, at] = counts[at] > 0
                    surpluses[filled + hits % share] = surplus
                    hits, top = hits + 1, max(top, surplus)
                    bar = (threshold + top) / 2
                level -= 1
                continue
            start, middle, end = cuts[level]
            if tried[level] == 0:
                seed = seed * 48271 % 2147483647
                wholes[level], firsts[level] = counts[start], seed
            whole = wholes[level]
            fewest = max(0, whole - (end - middle))
            options = min(whole, middle - start) - fewest + 1
            if tried[level] == options:
                counts[start] = whole
                level -= 1
                continue
            own = fewest + (firsts[level] + tried[level]) % options
            tried[level] += 1
            steps += 1
            counts[start], counts[middle] = own, whole - own
            if level < len(relations) and _conflicts(relations, counts, level):
                continue
            at_whole, at_left, at_right = places[level]
            if _descend(bounds, level, best, at_whole + whole, at_left + own, at_right + whole - own) > bar:
                level += 1
                tried[level] = 0
        filled += min(hits, share)
        if level < 0:
            ceiling = min(ceiling, top)
            if hits <= share:
                break
    return filled, ceiling
