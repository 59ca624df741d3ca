"""Tangents for data that comes in modes, such as small and large organisations.

A coalition's samples then lie near one of a few levels, by how many members it has from each mode. One
tangent cannot serve all levels, and one that is slightly off serves none, so each gets its own.
"""

from itertools import combinations

import numpy as np

from cpfl_opt.numerics.arrays import Floats, Ints
from cpfl_opt.optimum.profiles.model import Model

_MOST_MODES = 4
_MOST_PATTERNS = 2000
_MOST_ANCHORS = 24
_HALVINGS = 22


def mode_anchors(
    model: Model, size: int, samples: Floats, prices: Floats, anchors: Floats, threshold: float
) -> Floats:
    """The best anchor for each way to draw from the modes that the given anchors leave above a threshold."""
    order = np.argsort(samples)
    ends = _mode_ends(samples[order], size)
    modes = list(zip(np.split(samples[order], ends), np.split(prices[order], ends), strict=True))
    patterns = _patterns(size, [len(own) for own, _ in modes])
    intercepts, slopes = model.tangents(size, anchors)
    best = [_best_sums(*mode, slopes)[0][:, counts] for mode, counts in zip(modes, patterns.T, strict=True)]
    ceilings = (intercepts[:, None] + sum(best)).min(axis=0)
    patterns = patterns[np.argsort(-ceilings)[: min(_MOST_ANCHORS, np.count_nonzero(ceilings > threshold))]]
    low, high = (np.full(len(patterns), ends[size]) for ends in model.ranges)
    for _ in range(_HALVINGS if len(patterns) else 0):
        middle = (low + high) / 2
        slopes = model.tangents(size, middle)[1]
        pooled = sum(
            _best_sums(*mode, slopes)[1][np.arange(len(patterns)), counts]
            for mode, counts in zip(modes, patterns.T, strict=True)
        )
        low, high = np.maximum(low, np.minimum(middle, pooled)), np.minimum(high, np.maximum(middle, pooled))
    best_anchors: Floats = (low + high) / 2
    return best_anchors


def _mode_ends(samples: Floats, size: int) -> Ints:
    """Where ascending samples jump by a tenth of their range, as far as the patterns stay few."""
    gaps = np.diff(samples)
    most = max(count for count in range(_MOST_MODES) if count < 2 or size**count <= _MOST_PATTERNS)
    widest = np.argsort(-gaps)[:most]
    ends: Ints = np.sort(widest[gaps[widest] > gaps.sum() / 10]) + 1
    return ends


def _patterns(size: int, lengths: list[int]) -> Ints:
    """Each way to take so many members from modes of these lengths, one a row."""
    slots = size + len(lengths) - 1
    bars = np.array(list(combinations(range(slots), len(lengths) - 1)), dtype=np.int64)
    patterns: Ints = np.diff(bars, prepend=-1, append=slots) - 1
    return patterns[(patterns <= lengths).all(axis=1)]


def _best_sums(samples: Floats, prices: Floats, slopes: Floats) -> tuple[Floats, Floats]:
    """For each slope a row: the profits of the best 0, 1, ... agents, and their samples."""
    profits = np.outer(slopes, samples) - prices
    order = np.argsort(-profits, axis=1)
    sums = np.zeros((2, len(slopes), len(samples) + 1))
    np.cumsum([np.take_along_axis(profits, order, axis=1), samples[order]], axis=2, out=sums[:, :, 1:])
    return sums[0], sums[1]
