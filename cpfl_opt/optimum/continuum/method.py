"""The search for a density's optimum, by its dimension."""

import numpy as np

from cpfl_opt.errors import InputError
from cpfl_opt.games.density.regions import Regions
from cpfl_opt.limits import Limit
from cpfl_opt.optimum.continuum import descent, line, plane, radial
from cpfl_opt.optimum.continuum.bracket import Bracket
from cpfl_opt.optimum.continuum.information import least_distortions

_MOST_PRICINGS = 16
_MOST_COUNTS = 10**7
"""The finer bounds hold one number for each count that an optimum may have."""


def optimise(bracket: Bracket, limit: Limit) -> None:
    """Returns once the gap is met or the method has no more to give. Raises `Stopped` at the limit."""
    game = bracket.game
    if game.dimension == 1:
        line.optimise(bracket, limit)
        return
    _prove_by_information(bracket)
    descent.search(bracket, limit)
    if bracket.regions is not None and not bracket.settled and bracket.counts.stop <= _MOST_COUNTS:
        (plane.raise_floor if game.integrable else _prove_by_radius)(bracket, bracket.regions, limit)


def _prove_by_radius(bracket: Bracket, regions: Regions, limit: Limit) -> None:
    """Each round chooses prices for the count whose bound is weakest."""
    game, counts = bracket.game, np.array(bracket.counts, dtype=np.float64)
    distortions, near, tried = least_distortions(game, counts), len(regions), set[int]()
    while near not in tried and len(tried) * len(game.components) < _MOST_PRICINGS and not bracket.settled:
        tried.add(near)
        apart = [radial.least_distortions(component, near, counts, limit) for component in game.components]
        distortions = np.maximum(distortions, game.shares @ np.maximum(apart, 0))
        costs = bracket.charge * counts + distortions
        bracket.prove(float(costs.min()))
        near = int(counts[costs.argmin()])


def _prove_by_information(bracket: Bracket) -> None:
    game = bracket.game
    if bracket.count is not None:
        bracket.prove(float(least_distortions(game, np.array([float(bracket.count)]))[0]))
        return
    counts = np.arange(1.0, 10 * game.most_coalitions)
    costs = game.charge * counts + least_distortions(game, counts)
    if counts[costs.argmin()] > game.most_coalitions:
        raise InputError(
            f"the sampling_variance calls for more coalitions than the limit, {game.most_coalitions:,}"
        )
    # Beyond the counts that were tried: between k and 1.01 k, the cost is at least S k + D(1.01 k).
    steps = counts[-1] * 1.01 ** np.arange(
        np.log(max(1, costs.min() / game.charge / counts[-1])) / np.log(1.01) + 1
    )
    beyond = game.charge * steps + least_distortions(game, 1.01 * steps)
    bracket.prove(float(min(costs.min(), beyond.min())))
