"""Cutting a large hedonic game into patches of neighbours, so that a local step costs only its patch."""

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from cpfl_opt.games.hedonic.search_stack import Blocks
from cpfl_opt.games.pricing import Coalitions
from cpfl_opt.numerics.arrays import Floats, Ints


def patches(points: Floats, loads: Floats, random: np.random.Generator) -> list[Ints]:
    """Cut across the line from a random point to the farthest, until each patch's load is at most 1."""
    waiting, found = [np.arange(len(points))], []
    while waiting:
        some = waiting.pop()
        if len(some) < 2 or loads[some].sum() <= 1:
            found.append(some)
            continue
        offsets = points[some] - points[random.choice(some)]
        farthest = offsets[np.einsum("ij,ij->i", offsets, offsets).argmax()]
        order = some[np.argsort(offsets @ farthest)]
        waiting += np.split(order, [int(len(some) * random.uniform(0.35, 0.65)) or 1])
    return found


def centroids_of(blocks: Blocks, coalitions: Coalitions) -> Floats:
    moments = coalitions @ (blocks.weights[:, None] * blocks.features[:, :-1])
    return np.asarray(moments / (coalitions @ blocks.weights)[:, None])


def nearest(centres: Floats, points: Floats, most: int) -> Ints:
    """For each point, a row of its nearest centres."""
    padded = (
        np.column_stack([some, np.zeros(len(some))]) for some in (centres, points)
    )  # there may be no axis
    tree = KDTree(next(padded))
    return np.asarray(tree.query(next(padded), range(1, min(most, len(centres)) + 1))[1], dtype=np.int64)


def part(blocks: Blocks, kept: Ints) -> Blocks:
    """These blocks alone, numbered from 0."""
    starts, conflicts = blocks.conflict_starts[: len(kept) + 1], blocks.conflicts
    if len(conflicts):
        links = np.ones(len(conflicts)), conflicts, blocks.conflict_starts
        within = sparse.csr_array(links, shape=(len(blocks.weights),) * 2)[kept][:, kept]
        starts, conflicts = within.indptr.astype(np.int64), within.indices.astype(np.int64)
    return blocks._replace(
        weights=blocks.weights[kept],
        features=blocks.features[kept],
        bases=blocks.bases[kept],
        conflict_starts=starts,
        conflicts=conflicts,
    )
