"""A mixture on the line, with the grids that searches lay over it."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from cpfl_opt.games.density.laws import Law
from cpfl_opt.games.density.moments import Moments, pooled
from cpfl_opt.numerics.arrays import Floats

_BLOCK = 1 << 16


class Line:
    """Laws, each with its share of a total mass of 1."""

    def __init__(self, laws: Sequence[Law], shares: Floats) -> None:
        self.laws, self.shares = laws, shares

    def moments(self, low: Floats, high: Floats) -> Moments:
        if len(low) > 1 and len(low) * len(self.laws) > _BLOCK:
            half = len(low) // 2
            return Moments(
                *np.hstack([self.moments(low[:half], high[:half]), self.moments(low[half:], high[half:])])
            )
        parts = zip(self.laws, np.log(self.shares), strict=True)
        return pooled([law.moments(low, high).scaled(log_share) for law, log_share in parts])

    def cells(self, boundaries: Floats) -> Moments:
        """Of the intervals into which the boundaries cut the whole line."""
        return self.moments(np.concatenate([[-np.inf], boundaries]), np.concatenate([boundaries, [np.inf]]))

    def height(self, points: Floats) -> Floats:
        return np.asarray(self.shares @ np.array([law.height(points) for law in self.laws]))

    def hull(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """The first and last agent of each interval."""
        firsts, lasts = zip(*(law.hull(low, high) for law in self.laws), strict=True)
        return np.min(firsts, axis=0), np.max(lasts, axis=0)

    @cached_property
    def mesh(self) -> Floats:
        """Ascending points between which the density is nearly constant."""
        edges = np.unique(np.concatenate([law.edges for law in self.laws]))
        return subdivided(edges, max(1, 2048 // len(edges)))

    @cached_property
    def mesh_cells(self) -> Moments:
        return self.moments(self.mesh[:-1], self.mesh[1:])

    def measure(self, power: float) -> Floats:
        """The integral of the density to this power, up to each point of the mesh."""
        widths = np.diff(self.mesh)
        return np.append(0, np.cumsum(widths * (self.mesh_cells.mass / widths) ** power))

    def spaced(self, shares: Floats, power: float) -> Floats:
        """Approximate quantiles of the density to this power."""
        measure = self.measure(power)
        return np.asarray(np.interp(shares * measure[-1], measure, self.mesh))

    def quantiles(self, shares: Floats, low: float = -np.inf, high: float = np.inf) -> Floats:
        """The points that have these shares of the interval's mass to their left."""
        start = np.full(len(shares), low)
        wanted = self.moments(start[:1], np.array([high])).log_mass + np.log(shares)
        reach = self.mesh[-1] - self.mesh[0]
        left = np.full(len(shares), low if low > -np.inf else min(self.mesh[0], high - reach))
        right = np.full(len(shares), high if high < np.inf else max(self.mesh[-1], low + reach))
        for _ in range(400):
            middle = (left + right) / 2
            excess = self.moments(start, middle).log_mass - wanted
            if ((abs(excess) < 1e-10) | (middle <= left) | (middle >= right)).all():
                break
            left, right = np.where(excess < 0, middle, left), np.where(excess < 0, right, middle)
        return np.asarray(middle)


def subdivided(points: Floats, parts: int) -> Floats:
    """With each step cut into equal parts."""
    inner = points[:-1, None] + np.diff(points)[:, None] * np.arange(parts) / parts
    return np.unique(np.append(inner, points[-1]))
