"""Where to split a node whose bound is too high."""

import numpy as np

from cpfl_opt.games.names import Members
from cpfl_opt.numerics.arrays import Floats
from cpfl_opt.optimum.profiles.region import Region
from cpfl_opt.optimum.profiles.relaxation import Relaxed

WHOLE = 1e-6
"""A level this near a whole number is taken for one. It steers the search, never the answer."""


def fractional_count(region: Region, relaxed: Relaxed) -> tuple[int, float] | None:
    """A large size such that the coalitions of at least that size are not a whole number; that number.

    Where smaller sizes have the same count, the middle one keeps a branch from escaping to the next size.
    """
    counts = np.cumsum(relaxed.profile[::-1])[::-1]
    fractional = [
        size
        for size in np.flatnonzero(np.abs(counts - np.rint(counts)) > WHOLE).tolist()
        if size and region.count_range(size)[0] < counts[size] < region.count_range(size)[1]
    ]
    if not fractional:
        return None
    alike = [size for size in fractional if abs(counts[size] - counts[fractional[-1]]) < WHOLE]
    size = 1 if alike[0] == 1 else alike[len(alike) // 2]
    return size, float(counts[size])


def fractional_pair(
    region: Region, relaxed: Relaxed, losses: Floats, samples: Floats
) -> tuple[Members, float] | None:
    """Two agents that are partly together, preferably large and in a size that loses much; how far."""
    partial = relaxed.levels < 1 - WHOLE
    agents = np.flatnonzero(relaxed.coalitions[partial].any(axis=0))
    if len(agents) == 0:
        return None
    inside, levels = relaxed.coalitions[partial][:, agents], relaxed.levels[partial]
    together = (inside.T * levels) @ inside
    apart = np.add.outer(together.diagonal(), together.diagonal()) - 2 * together
    weights = losses / (losses.max() or 1) + 1e-3
    stakes = (inside.T * (levels * weights[inside.sum(axis=1)])) @ inside / np.maximum(together, WHOLE)
    stakes *= np.minimum.outer(samples[agents], samples[agents])
    doubt = np.minimum(together, np.minimum(apart, 1 - together))
    scores = np.where((doubt > WHOLE) & (region.groups.relations(agents) == 0), doubt * stakes, 0)
    first, second = np.unravel_index(np.argmax(scores), scores.shape)
    if scores[first, second] == 0:
        return None
    return tuple(sorted((int(agents[first]), int(agents[second])))), float(together[first, second])
