"""Ruling out coalitions of a hedonic game in which some member's error exceeds its cap, from distances alone.

Member k needs the centroid within a radius of its mean, as |x_C - x_k|^2 <= its cap - S / N - its V term.
"""

import numpy as np

from cpfl_opt.games.capabilities import Located
from cpfl_opt.numerics.arrays import UNDERFLOW, Bools, Floats, slack


class Radii:
    def __init__(self, game: Located, samples: Floats, distances: Floats, caps: Floats) -> None:
        """Some agents' squared distances, good to a rounding an axis, and caps, perhaps infinite."""
        self._samples, self._distances = samples, distances
        self._noise, self._prior = float(game.sampling_variance), float(game.prior_variance)
        self._error = slack(8 * len(samples) + 4 * game.exact_means.floats.shape[1])
        self._caps = caps * (1 + self._error) + UNDERFLOW

    def compatible(self) -> Bools:
        """Which pairs have radii that overlap."""
        radii = np.sqrt(self._caps)
        return np.asarray(self._distances <= (radii[:, None] + radii) ** 2)

    def may_hold(self, inside: Bools) -> Bools:
        """For each row, false only if a member is over its cap."""
        count, reach, scatter = self._moments(inside)
        shares = inside * self._samples / count
        added = reach + self._prior * (1 + (shares * shares).sum(axis=1, keepdims=True)) + self._noise / count
        removed = scatter + 2 * self._prior * shares
        over = added * (1 - self._error) - removed * (1 + self._error) > self._caps
        return np.asarray(~(inside & over).any(axis=1))

    def may_grow(self, inside: Bools, free: Bools) -> Bools:
        """For each row, false only if no choice of its free agents keeps all within their caps."""
        count, reach, scatter = self._moments(inside)
        most = count + (free @ self._samples)[:, None]
        # The others' share of the samples only grows, and its square is part of the V term.
        others = np.maximum(1 - self._samples / count - self._error, 0)
        room = self._caps - (self._noise / most + self._prior * others**2) * (1 - self._error)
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

    def _moments(self, inside: Bools) -> tuple[Floats, Floats, Floats]:
        """N, each agent's mean squared distance to the members, and what that exceeds its bias by."""
        counts = inside * self._samples
        count = counts.sum(axis=1, keepdims=True)
        reach = counts @ self._distances / count
        return count, reach, (counts * reach).sum(axis=1, keepdims=True) / (2 * count)
