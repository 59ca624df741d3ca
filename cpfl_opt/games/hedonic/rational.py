"""Ruling out coalitions of a hedonic game in which some member would rather be alone.

Member k needs the centroid within a radius of its mean, as |x_C - x_k|^2 <= S / n_k - S / N - its V term.
"""

import numpy as np

from cpfl_opt.games.capabilities import Located
from cpfl_opt.numerics.arrays import UNDERFLOW, Bools, slack


class Radii:
    def __init__(self, game: Located, pinned: Bools) -> None:
        """`pinned` marks the agents who cannot be alone, and so accept anything."""
        self._samples, self._distances = game.exact_samples.floats, game.squared_distances
        self._noise, self._prior = float(game.sampling_variance), float(game.prior_variance)
        self._error = slack(8 * len(self._samples))
        self._alone = np.where(pinned, np.inf, self._noise / self._samples * (1 + self._error) + UNDERFLOW)

    def compatible(self) -> Bools:
        """Which pairs have radii that overlap."""
        radii = np.sqrt(self._alone)
        return np.asarray(self._distances <= (radii[:, None] + radii) ** 2)

    def may_grow(self, inside: Bools, free: Bools) -> Bools:
        """For each row, false only if no choice of its free agents makes a rational coalition."""
        counts = inside * self._samples
        count = counts.sum(axis=1, keepdims=True)
        reach = counts @ self._distances / count
        scatter = (counts * reach).sum(axis=1, keepdims=True) / (2 * count)
        most = count + (free @ self._samples)[:, None]
        # The others' share of the samples only grows, and its square is part of the V term.
        others = np.maximum(1 - self._samples / count - self._error, 0)
        room = self._alone - (self._noise / most + self._prior * others**2) * (1 - self._error)
        rows = np.arange(len(inside))
        unhappiest = np.where(inside, np.maximum(reach - scatter - room, -1e308), -np.inf).argmax(axis=1)
        own_reach, own_room = reach[rows, unhappiest, None], room[rows, unhappiest, None]

        # With e = x_C - x_k, any larger coalition needs the mean of e . (x_j - x_k) to be at most |e| radius.
        length = np.maximum(own_reach - scatter, 0) + self._error * own_reach + UNDERFLOW
        towards = own_reach + self._distances[unhappiest]
        along = (towards - reach) / 2 - self._error * (towards + reach) - UNDERFLOW
        with np.errstate(invalid="ignore"):
            beyond = self._samples * (along - np.sqrt(length) * np.sqrt(own_room) * (1 + self._error))
            least = np.where(inside | (free & (beyond < 0)), beyond, 0).sum(axis=1)
        return np.asarray((own_room[:, 0] >= 0) & ~(least > 0))
