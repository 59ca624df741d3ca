"""The game in floats."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cpfl_opt.games.capabilities import Pooled
from cpfl_opt.games.gain import Gain
from cpfl_opt.numerics.arrays import Floats, Ints


@dataclass(frozen=True)
class Model:
    """m members with q samples are worth `weights[m] * shape(q) - charges[m]`, where `shape` is concave."""

    samples: Floats
    caps: Ints
    weights: Floats
    """By size, from 0 to the largest that can form."""
    charges: Floats
    rate: float
    linear: bool

    @classmethod
    def of(cls, game: Pooled) -> "Model":
        caps = np.array(game.size_caps(), dtype=np.int64)
        largest = max(1, int(np.count_nonzero(np.sort(caps)[::-1] > np.arange(len(caps)))))
        return cls(
            game.exact_samples.floats.copy(),
            np.minimum(caps, largest),
            np.array([float(game.theta * game.weight(size)) for size in range(largest + 1)]),
            np.array([float(game.charge(size)) for size in range(largest + 1)]),
            float(game.lambda_),
            game.satisfaction == "linear",
        )

    @property
    def agents(self) -> int:
        return len(self.samples)

    @property
    def largest(self) -> int:
        return len(self.weights) - 1

    @cached_property
    def ranges(self) -> tuple[Floats, Floats]:
        """By size, the least and the most samples that a coalition can have."""
        order = np.argsort(self.samples)
        samples, caps = self.samples[order], self.caps[order]
        able = [samples[caps >= size] for size in range(self.largest + 1)]
        ends = [(own[:size].sum(), own[len(own) - size :].sum()) for size, own in enumerate(able)]
        least, most = np.array(ends).T
        return least, most

    @cached_property
    def scale(self) -> float:
        """About the most that one agent gains, or else pays."""
        gains = self.weights * self.shape(self.ranges[1])
        return float(max((gains[1:] / np.arange(1, len(gains))).max(), self.charges[1])) or 1.0

    @cached_property
    def heaviest_charge(self) -> float:
        """No coalition is worth less than minus this for each member."""
        return float((self.charges[1:] / np.arange(1, len(self.charges))).max()) * 1.001

    @cached_property
    def shape(self) -> Gain:
        return Gain(1.0, self.rate, self.linear)

    def worths(self, sizes: Ints | int, samples: Floats) -> Floats:
        return self.weights[sizes] * self.shape(samples) - self.charges[sizes]

    def pooled(self, labels: Ints) -> Floats:
        """Each coalition's samples."""
        return np.bincount(labels, self.samples).astype(np.float64)

    def coalition_worths(self, labels: Ints) -> Floats:
        return self.worths(np.bincount(labels), self.pooled(labels))

    def tangents(self, sizes: Ints | int, anchors: Floats) -> tuple[Floats, Floats]:
        """The intercepts and slopes of lines that touch the worth at so many samples, and lie above it."""
        slopes = self.weights[sizes] * self.shape.slope(anchors)
        return self.worths(sizes, anchors) - slopes * anchors, slopes

    def anchors(self, sizes: Ints, slopes: Floats) -> Floats:
        """The samples at which the worth less a slope is greatest, among those that can occur."""
        least, most = (ends[sizes] for ends in self.ranges)
        steepest, flattest = self.tangents(sizes, least)[1], self.tangents(sizes, most)[1]
        with np.errstate(all="ignore"):
            touching = np.clip(self.weights[sizes] / slopes - np.divide(1, self.rate), least, most)
        return np.where(slopes >= steepest, least, np.where(slopes <= flattest, most, touching))
