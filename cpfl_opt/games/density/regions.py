"""A partition of a density."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cpfl_opt.errors import InputError
from cpfl_opt.games.density.game import Density
from cpfl_opt.games.density.plane import cell_integrals
from cpfl_opt.games.density.points import read_points
from cpfl_opt.games.density.sampling import BATCHES
from cpfl_opt.numerics.arrays import Floats, Ints
from cpfl_opt.numerics.clustering import group_sums, nearest


@dataclass(frozen=True, eq=False, repr=False)
class Regions:
    """Intervals between `boundaries` on the line, and otherwise the points nearest each of the `sites`.

    Build one with `between` or `around`, which leave out regions that hold no agents.
    """

    game: Density
    centroids: Floats
    """One number a region on the line, and otherwise one row."""
    masses: Floats
    distortions: Floats
    boundaries: Floats | None = None
    """One fewer than the regions."""
    sites: Floats | None = None
    """They equal the centroids once an algorithm has converged."""
    standard_error: float = 0.0
    """Of the value, where that is estimated by sampling."""

    @classmethod
    def between(cls, game: Density, boundaries: Floats) -> "Regions":
        cells = game.line.cells(boundaries)
        filled = cells.log_mass > -np.inf
        masses = game.samples * cells.mass[filled]
        kept = boundaries[np.flatnonzero(filled)[:-1]]
        return cls(game, cells.mean[filled], masses, masses * cells.variance[filled], kept)

    @classmethod
    def around(cls, game: Density, sites: Floats) -> "Regions":
        if game.dimension == 1:
            ascending = np.unique(sites)
            return cls.between(game, (ascending[:-1] + ascending[1:]) / 2)
        sites = sites[np.sort(np.unique(sites, axis=0, return_index=True)[1])]
        masses, centroids, distortions, error = (_integrated if game.integrable else _sampled)(game, sites)
        kept, total = masses > 0, game.samples
        return cls(
            game,
            centroids[kept],
            total * masses[kept],
            total * distortions[kept],
            None,
            sites[kept],
            total * error,
        )

    @classmethod
    def read(cls, game: Density, given: Any, bare: str = "boundaries") -> "Regions":
        """From a result, {"boundaries": ...}, {"centroids": ...}, text such as "centroids: 0,0|1,1", or
        numbers alone, which on the line mean what `bare` says. Every region must hold agents."""
        if isinstance(given, cls) and given.game is game:
            return given
        kind, numbers = read_points(given, game.dimension, bare if game.dimension == 1 else "centroids")
        count = len(numbers) + (kind == "boundaries")
        if not 1 <= count <= game.most_coalitions:
            raise InputError(f"a partition needs from 1 to {game.most_coalitions:,} regions, not {count:,}")
        if kind == "boundaries" and (np.diff(numbers[:, 0]) <= 0).any():
            raise InputError("the boundaries must ascend")
        regions = cls.between(game, numbers[:, 0]) if kind == "boundaries" else cls.around(game, numbers)
        if len(regions) < count:
            raise InputError(f"these {kind} make {count} regions, but only {len(regions)} hold any agents")
        return regions

    def __len__(self) -> int:
        return len(self.masses)

    @property
    def distortion(self) -> float:
        return float(self.distortions.sum())

    @property
    def value(self) -> float:
        """The social error."""
        return self.game.social_error(len(self), self.distortion)

    @property
    def sampling_note(self) -> str:
        return f"The value is sampled, with a standard error of {self.standard_error:.2g}."

    def to_dict(self) -> dict[str, Any]:
        arrays = {"centroids": self.centroids, "boundaries": self.boundaries, "sites": self.sites}
        return {
            "value": self.value,
            **({} if self.game.integrable else {"standard_error": self.standard_error}),
            "distortion": self.distortion,
            **{key: array.tolist() for key, array in arrays.items() if array is not None},
            "masses": self.masses.tolist(),
        }

    def rows(self) -> list[tuple[Any, ...]]:
        """A table with one region a row, header first."""
        columns: dict[str, Any] = {"#": range(1, len(self) + 1)}
        if self.boundaries is None:
            centroids = [", ".join(f"{x:.6g}" for x in centroid) for centroid in self.centroids]
        else:
            centroids, cuts = self.centroids.tolist(), self.boundaries.tolist()
            columns |= {"from": [-np.inf, *cuts], "to": [*cuts, np.inf]}
        columns |= {"samples": self.masses.tolist(), "distortion": self.distortions.tolist()}
        return [(*columns, "centroid"), *zip(*columns.values(), centroids, strict=True)]

    def __repr__(self) -> str:
        return f"<{len(self):,} region{'s' * (len(self) > 1)} with social error {self.value:.10g}>"


def _integrated(game: Density, sites: Floats) -> tuple[Floats, Floats, Floats, float]:
    """Each cell's mass, centroid and distortion, and the standard error of the distortions' sum."""
    masses, points, within = map(
        np.array, zip(*(cell_integrals(one, sites) for one in game.components), strict=True)
    )
    cells = np.tile(np.arange(len(sites)), len(masses))
    weights = (game.shares[:, None] * masses).ravel()
    mass, centroids, squares = _about_centroids(points.reshape(-1, 2), weights, cells, len(sites))
    return mass, centroids, game.shares @ within + np.bincount(cells, squares, len(sites)), 0.0


def _sampled(game: Density, sites: Floats) -> tuple[Floats, Floats, Floats, float]:
    points, weights, batches = game.cloud
    cells = nearest(points, sites)
    mass, centroids, squares = _about_centroids(points, weights, cells, len(sites))
    error = float(np.bincount(batches, squares).std(ddof=1)) * BATCHES**0.5
    return mass, centroids, np.bincount(cells, squares, len(sites)).astype(np.float64), error


def _about_centroids(
    points: Floats, weights: Floats, cells: Ints, count: int
) -> tuple[Floats, Floats, Floats]:
    """Each cell's mass and centroid, and each point's weighted squared distance to its own.

    Sums start from the cell's heaviest point, since a site or the origin may be far away.
    """
    ascending, heaviest = np.argsort(weights, kind="stable"), np.zeros(count, np.int64)
    heaviest[cells[ascending]] = ascending
    origins = points[heaviest]
    offsets = points - origins[cells]
    mass, sums = group_sums(offsets, weights, cells, count)
    shifts = sums / np.where(mass > 0, mass, np.inf)[:, None]
    offsets -= shifts[cells]
    return mass, origins + shifts, weights * np.einsum("ij,ij->i", offsets, offsets)
