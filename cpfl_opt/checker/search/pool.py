"""Listing every coalition that can form and, if asked, in which nobody gains by being alone.

A set of coalitions is a matrix with one row a coalition and one column an agent.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from cpfl_opt.checker.games.base import Game
from cpfl_opt.checker.games.hedonic import Hedonic
from cpfl_opt.checker.games.silo import Silo
from cpfl_opt.checker.lists.scan import as_members, keeps_groups
from cpfl_opt.checker.reading import ROUNDOFF, UNDERFLOW, Bools, Floats, Members

MOST_CELLS = 1 << 28


def as_rows(game: Game, coalitions: Sequence[Members]) -> Bools:
    game.work.hold(len(coalitions) * game.size, "cells of coalitions", MOST_CELLS)
    rows = np.zeros((len(coalitions), game.size), dtype=np.bool_)
    for row, members in enumerate(coalitions):
        rows[row, members] = True
    return rows


def batches(game: Game, rows: Any) -> Iterator[Any]:
    height = 1 + 65536 // game.size
    return (rows[start : start + height] for start in game.work.each(range(0, len(rows), height)))


def utility_range(game: Game, rows: Bools) -> tuple[Floats, Floats]:
    estimate, error = game.estimate_utilities(rows)
    return estimate - 2 * error - UNDERFLOW, estimate + 2 * error + UNDERFLOW


def can_form(game: Game, rows: Bools) -> Bools:
    kept = keeps_groups(game, rows)
    if isinstance(game, Silo) and game.caps is not None:
        kept &= (rows & (np.array(game.caps) < rows.sum(axis=1, keepdims=True))).sum(axis=1) == 0
    elif type(game).allows is not Game.allows:
        kept[kept] = [game.allows(members) for members in game.work.each(as_members(rows[kept]))]
    return kept


class Alone:
    """What each agent gets alone. One who cannot be alone accepts anything."""

    def __init__(self, game: Game) -> None:
        game.work.hold(game.size**2, "cells of coalitions", MOST_CELLS >> 3)
        self._game = game
        self._exact = {at: game.utilities((at,))[0] for at in range(game.size) if game.forms((at,))}
        self.low, self._high = np.full((2, game.size), -np.inf)
        able = list(self._exact)
        ends = utility_range(game, np.eye(game.size, dtype=np.bool_)[able])
        self.low[able], self._high[able] = (end[range(len(able)), able] for end in ends)

    def rational(self, rows: Bools) -> Bools:
        low, high = utility_range(self._game, rows)
        kept: Bools = (rows & (high < self.low)).sum(axis=1) == 0
        close = kept & (rows & (low < self._high)).any(axis=1)
        kept[close] = [
            all(
                u >= self._exact.get(at, u)
                for at, u in zip(members, self._game.utilities(members), strict=True)
            )
            for members in self._game.work.each(as_members(rows[close]))
        ]
        return kept


def whole_pool(game: Game, alone: Alone | None) -> Bools:
    found, count = [as_rows(game, [])], 0
    listed = game.listed()
    for rows in _grown(game, alone) if listed is None else batches(game, as_rows(game, listed)):
        rows = rows[can_form(game, rows)]
        found.append(rows if alone is None else rows[alone.rational(rows)])
        count += len(found[-1])
        game.work.hold(count * game.size, "cells of coalitions", MOST_CELLS >> 1)
    return np.concatenate(found)


def _grown(game: Game, alone: Alone | None) -> Iterator[Bools]:
    """Add agents in a fixed order. A row's `free` agents are those who may still join it."""
    game.work.hold(game.size, "agents in a pool", 2000)
    caps = np.array(game.caps if isinstance(game, Silo) and game.caps else [game.size] * game.size)
    weights = game.samples.floats if isinstance(game, Hedonic) else np.zeros(game.size)
    place = np.argsort(np.argsort(-weights, kind="stable"))
    later = place[:, None] < place
    for group in game.apart:
        later[np.ix_(group, group)] = False
    limits = None if alone is None else -alone.low * (1 + 1e-9)
    if isinstance(game, Hedonic) and limits is not None:
        # The centroid lies within the square root of each member's error alone.
        later &= game.distances <= np.add.outer(np.sqrt(limits), np.sqrt(limits)) ** 2
    waiting: list[Iterator[tuple[Bools, Bools]]] = [
        zip(batches(game, np.eye(game.size, dtype=np.bool_)), batches(game, later), strict=True)
    ]
    while waiting:
        if (batch := next(waiting[-1], None)) is None:
            waiting.pop()
            continue
        inside, free = batch
        sizes = inside.sum(axis=1, keepdims=True)
        free = free & (sizes < caps) & (sizes < np.where(inside, caps, game.size).min(axis=1, keepdims=True))
        if isinstance(game, Hedonic) and limits is not None:
            kept = ~_out_of_reach(game, limits, inside, free)
            inside, free = inside[kept], free[kept]
        yield inside
        waiting.append(_children(game, inside, free, later))


def _children(game: Game, inside: Bools, free: Bools, later: Bools) -> Iterator[tuple[Bools, Bools]]:
    for pairs in batches(game, np.argwhere(free)):
        parents, added = pairs.T
        yield inside[parents] | (added[:, None] == np.arange(game.size)), free[parents] & later[added]


def _out_of_reach(game: Hedonic, limits: Floats, inside: Bools, free: Bools) -> Bools:
    """Rows with a member k whose error exceeds its limit whichever free agents join.

    In any such coalition, S / N and the V term leave |x_C - x_k| at most some radius r. With e the row's own
    x_C - x_k, the members' sum of n_j (e . (x_j - x_k) - |e| r) is then at most 0.
    """
    n, error = game.samples.floats, 16 * (game.size + 8) * ROUNDOFF
    count = (inside @ n)[:, None]
    shares = inside * n / count
    reach = shares @ game.distances
    scatter = (shares * reach).sum(axis=1, keepdims=True) / 2
    others = np.maximum(1 - n / count - error, 0)
    room = limits - (float(game.noise) / (count + (free @ n)[:, None]) + float(game.prior) * others**2) * (
        1 - error
    )
    k = np.where(inside, np.maximum(reach - scatter - room, -1e308), -np.inf).argmax(axis=1)
    own_reach, own_room = (np.take_along_axis(part, k[:, None], axis=1) for part in (reach, room))
    length = np.sqrt(np.maximum(own_reach - scatter, 0) + error * own_reach + UNDERFLOW)
    both = own_reach + game.distances[k]
    along = (both - reach) / 2 - error * (both + reach) - UNDERFLOW
    terms = n * (along - length * np.sqrt(np.maximum(own_room, 0)) * (1 + error))
    return np.asarray(
        (own_room[:, 0] < 0) | (np.where(inside | (free & (terms < 0)), terms, 0).sum(axis=1) > 0)
    )
