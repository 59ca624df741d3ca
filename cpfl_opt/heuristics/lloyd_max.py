"""Lloyd-Max (Algorithm 3 of the hedonic paper). It finds a local optimum only."""

from typing import Any

import numpy as np

from cpfl_opt.games.density.game import Density
from cpfl_opt.games.density.regions import Regions
from cpfl_opt.heuristics.codebooks import ending, starting_centroids
from cpfl_opt.heuristics.outcome import Options, Outcome
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Floats
from cpfl_opt.numerics.clustering import best_count
from cpfl_opt.optimum.continuum.line import expected_count

_TOLERANCE, _SEARCH_TOLERANCE = 1e-10, 1e-4
"""Of a centroid's last move, relative to the root of the mean squared distance to a centroid."""
_MOST_ROUNDS, _MOST_SEARCH_ROUNDS = 20_000, 2_000


def obstacle(game: Any) -> str | None:
    return (
        None if isinstance(game, Density) and game.dimension == 1 else "it needs a density in one dimension"
    )


def run(game: Density, options: Options, limit: Limit) -> Outcome:
    """From the given centroids, or the quantiles (i + 1/2) / count. Without a count, it searches for one."""
    centroids = starting_centroids(game, options)
    if centroids is None:
        centroids = _quantiles(game, game.read_count(options.coalitions) or _searched_count(game, limit))
    regions, rounds = _iterate(game, centroids, _TOLERANCE, _MOST_ROUNDS, limit)
    note, stopped = ending(len(centroids), len(regions), rounds, _MOST_ROUNDS, limit)
    return Outcome(regions=regions, details={"rounds": rounds}, note=note, stopped=stopped)


def _searched_count(game: Density, limit: Limit) -> int:
    def cost(count: int) -> float:
        regions, _ = _iterate(game, _quantiles(game, count), _SEARCH_TOLERANCE, _MOST_SEARCH_ROUNDS, limit)
        return game.charge * count + regions.distortion / game.samples

    return best_count(
        cost,
        game.charge,
        min(game.most_coalitions, 2 * expected_count(game) + 2 * len(game.components)),
        limit,
    )


def _quantiles(game: Density, count: int) -> Floats:
    return game.line.quantiles((np.arange(count) + 0.5) / count)


def _iterate(
    game: Density, centroids: Floats, tolerance: float, most: int, limit: Limit
) -> tuple[Regions, int]:
    regions, rounds = Regions.around(game, centroids), 1
    while rounds < most and not limit.reached:
        previous, regions, rounds = regions.centroids, Regions.around(game, regions.centroids), rounds + 1
        enough = tolerance * (regions.distortion / game.samples) ** 0.5 + 4 * np.spacing(np.abs(previous))
        if len(regions) == len(previous) and (np.abs(regions.centroids - previous) < enough).all():
            break
    return regions, rounds
