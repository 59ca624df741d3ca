"""Points of many dimensions, seen in the plane."""

from dataclasses import dataclass

import numpy as np

from cpfl_opt.numerics.arrays import Floats
from cpfl_opt.plots.words import percent

_MOST_FITTED = 500


@dataclass(frozen=True)
class View:
    places: Floats
    titles: tuple[str, ...]
    """Of the axes."""


def view_of(points: Floats, weights: Floats) -> View:
    """The points themselves up to two dimensions, and otherwise along their principal axes."""
    if points.shape[1] <= 2:
        return View(points, ("prior mean",) if points.shape[1] == 1 else ("prior mean 1", "prior mean 2"))
    shares = weights / weights.sum()
    centred = points - shares @ points
    scaled = centred * np.sqrt(shares)[:, None] / (np.abs(centred).max() or 1)
    rows = np.random.default_rng(0).permutation(len(points))[
        : max(_MOST_FITTED, 10**7 // points.shape[1] ** 2)
    ]
    axes = np.zeros((2, points.shape[1]))
    axes[: len(rows)] = np.linalg.svd(scaled[rows], full_matrices=False)[2][:2]
    kept = ((scaled @ axes.T) ** 2).sum(axis=0) / ((scaled**2).sum() or 1)
    titles = (f"principal axis {at + 1} ({percent(round(kept[at], 3))} of the variance)" for at in range(2))
    return View(centred @ axes.T, tuple(titles))
