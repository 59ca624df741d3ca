"""Sets of options of which a stable partition has at most one.

Two options *clash* if they overlap, or if one needs an agent to do better than it does in the other.
"""

from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np

from cpfl_opt.checker.games.base import Game
from cpfl_opt.checker.reading import Bools, Ints, array, integer, positions, rational, record
from cpfl_opt.checker.search.pool import MOST_CELLS
from cpfl_opt.checker.search.rules import OUTSIDE, Rules
from cpfl_opt.checker.work import require


def read_cliques(game: Game, rules: Rules, options: Ints, given: Any) -> list[tuple[Bools, Fraction]]:
    """Each with its price: coalitions that clash pairwise, and all of one agent's that clash with each."""
    count = len(array(given, "the cliques"))
    game.work.hold(count * (count + len(options)), "cells of cliques", MOST_CELLS >> 1)
    if count == 0:
        return []
    ranks, needs = (np.ascontiguousarray(table[options].T) for table in (rules.ranks, rules.needs))
    places = {row: at for at, row in enumerate(options.tolist())}

    @lru_cache(MOST_CELLS // (len(options) + 1))
    def clashing(at: int) -> Bools:
        members, needed = ranks[:, at] < OUTSIDE, needs[:, at] >= 0
        overlaps = ranks[members] < OUTSIDE
        asks_more = needs[members] > ranks[members, at, None]
        gives_less = ranks[needed] < needs[needed, at, None]
        return np.asarray((overlaps | asks_more).any(axis=0) | gives_less.any(axis=0))

    cliques = []
    for entry in game.work.each(given):
        record(entry, "a clique", ["coalitions", "agent", "price"])
        stated = (
            positions(c, "a clique's coalition", game.size) for c in array(entry["coalitions"], "a clique")
        )
        # A coalition that is no option is in no cover, so it need not be one of the seeds.
        seeds = list({places.get(rules.row_of(members), -1) for members in game.work.each(stated)} - {-1})
        clique = ranks[integer(entry["agent"], "a clique's agent", 0, game.size - 1)] < OUTSIDE
        for seed in game.work.each(seeds):
            require(clashing(seed)[seeds].all(), "two coalitions of a clique do not clash")
            clique &= clashing(seed)
        clique[seeds] = True
        price = rational(entry["price"], "a clique's price", 1e306)
        require(price >= 0, "a clique's price is negative")
        cliques.append((clique, price))
    return cliques
