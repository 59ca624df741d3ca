"""A lower bound in the plane, from a price on each corner of a grid.

Let corner i have the weight w_i and any price p_i, and let G be the most that any centre c can gain:
the greatest sum of w_i max(0, p_i - |x_i - c|^2). Then k coalitions have a distortion of at least
sum w_i p_i - k G. L-BFGS improves the prices against a soft maximum over trial centres; only a search of
the whole plane for G enters the bound.
"""

import numpy as np

from cpfl_opt.games.density.regions import Regions
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Floats
from cpfl_opt.numerics.clustering import nearest
from cpfl_opt.optimum.continuum import corners
from cpfl_opt.optimum.continuum.bracket import ROUNDING, Bracket
from cpfl_opt.optimum.continuum.discs import Tiles, covers, gains
from cpfl_opt.optimum.continuum.information import least_distortions

_TEMPERATURES = (0.03, 0.015, 0.008, 0.004, 0.002, 0.001, 0.0006)
"""Of the soft maximum, as shares of G."""
_STEPS = 120
_SHARP = 1e-9
_MOST_BOXES = 100_000
_MOST_CORNERS = 40_000


def raise_floor(bracket: Bracket, regions: Regions, limit: Limit) -> None:
    """Prove what a coarse grid can, and then a fine one, until the gap is met."""
    counts = np.array(bracket.counts, dtype=np.float64)
    distortions = least_distortions(bracket.game, counts)
    pricing = None
    for each, temperatures in ((200, _TEMPERATURES[:4]), (1000, _TEMPERATURES[2:])):
        pricing = _Pricing(regions, min(each * (len(regions) + 4), _MOST_CORNERS), pricing, limit)
        for temperature in temperatures:
            limit.report(f"{len(pricing.weights):,} corners, gap {bracket.gap:.2%}")
            pricing.improve(temperature)
            gain = pricing.greatest_gain()
            distortions = np.maximum(distortions, pricing.distortions(counts, gain))
            if bracket.count is None:
                # With G = S the bound is the same for every count.
                ratio = pricing.unit * gain / bracket.charge
                pricing.rescale(gain, gain / ratio)
                distortions = np.maximum(distortions, pricing.distortions(counts, pricing.greatest_gain()))
            bracket.prove(float((bracket.charge * counts + distortions).min()))
            if bracket.settled:
                return


class _Pricing:
    """Lengths are scaled so that the best known distortion is 1."""

    def __init__(self, regions: Regions, size: int, coarser: "_Pricing | None", limit: Limit) -> None:
        game, self.limit = regions.game, limit
        self.unit = regions.distortion / game.samples
        shares = regions.masses / game.samples
        origin, length = shares @ regions.centroids, self.unit**0.5
        points, self.weights, self.added = corners.in_plane(game, size, 1e-4 * self.unit)
        self.points, sites = (points - origin) / length, (regions.centroids - origin) / length
        self.tiles = Tiles.of(self.points)
        self.generator = np.random.default_rng(0)
        # To begin with, a corner's price is its error in the best known partition.
        own = nearest(self.points, sites)
        self.typical = ((self.points - sites[own]) ** 2).sum(axis=1) + 1 / len(sites) / shares[own]
        if coarser is None:
            self.count, self.prices = float(len(sites)), self.typical.copy()
            self.centres = np.vstack([sites, self.points[self.weights > 1e-3 * self.weights.mean()]])
        else:
            self.count, self.prices, self.centres = (
                coarser.count,
                coarser.prices_at(self.points),
                coarser.centres,
            )

    def prices_at(self, points: Floats) -> Floats:
        from scipy.spatial import KDTree

        distances, near = KDTree(self.points).query(points, 4)
        closeness = 1 / (distances**2 + _SHARP)
        return np.asarray((closeness * self.prices[near]).sum(axis=1) / closeness.sum(axis=1))

    def distortions(self, counts: Floats, gain: float) -> Floats:
        income = float(self.weights @ self.prices) * (1 - ROUNDING)
        return self.unit * (income - counts * gain * (1 + ROUNDING)) - self.added

    def improve(self, temperature: float) -> None:
        from scipy.optimize import minimize

        centres, start = Tiles.of(self.centres), self.prices
        heat = temperature * self._gains(centres).max()
        soft = 0.1
        scale = np.sqrt(self.typical / self.weights)

        def loss(steps: Floats) -> tuple[float, Floats]:
            self.limit.check()
            prices = start + scale * steps
            offered = gains(self.points, self.weights, prices, centres, soft, self.limit)
            odds = np.exp((offered - offered.max()) / heat)
            used = odds > 1e-7
            levels = odds[used] * self.count / odds.sum()
            covered = covers(self.centres[used], levels, 0 * levels, self.tiles, prices, soft, self.limit)
            bound = self.weights @ prices - self.count * (offered.max() + heat * np.log(odds.sum()))
            return -bound, scale * self.weights * (covered - 1)

        options = {"maxfun": _STEPS, "ftol": 1e-10, "gtol": 0}
        steps = minimize(loss, np.zeros(len(start)), jac=True, method="L-BFGS-B", options=options).x
        self.prices = np.maximum(start + scale * steps, 0)

    def rescale(self, gain: float, wanted: float) -> None:
        """Scale the prices until G is about as wanted, and expect the count that suits it."""
        centres = Tiles.of(self.centres)
        self.count = max(1.0, self.count * float(np.clip(gain / wanted, 0.5, 2)) ** 0.5)
        for _ in range(3):
            offered = self._gains(centres)
            depths = self.prices - ((self.points - self.centres[offered.argmax()]) ** 2).sum(axis=1)
            slope = self.weights @ (self.prices * (depths > 0))
            self.prices = self.prices * np.clip(1 + (wanted - offered.max()) / slope, 0.5, 2)

    def greatest_gain(self) -> float:
        """G from above, by halving squares. Good centres that it meets join the trial centres.

        The best centre is the centroid of the corners that it serves, so at a distance r from it the gain
        is at least G - W r^2, where W is their weight.
        """
        best = float(self._gains(Tiles.of(self.centres)).max())
        low, high = self.points.min(axis=0), self.points.max(axis=0)
        middles, half = ((low + high) / 2)[None], float((high - low).max()) / 2
        known, found, roots = best, [self.centres], np.sqrt(self.prices)
        while True:
            self.limit.check()
            tiles, radius = Tiles.of(middles), half * 2**0.5
            offered = self._gains(tiles)
            reach = (roots + radius) ** 2 + _SHARP
            served = covers(self.points, self.weights, reach, tiles, 0 * offered, _SHARP, self.limit)
            ceilings = offered + served * radius**2
            best = max(best, float(offered.max()))
            better = middles[offered > known]
            found.append(self.generator.permutation(better)[: int(15 * self.count)])
            open_ = ceilings > best * (1 + 2e-4)
            if not 0 < open_.sum() <= _MOST_BOXES:
                self.centres = np.vstack(found)
                return max(best * (1 + 2e-4), float(ceilings.max()))
            half /= 2
            middles = (middles[open_, None] + half * np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)])).reshape(
                -1, 2
            )

    def _gains(self, centres: Tiles) -> Floats:
        return gains(self.points, self.weights, self.prices, centres, _SHARP, self.limit)
