"""Sites with a known truth."""

import numpy as np

COUNTS = np.array([4, 6, 9, 14, 20, 30, 45, 8, 12, 16, 25, 5])


def mean_sites(rng, priors, noise, prior_variance, counts=COUNTS):
    """Rows and true means. Both variances are traces, spread evenly over the columns of `priors`."""
    width = priors.shape[1]
    truth = priors + rng.normal(0, (prior_variance / width) ** 0.5, priors.shape)
    sites = np.repeat(np.arange(len(counts)), counts)
    targets = truth[sites] + rng.normal(0, (noise / width) ** 0.5, (len(sites), width))
    return {"site": sites, "y": targets, "prior": priors[sites]}, truth


MIXING = np.array([[2.0, 0.0], [1.5, 0.5]])
CENTRE = np.array([10.0, -3.0])


def regression_sites(rng, priors, noise, prior_variance, counts):
    """Correlated, uncentred features. `priors` and the variance refer to white ones, the intercept first."""
    truth = priors + rng.normal(0, (prior_variance / 3) ** 0.5, priors.shape)
    sites = np.repeat(np.arange(len(counts)), counts)
    white = rng.normal(size=(len(sites), 2))
    targets = truth[sites, 0] + (white * truth[sites, 1:]).sum(axis=1) + rng.normal(0, noise**0.5, len(sites))
    slopes = priors[:, 1:] @ np.linalg.inv(MIXING)
    raw_priors = np.column_stack([priors[:, 0] - slopes @ CENTRE, slopes])
    return {"site": sites, "y": targets, "x": white @ MIXING.T + CENTRE, "prior": raw_priors[sites]}


def assert_unbiased(estimates, truth, resolution):
    """Within 3.5 standard errors, which must be small enough to reveal a bias of `resolution`."""
    estimates = np.array(estimates, dtype=float)
    margin = 3.5 * estimates.std(axis=0, ddof=1) / len(estimates) ** 0.5
    assert np.all(margin < resolution), margin
    assert np.all(np.abs(estimates.mean(axis=0) - truth) < margin), (estimates.mean(axis=0), truth, margin)
