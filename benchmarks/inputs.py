"""Seeded inputs that the benchmarks share."""

import numpy as np

import cpfl_opt as cp

DISTRIBUTIONS = ("uniform", "normal", "ndcs", "modified-uniform", "agent-based")


def table_values(distribution, agents, seed):
    """The five distributions of Michalak et al. (2016), as a vector of length 2^K."""
    rng = np.random.default_rng(seed)
    masks = np.arange(1 << agents, dtype=np.uint32)
    sizes = np.bitwise_count(masks).astype(np.float64)
    if distribution == "uniform":
        return rng.uniform(0, sizes)
    if distribution == "normal":
        return sizes * rng.normal(10, 0.1, len(sizes))
    if distribution == "ndcs":
        values = rng.normal(sizes, np.sqrt(sizes))
        while (again := np.flatnonzero((values <= 0) & (sizes > 0))).size:
            values[again] = rng.normal(sizes[again], np.sqrt(sizes[again]))
        return values
    if distribution == "modified-uniform":
        return rng.uniform(0, 10 * sizes) + rng.uniform(0, 50, len(sizes)) * (
            rng.random(len(sizes)) < 0.2
        ) * (sizes > 0)
    powers = rng.uniform(0, 10, agents)
    return sum((masks >> at & 1) * rng.uniform(0, 2 * power, len(sizes)) for at, power in enumerate(powers))


def cloud(agents, seed, sampling_variance=60, prior_variance=0.2):
    """Standard normal means in the plane, with lognormal samples."""
    rng = np.random.default_rng(seed)
    samples = np.maximum(1, np.rint(rng.lognormal(2.7, 0.8, agents)))
    means = rng.normal(size=(agents, 2))
    return cp.Hedonic(means, samples, sampling_variance=sampling_variance, prior_variance=prior_variance)


def consortium(samples, budgets=None, **rules):
    """The cross-silo paper's parameters."""
    return cp.Silo(samples, budgets, theta=10, lambda_=8e-6, alpha=0.05, beta=0.2, **rules)
