"""Densities that several tests share, and integrals that owe nothing to the package."""

from pathlib import Path

import numpy as np

import cpfl_opt as cp

INSTANCES = Path(__file__).parent.parent / "instances"
UNIFORM = {"family": "uniform", "low": 0, "high": 1}
SQUARE = {"family": "uniform", "low": [0, 0], "high": 1}
MAX_1960 = {2: 0.3634, 3: 0.1902, 4: 0.1175, 5: 0.07994, 6: 0.05798, 7: 0.04400, 8: 0.03454}
"""The least distortion of a standard normal, by the number of cells, to the digits that Max gave."""
OPTIMA = [(1, 17, 25.4669384167), (10, 7, 114.000382499), (50, 4, 317.481847829)]
"""S, coalitions and social error for a standard normal of mass 1000."""


def normal(mean=0, sd=1, weight=1):
    return {"family": "normal", "mean": mean, "sd": sd, "weight": weight}


def game(density, sampling_variance=1, samples=1000, **more):
    return cp.Density(density, samples, sampling_variance=sampling_variance, **more)


def instance(name):
    return cp.load(INSTANCES / f"density-{name}.json")


def midpoints(low, high, count):
    return low + (high - low) * (np.arange(count) + 0.5) / count
