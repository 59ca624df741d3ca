"""Linde-Buzo-Gray (Algorithm 4 of the hedonic paper). It finds a local optimum only.

The paper leaves the first codebook open. Without a start, it is drawn by k-means++ from the seed.
"""

from functools import cache
from numbers import Integral
from typing import Any

import numpy as np

from cpfl_opt.errors import InputError, quoted
from cpfl_opt.games.capabilities import Located
from cpfl_opt.games.density.game import Density
from cpfl_opt.games.density.regions import Regions
from cpfl_opt.games.partition import Partition
from cpfl_opt.heuristics.codebooks import ending, require_count, starting_centroids
from cpfl_opt.heuristics.outcome import Options, Outcome
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Floats, Ints
from cpfl_opt.numerics.clustering import Clusters, Points, best_count, group_sums
from cpfl_opt.optimum.continuum.descent import training_points

_POINTS_TOLERANCE, _DENSITY_TOLERANCE, _SEARCH_TOLERANCE = 1e-7, 1e-11, 1e-4
"""The share of the distortion that a round must gain for another to follow."""
_MOST_ROUNDS = 2_000
_MOST_SEARCHED = 2_000


def obstacle(game: Any) -> str | None:
    if isinstance(game, Density):
        return None
    if not isinstance(game, Located):
        return "it needs a hedonic game or a density"
    return "it cannot honour apart or together" if getattr(game, "restricted", False) else None


def run(game: Any, options: Options, limit: Limit) -> Outcome:
    """For the given start or count. With neither, it searches for the count with the least social error."""
    return (_on_density if isinstance(game, Density) else _on_agents)(game, options, limit)


def _on_agents(game: Any, options: Options, limit: Limit) -> Outcome:
    means, samples, count = game.exact_means.floats, np.array(game.exact_samples.floats), options.coalitions
    if count is not None and (
        isinstance(count, bool) or not isinstance(count, Integral) or not 1 <= count <= game.size
    ):
        raise InputError(f"coalitions must be a whole number from 1 to {game.size:,}, not {quoted(count)}")
    points = Points(means, samples)
    if options.start is not None:
        start = game.partition(options.start)
        require_count(count := len(start), options)
        masses, sums = group_sums(means, samples, start.labels, count)
        clusters = points.lloyd(sums / masses[:, None], _POINTS_TOLERANCE, limit)
    elif count is not None:
        clusters = _seeded(points, count, options, _POINTS_TOLERANCE, limit)
    else:
        clusters = _over_counts(game, points, options, limit)
    partition = Partition(game.names, clusters.labels)
    note, stopped = ending(count or len(partition), len(partition), clusters.rounds, np.inf, limit)
    return Outcome(partition, details={"rounds": clusters.rounds}, note=note, stopped=stopped)


def _over_counts(game: Located, points: Points, options: Options, limit: Limit) -> Clusters:
    noise, prior, samples = float(game.sampling_variance), float(game.prior_variance), points.weights

    def overhead(labels: Ints) -> float:
        """The social error less the distortion."""
        masses = np.bincount(labels, samples)
        return float(noise * np.count_nonzero(masses) + prior * samples @ (1 - samples / masses[labels]))

    @cache
    def fitted(count: int) -> Clusters:
        limit.report(f"trying {count} coalitions")
        return _seeded(points, count, options, _SEARCH_TOLERANCE, limit)

    def cost(clusters: Clusters) -> float:
        return clusters.distortion + overhead(clusters.labels)

    # The largest codebook has a centroid on each distinct mean, and needs no search.
    distinct, labels = _distinct(game.exact_means.floats)
    largest = Clusters(distinct, labels, 0.0, 1)
    if noise <= prior * samples.min():
        return largest
    count = best_count(lambda n: cost(fitted(n)), noise, min(len(distinct), _MOST_SEARCHED), limit)
    return min(points.lloyd(fitted(count).centres, _POINTS_TOLERANCE, limit), largest, key=cost)


def _distinct(means: Floats) -> tuple[Floats, Ints]:
    rows = np.ascontiguousarray(means + 0.0).view(f"V{8 * means.shape[1]}").ravel()
    _, firsts, labels = np.unique(rows, return_index=True, return_inverse=True)
    return means[firsts], labels


def _on_density(game: Density, options: Options, limit: Limit) -> Outcome:
    centroids = starting_centroids(game, options)
    if centroids is None:
        count = game.read_count(options.coalitions)
        points = _stand_ins(game, max(1 << 13, 16 * (count or 0)))

        @cache
        def fitted(count: int) -> Clusters:
            return _seeded(points, count, options, _SEARCH_TOLERANCE, limit)

        if count is None:
            most = game.most_coalitions
            count = best_count(lambda n: game.charge * n + fitted(n).distortion, game.charge, most, limit)
        centroids = fitted(count).centres
    if game.integrable:
        regions, rounds = _iterate(game, centroids, limit)
    else:
        clusters = training_points(game, 1 << 17).lloyd(centroids, _POINTS_TOLERANCE, limit)
        regions, rounds = Regions.around(game, clusters.centres), clusters.rounds
    note, stopped = ending(len(centroids), len(regions), rounds, _MOST_ROUNDS, limit)
    return Outcome(regions=regions, details={"rounds": rounds}, note=note, stopped=stopped)


def _stand_ins(game: Density, size: int) -> Points:
    """Weighted points on which a first codebook is fitted."""
    if game.dimension > 1:
        return training_points(game, size)
    cells = game.line.cells(game.line.spaced(np.arange(1, size) / size, 1 / 3))
    return Points(cells.mean[cells.mass > 0, None], cells.mass[cells.mass > 0])


def _iterate(game: Density, centroids: Floats, limit: Limit) -> tuple[Regions, int]:
    regions, rounds, gain = Regions.around(game, centroids), 1, np.inf
    while gain > _DENSITY_TOLERANCE * regions.distortion and rounds < _MOST_ROUNDS and not limit.reached:
        following = Regions.around(game, regions.centroids)
        regions, rounds, gain = following, rounds + 1, regions.distortion - following.distortion
    return regions, rounds


def _seeded(points: Points, count: int, options: Options, tolerance: float, limit: Limit) -> Clusters:
    return points.lloyd(points.seeds(count, np.random.default_rng(options.seed), limit), tolerance, limit)
