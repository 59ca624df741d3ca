"""Coalitions of agents who are points: on a line, in the plane, or projected."""

from typing import Any

import numpy as np

from cpfl_opt.games.capabilities import Located
from cpfl_opt.games.partition import Partition
from cpfl_opt.numerics.arrays import Floats, Ints
from cpfl_opt.numerics.clustering import group_sums
from cpfl_opt.plots import canvas
from cpfl_opt.plots.canvas import PALETTE, Axes
from cpfl_opt.plots.naming import name_dots
from cpfl_opt.plots.projection import view_of

MOST_NAMED = 150
MOST_NUMBERED = 60
MOST_ROWS = 25
MOST_VECTORS = 1500
"""More dots than this are small, all alike, and saved as pixels."""
MOST_DOTS = 200_000
_GREY = len(PALETTE) - 1


class PointPicture:
    def __init__(self, game: Located, partition: Partition) -> None:
        self._partition, self._samples = partition, game.exact_samples.floats
        self._view = view_of(game.exact_means.floats, self._samples)
        self._dimension = game.exact_means.floats.shape[1]
        masses, moments = group_sums(self._view.places, self._samples, partition.labels, len(partition))
        self._centroids = moments / masses[:, None]
        self._sizes = np.bincount(partition.labels)
        self._few, self._unequal = len(self._samples) <= MOST_VECTORS, bool(np.ptp(self._samples))
        self.shades: Ints = np.full(len(partition), _GREY)
        self.shades[self._sizes > 1] = canvas.shades(self._centroids[self._sizes > 1], _GREY)

    @property
    def caption(self) -> str:
        text = "Each dot is an agent at its prior mean, in the colour of its coalition."
        if len(self._samples) > MOST_DOTS:
            text += f" Only {MOST_DOTS:,} agents, drawn at random, are shown."
        if self._few and self._unequal:
            text += " Larger dots have more samples."
        if self._in_rows:
            text += " A line spans each coalition."
        elif self._few:
            text += " Lines lead to each coalition's centroid, the model that its members share."
        if self._dimension > 2:
            text += (
                f" This is a projection from {self._dimension:,} dimensions: dots that look close may not be."
            )
        grey = " Grey agents stay alone." * bool((self._sizes == 1).any())
        return text + grey + " Colours repeat." * int(np.count_nonzero(self._sizes > 1) > _GREY)

    def draw(self, given: "Axes | None" = None) -> Axes:
        draw = (
            self._as_rows if self._in_rows else self._in_plane if self._dimension > 1 else self._over_samples
        )
        axes, places = draw(given)
        axes.set_xlabel(self._view.titles[0])
        areas = self._dots(axes, places)
        if len(places) <= MOST_NAMED:
            name_dots(axes, places, areas, self._partition.names, above=self._in_rows)
        return axes

    @property
    def _in_rows(self) -> bool:
        return self._dimension == 1 and not (self._unequal and self._few)

    def _in_plane(self, given: "Axes | None") -> tuple[Axes, Floats]:
        axes, places = canvas.axes_for(given, 5.6 if len(self._samples) > 12 else 4.2), self._view.places
        axes.set_aspect("equal", adjustable="datalim")
        axes.set_ylabel(self._view.titles[1])
        axes.margins(0.08 if len(places) <= MOST_NAMED else 0.03)
        if self._few:
            self._spokes(axes, places, self._centroids)
        if len(places) > MOST_NAMED and len(self._sizes) <= MOST_NUMBERED:
            canvas.number_places(axes, self._centroids, [PALETTE[shade] for shade in self.shades])
        return axes, places

    def _over_samples(self, given: "Axes | None") -> tuple[Axes, Floats]:
        axes, labels = canvas.axes_for(given, 4.8 if len(self._samples) > 12 else 3.2), self._partition.labels
        axes.set_ylabel("samples")
        if self._samples.max() >= 10 * self._samples.min():
            axes.set_yscale("log")
            axes.yaxis.set_minor_formatter("")
            axes.yaxis.set_major_formatter("{x:g}")
        axes.margins(0.07)
        places = np.column_stack([self._view.places, self._samples])
        heights = np.exp(np.bincount(labels, np.log(self._samples)) / self._sizes)
        self._spokes(axes, places, np.column_stack([self._centroids, heights]))
        return axes, places

    def _spokes(self, axes: Axes, places: Floats, hubs: Floats) -> None:
        labels = self._partition.labels
        _segments(axes, places, hubs[labels], self.shades[labels], linewidth=0.9, alpha=0.55)

    def _as_rows(self, given: "Axes | None") -> tuple[Axes, Floats]:
        """One row a coalition or, if there are many, each at the height of its size."""
        means, labels, count = self._view.places[:, 0], self._partition.labels, len(self._sizes)
        if count <= MOST_ROWS:
            axes = canvas.axes_for(given, canvas.height_of_rows(count, 0.36))
            order = np.argsort(self._centroids[:, 0])
            heights = np.argsort(order)
            canvas.name_rows(axes, [str(at + 1) for at in order])
            axes.set_ylabel("coalition")
        else:
            axes, heights = canvas.axes_for(given, 4), self._sizes
            axes.set_ylabel("members of the agent's coalition")
            axes.locator_params(axis="y", integer=True, min_n_ticks=1)
        lows, highs = np.full(count, np.inf), np.full(count, -np.inf)
        np.minimum.at(lows, labels, means)
        np.maximum.at(highs, labels, means)
        starts, ends = (np.column_stack([end, heights])[:MOST_DOTS] for end in (lows, highs))
        style = {"linewidth": 2, "alpha": 0.45, "rasterized": not self._few}
        _segments(axes, starts, ends, self.shades[:MOST_DOTS], **style)
        return axes, np.column_stack([means, heights[labels]])

    def _dots(self, axes: Axes, places: Floats) -> Floats:
        """Draw the agents, and return their areas in square points."""
        shades = self.shades[self._partition.labels]
        largest = np.clip(1500 / len(places) ** 0.7, 12, 60) * (2.5 if self._unequal else 1)
        areas: Floats = largest * np.maximum(np.sqrt(self._samples / self._samples.max()), 0.1)
        if self._few:
            colours = np.array(PALETTE)[shades]
            axes.scatter(
                places[:, 0], places[:, 1], s=areas, c=colours, edgecolors="white", linewidths=0.5, zorder=3
            )
            return areas
        shown = np.random.default_rng(0).permutation(len(places))[:MOST_DOTS]
        size = float(np.clip(300 / len(shown) ** 0.5, 1.4 if self._dimension > 1 else 3, 4))
        # In rounds, so that where coalitions overlap the last colour does not bury the others.
        for batch in np.array_split(shown, 8):
            for shade, colour in enumerate(PALETTE):
                x, y = places[batch[shades[batch] == shade]].T
                axes.plot(x, y, "o", color=colour, markersize=size, markeredgewidth=0, rasterized=True)
        return areas


def _segments(axes: Axes, starts: Floats, ends: Floats, shades: Ints, **style: Any) -> None:
    broken = np.stack([starts, ends, np.full_like(starts, np.nan)], axis=1)
    for shade in np.unique(shades):
        axes.plot(*broken[shades == shade].reshape(-1, 2).T, color=PALETTE[shade], **style)
