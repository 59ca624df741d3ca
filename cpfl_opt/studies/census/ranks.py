"""Whole numbers that compare exactly as each agent's utilities do, so that floats can settle ties."""

from fractions import Fraction
from typing import Any

import numpy as np

from cpfl_opt.games.capabilities import Located
from cpfl_opt.games.game import Game
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Bools, Floats
from cpfl_opt.stability.tables import Tables
from cpfl_opt.studies.census.lattice import lattice_of
from cpfl_opt.studies.families.graphs import GraphGame


def resolution(game: Game) -> Fraction:
    """Two unequal utilities differ by at least this. 0 if nothing is known."""
    if isinstance(game, GraphGame):
        return Fraction(1, game.unit * game.size**2)
    if not isinstance(game, Located):
        return Fraction(0)
    # With the samples scaled to whole numbers that sum to M, an error times M^2 and this unit is whole.
    (_, length), (counts, scale) = game.exact_means.integers(), game.exact_samples.integers()
    unit = length**2 * (game.sampling_variance * scale).denominator * game.prior_variance.denominator
    return Fraction(1, unit * sum(counts.tolist()) ** 4)


def rounded_ranks(utilities: Floats, error: float) -> Floats:
    """From floats that are within `error` of each other if, and only if, their utilities are equal."""
    ascending = np.sort(utilities, axis=None)
    return np.searchsorted(ascending[1:][np.diff(ascending) > error], utilities, "right").astype(np.float64)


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
