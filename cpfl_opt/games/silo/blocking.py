"""Coalitions of organisations in which every member reaches a floor, size by size."""

from collections.abc import Callable, Iterator

import numpy as np

from cpfl_opt.games.names import Members
from cpfl_opt.games.silo.moves import Payoffs
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Floats, Ints

Objectors = Callable[[Members], list[int]]
"""The members of a coalition for whom, exactly, it is not good enough."""


def shortlists(
    payoffs: Payoffs, floors: Floats, pool: Ints, forced: Ints, limit: Limit
) -> Iterator[tuple[int, Ints]]:
    """Each size that may do, with those of the pool who may join the forced at that size, largest first."""
    pool = pool[np.argsort(-payoffs.ranks[pool])]
    for size in range(max(1, len(forced)), len(forced) + len(pool) + 1):
        if (free := _narrowed(payoffs, floors, size, forced, pool, limit)) is not None:
            yield size, free


def coalitions(
    payoffs: Payoffs, floors: Floats, size: int, pool: Ints, forced: Ints, objectors: Objectors, limit: Limit
) -> Iterator[Members]:
    """Every coalition of this size that holds the forced and has no objector. The pool is largest first."""
    pending = [(forced, pool)]
    while pending:
        inside, pool = pending.pop()
        if (free := _narrowed(payoffs, floors, size, inside, pool, limit)) is None:
            continue
        wanted = size - len(inside)
        richest = tuple(sorted([*inside.tolist(), *free[:wanted].tolist()]))
        if not (against := objectors(richest)):
            yield richest
        elif payoffs.likes_samples:
            # Whoever objects to the richest coalition objects to all.
            if not np.isin(against, inside).any():
                pending.append((inside, free[~np.isin(free, against)]))
            continue
        pending += [(np.concatenate([inside, free[:kept]]), free[kept + 1 :]) for kept in range(wanted)]


def _narrowed(
    payoffs: Payoffs, floors: Floats, size: int, inside: Ints, free: Ints, limit: Limit
) -> Ints | None:
    """Drop those who fall short even in the best company, until none does. None if too few are left."""
    wanted, sizes = size - len(inside), np.array(float(size))
    while len(free) >= wanted >= 0:
        limit.check()
        agents = np.concatenate([inside, free if wanted else free[:0]])
        pooled, staked = (
            _best_sums(terms, inside, free, wanted) for terms in (payoffs.samples, payoffs.stakes)
        )
        parts = payoffs.stakes[agents] / staked
        able = payoffs.bound(pooled, sizes, parts) >= floors[agents]
        able &= payoffs.least_bills(sizes, parts) <= payoffs.budgets[agents]
        if not able[: len(inside)].all():
            return None
        if able.all():
            return agents[len(inside) :]
        free = free[able[len(inside) :]]
    return None


def _best_sums(terms: Floats, inside: Ints, free: Ints, wanted: int) -> Floats:
    """For each of the inside, then of the free, the largest sum over a coalition that holds it."""
    if not wanted:
        return np.full(len(inside), terms[inside].sum())
    best = np.sort(terms[free])[-wanted:]
    last = np.concatenate([np.full(len(inside), best[0]), np.minimum(terms[free], best[0])])
    sums: Floats = terms[inside].sum() + best[1:].sum() + last
    return sums
