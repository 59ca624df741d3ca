"""The search for a density's optimum, by its dimension."""

import numpy as np

from cpfl_opt.errors import InputError
from cpfl_opt.games.density.regions import Regions
from cpfl_opt.limits import Limit
from cpfl_opt.optimum.continuum import descent, line, plane, radial
from cpfl_opt.optimum.continuum.information import least_distortions
from cpfl_opt.optimum.continuum.standing import Standing

_MOST_PRICINGS = 16
_MOST_COUNTS = 10**7
"""The finer bounds hold one number for each count that an optimum may have."""


def optimise(standing: Standing, limit: Limit) -> None:
    """Returns once the gap is met or the method has no more to give. Raises `Stopped` at the limit."""
    game = standing.game
    if game.dimension == 1:
        line.optimise(standing, limit)
        return
    _prove_by_information(standing)
    descent.search(standing, limit)
    if standing.regions is not None and not standing.settled and standing.counts.stop <= _MOST_COUNTS:
        (plane.raise_floor if game.integrable else _prove_by_radius)(standing, standing.regions, limit)


def _prove_by_radius(standing: Standing, regions: Regions, limit: Limit) -> None:
    """Each round chooses prices for the count whose bound is weakest."""
    game, counts = standing.game, np.array(standing.counts, dtype=np.float64)
    distortions, near, tried = least_distortions(game, counts), len(regions), set[int]()
    while near not in tried and len(tried) * len(game.components) < _MOST_PRICINGS and not standing.settled:
        tried.add(near)
        apart = [radial.least_distortions(component, near, counts, limit) for component in game.components]
        distortions = np.maximum(distortions, game.shares @ np.maximum(apart, 0))
        costs = standing.charge * counts + distortions
        standing.prove(float(costs.min()))
        near = int(counts[costs.argmin()])


def _prove_by_information(standing: Standing) -> None:
    game = standing.game
    if standing.count is not None:
        standing.prove(float(least_distortions(game, np.array([float(standing.count)]))[0]))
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
    standing.prove(float(min(costs.min(), beyond.min())))
