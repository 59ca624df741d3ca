"""A hedonic game in floats, and its blocks as the kernels take them."""

from dataclasses import dataclass, replace

import numpy as np

from cpfl_opt.games.capabilities import Located
from cpfl_opt.games.hedonic.search_stack import Blocks, as_features
from cpfl_opt.games.pricing import Coalitions, Prices, Rules, sizes_of
from cpfl_opt.numerics.arrays import ROUNDOFF, Floats, slack


@dataclass(frozen=True)
class Points:
    samples: Floats
    means: Floats
    """Centred exactly, and then rounded."""
    noise: float
    prior: float

    @classmethod
    def of(cls, game: Located, with_noise: bool) -> "Points":
        means, scale = game.exact_means.integers()
        floats = game.exact_means.floats
        medians = means[np.argsort(floats, axis=0)[len(floats) // 2], np.arange(floats.shape[1])]
        centred = np.array((means - medians) / scale, dtype=np.float64)
        noise = float(game.sampling_variance) * with_noise
        return cls(
            game.exact_samples.floats, centred[:, centred.any(axis=0)], noise, float(game.prior_variance)
        )

    @property
    def dimension(self) -> int:
        return int(self.means.shape[1])

    def flattened(self) -> "Points":
        """About the same distances, in no more dimensions than there are agents."""
        if self.dimension <= len(self.samples):
            return self
        return replace(self, means=np.ascontiguousarray(np.transpose(np.linalg.qr(self.means.T, mode="r"))))

    def summary(self, coalitions: Coalitions) -> tuple[Floats, Floats, Floats, Floats]:
        """Each coalition's samples N, centroid, scatter, and V Q / N."""
        masses = coalitions @ self.samples
        centroids = coalitions @ (self.samples[:, None] * self.means) / masses[:, None]
        rows = np.repeat(np.arange(len(masses)), sizes_of(coalitions))
        squares = np.zeros(len(rows))
        for means, centres in zip(self.means.T, centroids.T, strict=True):
            squares += (means[coalitions.indices] - centres[rows]) ** 2
        weighted = squares * self.samples[coalitions.indices]
        scatters = np.bincount(rows, weighted, len(masses)).astype(np.float64)
        return masses, centroids, scatters, self.prior * (coalitions @ self.samples**2 / masses)

    def errors(self, coalitions: Coalitions) -> Floats:
        masses, _, scatters, owns = self.summary(coalitions)
        return self.noise + scatters + self.prior * masses - owns

    def blocks(self, rules: Rules, prices: Prices) -> Blocks:
        """Shaded, so that no coalition's reduced cost is above its exact one.

        The root of a scatter is a seminorm. So if each point is off by at most d, the exact scatter is at
        least (1 - h) times the rounded one, less sum(n d^2) / h, for any h from 0 to 1.
        """
        groups, error = rules.blocks, slack(4 * (len(self.samples) + self.dimension))
        masses, centroids, scatters, owns = self.summary(groups)
        # A centroid's error counts once between the blocks and once within, and shrinking rounds again.
        drift = groups @ (self.samples * (self.means**2).sum(axis=1))
        drift *= (4 * (sizes_of(groups) + 2) * ROUNDOFF) ** 2
        scale = float(np.abs(prices.agents).sum()) + self.noise
        shrink = min(0.01, error + float(np.sqrt(drift.sum()) / np.sqrt(scale + 1e-300)))
        bases = (1 - 2 * shrink) * scatters + (1 - error) * self.prior * masses - 2 * drift / shrink
        bases += groups @ (prices.agents - error * np.abs(prices.agents))
        count_price = prices.counts.get(1, 0.0)
        return Blocks(
            masses,
            as_features(centroids * np.sqrt(1 - 2 * shrink), owns * (1 + error)),
            bases,
            self.noise + count_price - error * (self.noise + abs(count_price)),
            rules.conflicts.indptr.astype(np.int64),
            rules.conflicts.indices.astype(np.int64),
            error,
        )
