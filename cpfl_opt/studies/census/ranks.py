"""Whole numbers that compare exactly as each agent's utilities do, so that floats can settle ties."""

from typing import Any

import numpy as np

from cpfl_opt.games.game import Game
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Bools, Floats
from cpfl_opt.stability.tables import Tables
from cpfl_opt.studies.census.lattice import lattice_of


def exact_ranks(game: Game, forms: Bools, limit: Limit) -> Floats:
    """By agent and mask. Entries for outsiders, and for coalitions that cannot form, mean nothing."""
    if game.kind != "table":
        return Tables(game, limit).ranks.astype(np.float64)
    # A table's payoffs are fractions at hand, and mostly the same few.
    lattice = lattice_of(game.size)
    formable = [members for members, can in zip(lattice.members, forms.tolist(), strict=True) if can]
    payoffs: list[Any] = [payoff for members in formable[1:] for payoff in game.utilities(members)]
    ratios = [payoff.as_integer_ratio() for payoff in payoffs]
    distinct = dict(zip(ratios, payoffs, strict=True))
    # Division rounds monotonically, so the fractions themselves are compared only where their floats tie.
    ascending = sorted(distinct, key=lambda ratio: (ratio[0] / ratio[1], distinct[ratio]))
    rank_of = {ratio: rank for rank, ratio in enumerate(ascending)}
    ranks = np.zeros(lattice.inside.shape)
    ranks.T[lattice.inside.T & forms[:, None]] = [rank_of[ratio] for ratio in ratios]
    return ranks
