"""Cheap coalitions of a hedonic game, found by local descent. It proves nothing."""

import numpy as np

from cpfl_opt.games.hedonic.descent_kernels import descend_coalitions
from cpfl_opt.games.hedonic.patches import centroids_of, part, patches
from cpfl_opt.games.hedonic.search_stack import Blocks
from cpfl_opt.games.pricing import Coalitions, compressed, sizes_of, stacked
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Floats
from cpfl_opt.numerics.threads import on_all_cores

_LONE_SEEDS = 12
"""For each coalition of the size that the given seeds have."""
_LEAST_LONE_SEEDS = 250
_SEEDS_A_PATCH, _MOST_PATCHES = 48, 300
"""Each patch looks at every block once."""
_FEW_STEPS = 1 << 18
"""A pass over so many numbers costs less than cutting a patch."""
_STEPS_A_CALL = 1 << 25


def descended(blocks: Blocks, seeds: Coalitions, random: np.random.Generator, limit: Limit) -> Coalitions:
    """Coalitions of blocks, reached from the seeds and from lone blocks."""
    count = len(blocks.weights)
    sizes = np.maximum(seeds.T @ sizes_of(seeds), 1) / np.maximum(seeds.sum(axis=0), 1)
    odds = np.maximum(_LONE_SEEDS / sizes, _LEAST_LONE_SEEDS / max(count, 1))
    lone = np.flatnonzero(random.random(count) < odds)
    seeds = stacked([seeds, compressed(np.arange(len(lone) + 1), lone, count)], count)
    if seeds.shape[0] == 0:
        return seeds
    centroids = centroids_of(blocks, seeds)
    load = 1 / max(_SEEDS_A_PATCH, len(centroids) / _MOST_PATCHES, _FEW_STEPS / blocks.features.size)
    found = on_all_cores(
        lambda some: _descended_nearby(blocks, seeds[some], centroids[some], limit),
        patches(centroids, np.full(len(centroids), load), random),
    )
    return stacked(found, count)


def _descended_nearby(blocks: Blocks, seeds: Coalitions, centroids: Floats, limit: Limit) -> Coalitions:
    """Among the blocks that would gain in a coalition somewhat beyond the seeds' box."""
    limit.check()
    points = np.ascontiguousarray(blocks.features[:, :-1].T)
    squares = (
        (points - points.clip(centroids.min(axis=0)[:, None], centroids.max(axis=0)[:, None])) ** 2
    ).sum(axis=0)
    near = blocks.weights * squares / 2 < blocks.features[:, -1] - blocks.bases
    near[seeds.indices] = True
    kept = np.flatnonzero(near)
    nearby, found = part(blocks, kept), np.zeros((2 * seeds.shape[0], len(kept)), dtype=np.bool_)
    starts, members = seeds.indptr.astype(np.int64), np.searchsorted(kept, seeds.indices)
    steps = 8 * nearby.features.size
    for first in range(0, seeds.shape[0], batch := _STEPS_A_CALL // steps + 1):
        limit.check()
        some = starts[first : first + batch + 1]
        descend_coalitions.sized(10 * steps * len(some), limit)(nearby, some, members, found[2 * first :])
    distinct = found[list({row.tobytes(): at for at, row in enumerate(np.packbits(found, axis=1))}.values())]
    return compressed(np.append(0, distinct.sum(axis=1).cumsum()), kept[distinct.nonzero()[1]], len(near))
