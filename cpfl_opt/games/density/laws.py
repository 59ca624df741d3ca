"""Probability distributions on the line, and the two smooth families with closed forms."""

import math
from abc import ABC, abstractmethod
from copy import copy
from functools import cached_property

import numpy as np

from cpfl_opt.games.density.moments import NODES, Moments, pooled
from cpfl_opt.numerics.arrays import Floats

_FARTHEST = 1e75
"""So many scales from its centre stand for infinity, and fourth powers still fit a float."""
_erfc = np.frompyfunc(math.erfc, 1, 1)


class Law(ABC):
    mean: float
    variance: float
    entropy: float
    """The differential entropy, in nats."""
    edges: Floats
    """The density is smooth between neighbours, and what lies beyond the ends is lost in rounding."""

    @abstractmethod
    def moments(self, low: Floats, high: Floats) -> Moments:
        """Of each interval. Its ends may be infinite."""

    @abstractmethod
    def height(self, points: Floats) -> Floats: ...

    @abstractmethod
    def quantile(self, shares: Floats) -> Floats: ...

    @cached_property
    def centred(self) -> tuple["Law", float]:
        """A copy near 0, where floats are finest, and how far right of that copy this law lies."""
        return self, 0.0

    def hull(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """The first and last point of the support in each interval; inf and -inf if it holds none."""
        return low, high


class _Symmetric(Law):
    """A family with a centre and a scale. Subclasses describe the right half of its standard member."""

    def __init__(self, mean: float, scale: float, variance: float, entropy: float, reach: int) -> None:
        self.mean, self.scale = mean, scale
        self.variance, self.entropy = variance * scale**2, entropy + math.log(scale)
        self.edges = mean + scale * np.arange(-reach, reach + 1.0)

    @cached_property
    def centred(self) -> tuple[Law, float]:
        law = copy(self)
        law.mean, law.edges = 0.0, self.edges - self.mean
        return law, self.mean

    @abstractmethod
    def _log_height(self, at: Floats) -> Floats: ...

    @abstractmethod
    def _fall(self, start: Floats, step: Floats) -> Floats:
        """How much the log of the density falls over a step outwards."""

    @abstractmethod
    def _tail(self, start: Floats) -> tuple[Floats, Floats, Floats]:
        """The tail's mass over the density at its start, and its first two moments about that start."""

    def height(self, points: Floats) -> Floats:
        return np.exp(self._log_height(np.abs(points - self.mean) / self.scale)) / self.scale

    def moments(self, low: Floats, high: Floats) -> Moments:
        low, high = (np.clip((end - self.mean) / self.scale, -_FARTHEST, _FARTHEST) for end in (low, high))
        starts, ends = (
            np.maximum(np.concatenate([low, -high]), 0),
            np.maximum(np.concatenate([high, -low]), 0),
        )
        log_mass, mean, variance = self._outwards(starts, ends - starts).reshape(3, 2, -1)
        both = pooled(
            [Moments(log_mass[0], mean[0], variance[0]), Moments(log_mass[1], -mean[1], variance[1])]
        )
        return Moments(both.log_mass, self.mean + self.scale * both.mean, self.scale**2 * both.variance)

    def _outwards(self, start: Floats, width: Floats) -> Floats:
        """The fields of `Moments` for intervals right of the centre."""
        fields = np.zeros((3, len(start)))
        fields[0] = -np.inf
        # A difference of two tails cancels where the density hardly falls; there quadrature is exact.
        wide = self._fall(start + 1, width) > 0.5
        for chosen, rule in ((wide, self._between_tails), (~wide & (width > 0), self._narrow)):
            if chosen.any():
                fields[:, chosen] = rule(start[chosen], width[chosen])
        fields[0] += self._log_height(start)
        return fields

    def _narrow(self, start: Floats, width: Floats) -> Moments:
        return Moments.by_quadrature(
            start, width, np.exp(-self._fall(start[:, None], width[:, None] * NODES))
        )

    def _between_tails(self, start: Floats, width: Floats) -> Moments:
        mass, first, second = (
            row.reshape(2, -1) for row in self._tail(np.concatenate([start, start + width]))
        )
        near, far = mass[0], mass[1] * np.exp(-self._fall(start, width))
        return Moments.about(
            start,
            near - far,
            near * first[0] - far * (width + first[1]),
            near * second[0] - far * (width * (width + 2 * first[1]) + second[1]),
        )


class Normal(_Symmetric):
    def __init__(self, mean: float, sd: float) -> None:
        super().__init__(mean, sd, 1, math.log(2 * math.pi * math.e) / 2, reach=9)

    def quantile(self, shares: Floats) -> Floats:
        from scipy.special import ndtri

        return np.asarray(self.mean + self.scale * ndtri(shares))

    def _log_height(self, at: Floats) -> Floats:
        return -(at * at + math.log(2 * math.pi)) / 2

    def _fall(self, start: Floats, step: Floats) -> Floats:
        return step * (start + step / 2)

    def _tail(self, start: Floats) -> tuple[Floats, Floats, Floats]:
        near = np.minimum(start, 6)
        mills = np.asarray(_erfc(near / math.sqrt(2)), np.float64) / 2 * np.exp(-self._log_height(near))
        first = 1 / mills - near
        second = 1 - near * first
        if (far := start > 6).any():
            # Laplace's continued fraction, which neither underflows nor cancels.
            at, rest = start[far], np.zeros(far.sum())
            for term in range(2 + int(160 / at.min()), 1, -1):
                rest = term / (at + rest)
            first[far] = 1 / (at + rest)
            mills[far], second[far] = 1 / (at + first[far]), first[far] * rest
        return mills, first, second


class Laplace(_Symmetric):
    def __init__(self, mean: float, scale: float) -> None:
        super().__init__(mean, scale, 2, 1 + math.log(2), reach=44)

    def quantile(self, shares: Floats) -> Floats:
        distance = -self.scale * np.log(2 * np.minimum(shares, 1 - shares))
        return np.asarray(self.mean + np.copysign(distance, shares - 0.5))

    def _log_height(self, at: Floats) -> Floats:
        return -at - math.log(2)

    def _fall(self, start: Floats, step: Floats) -> Floats:
        return step

    def _tail(self, start: Floats) -> tuple[Floats, Floats, Floats]:
        return np.ones_like(start), np.ones_like(start), np.full_like(start, 2)
