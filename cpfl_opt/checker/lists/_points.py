"""A hedonic game's reduced costs in floats, from below.

A coalition of blocks with weights n, points x and own terms y has a reduced cost, less the threshold, of at
least

    constant + sum(base) + sum(n |x - c|^2) - r,

where c and r are the n-weighted means of x and of y. So r is V Q / N, and a base holds V n and the prices.
"""

from fractions import Fraction
from functools import lru_cache

import numpy as np

from cpfl_opt.checker.games.hedonic import Hedonic
from cpfl_opt.checker.lists._blocks import Blocks
from cpfl_opt.checker.pricing import Pricing
from cpfl_opt.checker.reading import ROUNDOFF, UNDERFLOW, Floats
from cpfl_opt.checker.work import Invalid

_LARGEST = Fraction(10**270)
"""Exceeds every coalition's value, and times any sum of samples it is still a float."""


class Points:
    def __init__(self, pricing: Pricing, threshold: Fraction, blocks: Blocks) -> None:
        game = pricing.game
        if not isinstance(game, Hedonic) or pricing.direction < 0:
            raise Invalid("this list method serves only the best partition of a hedonic game")
        self.error = 8 * (game.size + game.dimension + 16) * ROUNDOFF
        """Covers the relative error of any sum here, as a share of its terms' magnitudes."""
        agents = np.array([at for members in blocks.members for at in members], dtype=np.int64)
        sizes = np.array([len(members) for members in blocks.members])
        starts, homes = np.cumsum(sizes) - sizes, np.repeat(np.arange(len(blocks)), sizes)

        def summed(terms: Floats) -> Floats:
            return np.add.reduceat(terms, starts, axis=0)

        n, prior = game.samples.floats[agents], float(game.prior) * pricing.direction
        x = _centred(game)[agents][:, : None if pricing.direction else 0]
        prices = np.array([float(price) for price in pricing.prices])[agents]
        constant = game.noise * pricing.direction + min(game.work.each(pricing.size_prices[1:])) - threshold
        if constant < -_LARGEST or np.abs(prices).max() > _LARGEST:
            game.work.hold(1, "numbers beyond 1e270", 0)
        self.weights = summed(n)
        self.lightest = float(self.weights.min())
        centroids = summed(n[:, None] * x) / self.weights[:, None]
        scatters = summed(n * ((x - centroids[homes]) ** 2).sum(axis=1))
        # The root of a scatter is a seminorm. So where each point is off by at most d, the true scatter is at
        # least (1 - h) times the rounded one, less sum(n d^2) / h, for any h between 0 and 1. A block's
        # centroid is off by its members' rounding, and that counts once between blocks and once within.
        drifts = summed(n * (x * x).sum(axis=1)) * (4 * (sizes + 2) * ROUNDOFF) ** 2
        scale = float(np.abs(prices).sum()) + float(game.noise) + UNDERFLOW
        h = min(0.01, self.error + float(np.sqrt(drifts.sum()) / np.sqrt(scale)))
        self.points = centroids * np.sqrt(1 - 2 * h)
        self.owns = prior * (summed(n * n) / self.weights) * (1 + self.error)
        self.bases = summed(prices - self.error * np.abs(prices)) - 2 * drifts / h
        self.bases += (1 - 2 * h) * scatters + (1 - self.error) * prior * self.weights
        self.constant = float(min(constant, _LARGEST))
        self.constant -= self.error * abs(self.constant) + UNDERFLOW

    def plainly_beyond(self) -> bool:
        """Whether every reduced cost exceeds the threshold, as r is at most any cap plus each y's excess."""
        return bool((self.bases > np.maximum(0, self.owns - self.constant) * (1 + self.error)).all()) and (
            self.constant >= 0
        )


@lru_cache(maxsize=1)
def _centred(game: Hedonic) -> Floats:
    """Each coordinate less its median, exactly, and then rounded. Constant coordinates are left out."""
    _, _, means, unit = game.whole
    order = np.argsort(game.means.floats.reshape(means.shape), axis=0)
    centred = np.array(
        (means - means[order[game.size // 2], np.arange(game.dimension)]) / unit, dtype=np.float64
    )
    return np.asarray(centred[:, centred.any(axis=0)])
