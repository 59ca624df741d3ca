"""Seeded inputs that the benchmarks share."""

import numpy as np

import cpfl_opt as cp
from cpfl_opt.studies.families import tables

DISTRIBUTIONS = tuple(family.name for family in tables.FAMILIES)


def table_values(distribution, agents, seed):
    """The five distributions of Michalak et al. (2016), as a vector of length 2^K."""
    family = tables.FAMILIES[DISTRIBUTIONS.index(distribution)]
    return family.draw(np.random.default_rng(seed), agents, {})["values"]


def cloud(agents, seed, sampling_variance=60, prior_variance=0.2):
    """Standard normal means in the plane, with lognormal samples."""
    return cp.generate(
        "cloud", agents, seed=seed, sampling_variance=sampling_variance, prior_variance=prior_variance
    )


def consortium(samples, budgets=None, **rules):
    """The cross-silo paper's parameters."""
    return cp.Silo(samples, budgets, theta=10, lambda_=8e-6, alpha=0.05, beta=0.2, **rules)
