"""Listing coalitions by adding agents in a fixed order, many at once.

A set of coalitions is a matrix with one row a coalition and one column an agent.
"""

from collections.abc import Callable, Iterator

import numpy as np

from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Bools, Floats

_BATCH_CELLS = 1 << 16

Batch = tuple[Bools, Bools]
"""Coalitions, and for each the agents who may still join it."""


def batches(rows: Bools, limit: Limit) -> Iterator[slice]:
    return _slices(len(rows), rows.shape[1], limit)


def grown(
    compatible: Bools, weights: Floats, narrow: Callable[[Bools, Bools], Batch], limit: Limit, forced: int = 0
) -> Iterator[Bools]:
    """Every set of pairwise compatible agents with the first `forced`, unless `narrow` cuts its way off.

    The heaviest join first, so that the rest can change least.
    """
    place = np.argsort(np.argsort(-weights, kind="stable"))
    later, held = compatible & (place[:, None] < place), np.arange(len(place)) < forced

    def children(inside: Bools, free: Bools) -> Iterator[Batch]:
        parents, added = free.nonzero()
        for batch in _slices(len(parents), len(place), limit):
            larger = inside[parents[batch]]
            larger[np.arange(len(larger)), added[batch]] = True
            yield larger, free[parents[batch]] & later[added[batch]]

    root = held[None], (compatible[:forced].all(axis=0) & ~held)[None]
    waiting = [iter([root]) if forced else children(*root)]
    while waiting:
        if (batch := next(waiting[-1], None)) is None:
            waiting.pop()
        else:
            inside, free = narrow(*batch)
            yield inside
            waiting.append(children(inside, free))


def _slices(count: int, width: int, limit: Limit) -> Iterator[slice]:
    height = max(1, _BATCH_CELLS // width)
    for start in range(0, count, height):
        limit.check()
        yield slice(start, start + height)
