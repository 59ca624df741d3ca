"""Each agent's exact order of preference over given coalitions, as small integers."""

from functools import cache
from itertools import pairwise

import numpy as np

from cpfl_opt.games.game import Game
from cpfl_opt.games.growth import batches
from cpfl_opt.games.names import Members
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Bools, Ints
from cpfl_opt.numerics.reals import Exact
from cpfl_opt.stability.search.kernel import Lists
from cpfl_opt.stability.search.pool import members_in


def row_keys(rows: Bools) -> list[int]:
    """Each coalition's mask, of any length."""
    if rows.shape[1] < 63:
        return list((rows @ (1 << np.arange(rows.shape[1]))).tolist())
    return [int.from_bytes(row.tobytes(), "little") for row in np.packbits(rows, axis=1, bitorder="little")]


def orbits(rows: Bools, classes: list[Members]) -> Ints:
    """For each coalition, the first row that differs from it only by swapping twins."""
    if len(classes) == rows.shape[1]:
        return np.arange(len(rows))
    canonical = rows.copy()
    for members in (members for members in classes if len(members) > 1):
        canonical[:, members] = np.arange(len(members)) < rows[:, members].sum(axis=1, keepdims=True)
    first: dict[int, int] = {}
    return np.array([first.setdefault(key, at) for at, key in enumerate(row_keys(canonical))], dtype=np.int64)


def rank_members(game: Game, rows: Bools, orbit: Ints, classes: list[Members], limit: Limit) -> Lists:
    """The members of each coalition, with ranks that compare as their utilities do."""
    owners, agents = rows.nonzero()
    starts = np.searchsorted(owners, np.arange(len(rows) + 1))
    lows, highs = np.empty((2, len(agents)))
    for batch in batches(rows, limit):
        entries = slice(starts[batch.start], starts[min(batch.stop, len(rows))])
        lows[entries], highs[entries] = (bound[rows[batch]] for bound in game.utility_bounds(rows[batch]))
    class_of = {at: members[0] for members in classes for at in members}

    @cache
    def utilities(row: int) -> dict[int, Exact]:
        limit.check()
        members = members_in(rows[row])
        return dict(zip((class_of[at] for at in members), game.utilities(members), strict=True))

    ranks = np.empty(len(agents), dtype=np.int32)
    by_agent = np.argsort(agents.astype(np.min_scalar_type(game.size)), kind="stable")
    for agent, own in enumerate(np.split(by_agent, np.cumsum(rows.sum(axis=0))[:-1])):
        limit.check()
        own = own[np.argsort(lows[own])]
        ranks[own] = np.arange(len(own))
        # Runs of overlapping intervals are ordered exactly, within the ranks that they span.
        overlaps = np.append(False, np.append(lows[own[1:]] <= np.maximum.accumulate(highs[own[:-1]]), False))
        for start, last in np.flatnonzero(overlaps[1:] != overlaps[:-1]).reshape(-1, 2).tolist():
            run = own[start : last + 1]
            distinct, which = np.unique(orbit[owners[run]], return_inverse=True)
            exact = [utilities(row)[class_of[agent]] for row in distinct.tolist()]
            ranks[run] = start + _dense_ranks(exact)[which]
    return Lists(starts, agents.astype(np.int32), ranks)


def _dense_ranks(numbers: list[Exact]) -> Ints:
    order = sorted(range(len(numbers)), key=numbers.__getitem__)
    ranks = np.zeros(len(numbers), dtype=np.int64)
    for before, at in pairwise(order):
        ranks[at] = ranks[before] + (numbers[at] != numbers[before])
    return ranks
