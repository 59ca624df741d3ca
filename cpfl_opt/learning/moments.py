"""Prior means and the prior variance, by the method of moments.

All weights here depend on counts and features only, never on the targets, which keeps the moments unbiased.
"""

from dataclasses import dataclass

import numpy as np

from cpfl_opt.learning.design import LocalFits
from cpfl_opt.numerics.arrays import Floats


@dataclass(frozen=True)
class Prior:
    means: Floats
    """By site, regressor and target."""
    variance: float
    """As estimated, so it may be negative."""


def around(means: Floats, sample: LocalFits, noise: Floats) -> Prior:
    """For means independent of the sample: a site's squared distance from its own is V plus noise."""
    traces = sample.variances.sum(axis=1)
    excess = ((sample.coefficients - means) ** 2).sum(axis=(1, 2)) - noise.sum() * traces
    return Prior(means, float(np.average(excess, weights=1 / traces)))


def common(sample: LocalFits, noise: Floats) -> Prior:
    """One mean for all, so that V is the whole variance between sites."""
    centre, between = _between_sites(sample, noise)
    return Prior(np.broadcast_to(centre, sample.coefficients.shape), float(between.sum()))


def shrunk(pilot: LocalFits, seen: LocalFits, weights: Floats) -> Prior:
    """Each pilot estimate, moved towards the centre by noise's share of its variance; V is what remains.

    The variances within and between sites come from all rows `seen`. A pilot of few sites tells them so
    badly that the means would lie too far apart, and the game would overrate the cost of pooling.
    """
    noise = seen.noise()
    centre, between = _between_sites(pilot, noise)[0], np.maximum(_between_sites(seen, noise)[1], 0)
    variances = between + pilot.variances[:, :, None] * noise
    trust = np.where(variances > 0, between / np.where(variances > 0, variances, 1), 0)
    trust *= (pilot.counts > 0)[:, None, None]
    # What remains is concave in `between`, so that estimate's noise would bias it down.
    curvature = (
        (1 - trust) ** 2 / np.where(between > 0, variances, np.inf) * (pilot.counts > 0)[:, None, None]
    )
    remaining = (between * (1 - trust) + curvature * _uncertainty(seen, between, noise)).sum(axis=(1, 2))
    return Prior(
        centre + trust * (pilot.coefficients - centre), float(np.average(remaining, weights=weights))
    )


def _uncertainty(fits: LocalFits, between: Floats, noise: Floats) -> Floats:
    """The variance of the estimate `between`, to first order in the number of sites."""
    precisions = 1 / fits.variances[fits.counts > 0][:, :, None]
    return np.asarray(2 * ((precisions * between + noise) ** 2).sum(axis=0) / precisions.sum(axis=0) ** 2)


def _between_sites(fits: LocalFits, noise: Floats) -> tuple[Floats, Floats]:
    """Each coefficient's centre and its variance between sites, by DerSimonian and Laird's estimator."""
    present = fits.counts > 0
    estimates, precisions = fits.coefficients[present], 1 / fits.variances[present][:, :, None]
    total = precisions.sum(axis=0)
    centre = (precisions * estimates).sum(axis=0) / total
    if len(estimates) < 2:
        return centre, np.zeros_like(centre)
    scatter = (precisions * (estimates - centre) ** 2).sum(axis=0)
    return centre, (scatter - (len(estimates) - 1) * noise) / (total - (precisions**2).sum(axis=0) / total)
