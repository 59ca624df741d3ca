"""Good Voronoi partitions in two dimensions and more, by local search."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from cpfl_opt.games.density.game import Density
from cpfl_opt.games.density.regions import Regions
from cpfl_opt.games.density.sampling import draw
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Floats
from cpfl_opt.numerics.clustering import Clusters, Points, best_count
from cpfl_opt.optimum.continuum.bracket import Bracket

_WORK = 3e7
"""Pairs of a point and a centre, summed over the tries for one count."""
_LAST_TOLERANCE = 1e-7
"""For the winner, which is then as converged as a result of LBG."""


def training_points(game: Density, size: int) -> Points:
    """A sample apart from the one that measures regions, so that fitting it flatters no value."""
    points, weights, _ = draw(game.components, game.shares, min(size, (1 << 23) // game.dimension), seed=1)
    return Points(points, weights)


def search(bracket: Bracket, limit: Limit) -> None:
    """Offers at least one partition, however short the limit."""
    game, generator = bracket.game, np.random.default_rng(0)
    sample = cache(partial(training_points, game))

    def tried(count: int, effort: float) -> list[Clusters]:
        limit.report(f"trying {count} coalitions")
        points = sample(1 << 13 if count <= 40 else 1 << 15 if count <= 200 else 1 << 17)
        tries = effort * _WORK / (len(points.weights) * (count + game.dimension))
        return _tries(points, count, int(np.clip(tries, 1, 60 * effort)), generator, limit)

    if bracket.regions is not None and bracket.regions.sites is not None:
        bracket.offer(_polished(game, sample, bracket.regions.sites, limit))
    counts = [bracket.count] if bracket.count else []
    if not counts:
        bracket.offer(_polished(game, sample, np.zeros((1, game.dimension)), limit))
        if bracket.settled:
            return
        count = best_count(
            lambda n: game.charge * n + tried(n, 0.05)[0].distortion, game.charge, game.most_coalitions, limit
        )
        counts = [n for n in (count, count - 1, count + 1) if 1 < n <= game.most_coalitions]
    searched = set(counts)
    for count in counts:
        for clusters in tried(count, 1)[: 4 if _small(game, count) else 1]:
            bracket.offer(_polished(game, sample, clusters.centres, limit))
        limit.check()
        if (
            bracket.count is None
            and bracket.regions is not None
            and len(searched) < (9 if _small(game, count) else 4)
        ):
            best = len(bracket.regions)
            around = {max(2, best - 1), min(best + 1, game.most_coalitions)} - searched
            counts += sorted(around)
            searched |= around
    if not game.integrable and (found := bracket.regions) is not None and found.sites is not None:
        converged = sample(1 << 17).lloyd(found.sites, _LAST_TOLERANCE, limit)
        bracket.offer(Regions.around(game, converged.centres))


def _small(game: Density, count: int) -> bool:
    return count * game.dimension <= 120


def _tries(
    points: Points, count: int, tries: int, generator: np.random.Generator, limit: Limit
) -> list[Clusters]:
    """Local optima, best first: from fresh seeds, and in turn from the best with one centre moved."""
    found: list[Clusters] = []
    while not found or (len(found) < tries and not limit.reached):
        start = points.seeds(count, generator, limit)
        if len(found) % 2:
            kept = np.delete(found[0].centres, generator.integers(len(found[0].centres)), axis=0)
            start = np.vstack([kept, start[generator.integers(len(start))]])
        found.append(points.lloyd(start, 1e-4, limit))
        found.sort(key=lambda clusters: clusters.distortion)
    return found


def _polished(game: Density, sample: Callable[[int], Points], sites: Floats, limit: Limit) -> Regions:
    if len(sites) == 1:
        whole = Regions.around(game, sites)
        return replace(whole, sites=whole.centroids)
    if limit.reached:
        return Regions.around(game, sites)
    if not game.integrable:
        return Regions.around(
            game, sample(1 << 17).lloyd(sites, 1e-6 if _small(game, len(sites)) else 2e-5, limit).centres
        )
    return _quasi_newton(Regions.around(game, sites), limit)


def _quasi_newton(start: Regions, limit: Limit) -> Regions:
    """L-BFGS on the sites, scaled so that a unit step down the gradient is Lloyd's."""
    from scipy.optimize import minimize

    best, origin = start, start.centroids
    scale = np.sqrt(start.distortion / start.masses / 2)[:, None]

    def distortion(steps: Floats) -> tuple[float, Floats]:
        nonlocal best
        sites = origin + scale * steps.reshape(origin.shape)
        regions = Regions.around(start.game, sites)
        if len(regions) < len(start):
            return 2.0, steps
        best = min(best, regions, key=lambda found: found.distortion)
        pull = regions.masses[:, None] * (sites - regions.centroids) / start.distortion
        total = regions.distortion / start.distortion + (pull * (sites - regions.centroids)).sum()
        return total, (2 * scale * pull).ravel()

    def poll(_: Floats) -> None:
        if limit.reached:
            raise StopIteration

    options = {"maxfun": int(np.clip(20_000 / len(start), 30, 200)), "ftol": 1e-13, "gtol": 1e-9}
    minimize(distortion, np.zeros(origin.size), jac=True, method="L-BFGS-B", callback=poll, options=options)
    return best
