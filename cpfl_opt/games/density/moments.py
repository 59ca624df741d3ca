"""The mass, mean and variance of pieces of a distribution on the line."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import leggauss

from cpfl_opt.numerics.arrays import Floats

_ROOTS, _WEIGHTS = leggauss(8)
NODES, WEIGHTS = (_ROOTS + 1) / 2, _WEIGHTS / 2
"""Gauss-Legendre quadrature on [0, 1]."""


class Moments(NamedTuple):
    """One entry a piece. An empty piece has a `log_mass` of -inf, and finite other fields."""

    log_mass: Floats
    mean: Floats
    variance: Floats

    @property
    def mass(self) -> Floats:
        return np.exp(self.log_mass)

    @classmethod
    def about(cls, origin: Floats | float, mass: Floats, first: Floats, second: Floats) -> "Moments":
        """From the integrals of 1, t - origin and (t - origin)^2."""
        filled = mass > 0
        divisor = np.where(filled, mass, 1)
        offset = first / divisor
        variance = np.maximum(second / divisor - offset**2, 0)
        log_mass = np.where(filled, np.log(divisor), -np.inf)
        return cls(*(np.asarray(field, dtype=np.float64) for field in (log_mass, origin + offset, variance)))

    @classmethod
    def by_quadrature(cls, low: Floats, width: Floats, heights: Floats) -> "Moments":
        """From the density at `low + width * NODES`, one row a piece."""
        weights = heights * WEIGHTS * width[:, None]
        return cls.about(low, weights.sum(axis=1), weights @ NODES * width, weights @ NODES**2 * width**2)

    def scaled(self, log_factor: Floats | float) -> "Moments":
        return Moments(self.log_mass + log_factor, self.mean, self.variance)


def pooled(parts: Sequence[Moments]) -> Moments:
    """The union of the parts, entry by entry. Masses far below the smallest float keep their centroid."""
    if len(parts) == 1:
        return parts[0]
    log_masses, means, variances = (np.array(field) for field in zip(*parts, strict=True))
    heaviest = log_masses.max(axis=0)
    shares = np.exp(log_masses - np.where(heaviest > -np.inf, heaviest, 0))
    total = np.maximum(shares.sum(axis=0), 1)
    # Measured from the heaviest part, so that a large offset costs the others no digits.
    origin = np.take_along_axis(means, log_masses.argmax(axis=0)[None], axis=0)[0]
    offsets = means - origin
    shift = (shares * offsets).sum(axis=0) / total
    variance = (shares * (variances + (offsets - shift) ** 2)).sum(axis=0) / total
    return Moments(heaviest + np.log(total), origin + shift, variance)
