"""Distributions given panel by panel: histograms, and what SciPy describes."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from cpfl_opt.errors import InputError
from cpfl_opt.games.density.laws import Law
from cpfl_opt.games.density.moments import NODES, Moments, pooled
from cpfl_opt.numerics.arrays import Floats, Ints

_MOST_PANELS = 200_000
_NOTHING = np.array([[-np.inf], [0], [0]])


class _Panelled(Law):
    def __init__(self, edges: Floats) -> None:
        self.edges = edges
        panels = self._within(edges[:-1], edges[1:], np.arange(len(edges) - 1))
        self._masses, filled = panels.mass, panels.log_mass > -np.inf
        self._starts, self._ends = edges[:-1][filled], edges[1:][filled]
        # Differences of running sums would lose a narrow peak's variance, and a light tail's mass.
        self._levels = [np.array(panels)]
        """The fields of `Moments` for runs of 1, 2, 4, ... panels."""
        while (level := self._levels[-1]).shape[1] > 1:
            level = np.hstack([level, _NOTHING[:, : level.shape[1] % 2]])
            self._levels.append(np.array(pooled([Moments(*level[:, ::2]), Moments(*level[:, 1::2])])))
        _, self.mean, self.variance = level[:, 0].tolist()

    @abstractmethod
    def _within(self, low: Floats, high: Floats, panel: Ints) -> Moments:
        """Of intervals that each lie inside one panel."""

    def _panel(self, points: Floats) -> Ints:
        return np.clip(np.searchsorted(self.edges, points, side="right") - 1, 0, len(self.edges) - 2)

    def moments(self, low: Floats, high: Floats) -> Moments:
        low, high = (np.clip(end, self.edges[0], self.edges[-1]) for end in (low, high))
        first, last = self._panel(low), self._panel(high)
        head_end = np.minimum(high, self.edges[first + 1])
        tail_start = np.maximum(head_end, self.edges[last])
        ends = pooled([self._within(low, head_end, first), self._within(tail_start, high, last)])
        if len(wide := np.flatnonzero(first + 1 < last)):
            parts = [Moments(*np.array(ends)[:, wide]), *self._runs(first[wide] + 1, last[wide])]
            for field, entries in zip(ends, pooled(parts), strict=True):
                field[wide] = entries
        return ends

    def _runs(self, start: Ints, end: Ints) -> Iterator[Moments]:
        """Runs that together make up the panels from each start to before its end."""
        for level in self._levels:
            if not (open_ := start < end).any():
                return
            for odd, at in ((start % 2 == 1, start), (end % 2 == 1, end - 1)):
                yield Moments(*np.where(open_ & odd, level.take(at, axis=1, mode="clip"), _NOTHING))
            start, end = (start + 1) // 2, end // 2

    def hull(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        first = np.maximum(low, np.append(self._starts, np.inf)[np.searchsorted(self._ends, low, "right")])
        last = np.minimum(high, np.append(-np.inf, self._ends)[np.searchsorted(self._starts, high)])
        return np.where(first < last, first, np.inf), np.where(first < last, last, -np.inf)


class Histogram(_Panelled):
    def __init__(self, edges: Floats, masses: Floats) -> None:
        masses = masses / masses.sum()
        self._heights = masses / np.diff(edges)
        self.entropy = float(-masses[masses > 0] @ np.log(self._heights[masses > 0]))
        super().__init__(edges)

    @cached_property
    def centred(self) -> tuple[Law, float]:
        return Histogram(self.edges - self.mean, self._masses), self.mean

    def height(self, points: Floats) -> Floats:
        return np.asarray(
            self._heights[self._panel(points)] * ((self.edges[0] <= points) & (points <= self.edges[-1]))
        )

    def quantile(self, shares: Floats) -> Floats:
        return np.interp(shares, np.append(0, self._masses.cumsum()), self.edges)

    def _within(self, low: Floats, high: Floats, panel: Ints) -> Moments:
        width = high - low
        mass = self._heights[panel] * width
        return Moments.about(low + width / 2, mass, np.zeros_like(mass), mass * width**2 / 12)


class Tabulated(_Panelled):
    """A SciPy distribution, by quadrature on panels that are halved until they match its `cdf`."""

    def __init__(self, distribution: Any) -> None:
        classic = hasattr(distribution, "ppf")
        self._source = distribution
        self._inverse = distribution.ppf if classic else distribution.icdf
        variance = float(distribution.var() if classic else distribution.variance())
        if not 0 < variance < np.inf:
            raise InputError("the distribution needs a finite, positive variance")
        self._support = tuple(map(float, distribution.support()))
        with np.errstate(all="ignore"):
            edges = self._refined(self._first_edges(variance**0.5))
            rough = self._rough(edges[:-1], edges[1:]).mass
            # Beside a pole of the density, only the cdf knows the mass.
            exact = np.diff(distribution.cdf(edges))
            self._corrections = np.log(np.where((abs(exact - rough) > 1e-11) & (rough > 0), exact / rough, 1))
            self.entropy = float(distribution.entropy())
        super().__init__(edges)
        if not abs(self.variance - variance) <= 1e-7 * variance:
            raise InputError(
                f"integrating the distribution gives the variance {self.variance:.9g}, "
                f"but it states {variance:.9g}"
            )

    def height(self, points: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.nan_to_num(np.asarray(self._source.pdf(points), dtype=np.float64), posinf=0)

    def quantile(self, shares: Floats) -> Floats:
        return np.asarray(self._inverse(shares), dtype=np.float64)

    def hull(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        first, last = super().hull(low, high)
        unbounded_below, unbounded_above = np.isinf(self._support)
        return (
            np.where(unbounded_below & (low < self._starts[0]), low, first),
            np.where(unbounded_above & (high > self._ends[-1]), high, last),
        )

    def _rough(self, low: Floats, high: Floats) -> Moments:
        width = high - low
        return Moments.by_quadrature(low, width, self.height(low[:, None] + width[:, None] * NODES))

    def _within(self, low: Floats, high: Floats, panel: Ints) -> Moments:
        return self._rough(low, high).scaled(self._corrections[panel])

    def _first_edges(self, deviation: float) -> Floats:
        """Quantiles, and steps outwards that go on until a tail adds nothing to the variance."""
        middle = self.quantile(np.arange(1, 16) / 16)
        steps = (middle[-1] - middle[0]) * 1.5 ** np.arange(-4.0, 300)
        edges = [middle]
        for side in (middle[0] - steps, middle[-1] + steps):
            side = np.clip(side, self._support[0], self._support[1])
            matters = self.height(side) * (steps / deviation) ** 2 * steps > 1e-18
            edges.append(side[: np.flatnonzero(matters).max(initial=0) + 2])
        return np.unique(np.concatenate([*edges, [end for end in self._support if np.isfinite(end)]]))

    def _refined(self, edges: Floats) -> Floats:
        found, low, high = [edges], edges[:-1], edges[1:]
        for _ in range(100):
            error = np.abs(self._rough(low, high).mass - (self._source.cdf(high) - self._source.cdf(low)))
            coarse = (error > 1e-13) & (high - low > 2.0**-42 * np.abs(low))
            if not coarse.any() or sum(map(len, found)) > _MOST_PANELS:
                break
            found.append((low[coarse] + high[coarse]) / 2)
            low, high = np.append(low[coarse], found[-1]), np.append(found[-1], high[coarse])
        return np.unique(np.concatenate(found))
