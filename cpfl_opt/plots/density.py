"""A density's regions, and its agents' errors."""

import numpy as np

from cpfl_opt.games.density.game import Density
from cpfl_opt.games.density.regions import Regions
from cpfl_opt.games.density.sampling import equal_masses
from cpfl_opt.numerics.arrays import Floats, Ints
from cpfl_opt.numerics.clustering import nearest
from cpfl_opt.plots import canvas
from cpfl_opt.plots.canvas import PALETTE, Axes
from cpfl_opt.plots.points import MOST_NUMBERED
from cpfl_opt.plots.projection import view_of

_STEPS = 1500
_PIXELS = 600
_AGENTS = 8192


class DensityPicture:
    def __init__(self, regions: Regions) -> None:
        self._regions, self._game = regions, regions.game
        self.shades: Ints = canvas.shades(regions.centroids.reshape(len(regions), -1))

    @property
    def caption(self) -> str:
        if self._game.dimension == 1:
            return "The curve is the density of samples. Each coloured interval under it is a coalition."
        if self._game.integrable:
            return "Each cell is a coalition. Its colour is deeper where the density of samples is higher."
        text = f"{_AGENTS:,} agents drawn from the density, in the colours of their coalitions."
        return text + f" This is a projection from {self._game.dimension:,} dimensions." * (
            self._game.dimension > 2
        )

    def draw(self, given: "Axes | None" = None) -> Axes:
        if self._game.dimension == 1:
            return self._on_line(canvas.axes_for(given, 3.6))
        axes = canvas.axes_for(given, 5.6)
        places = self._as_cells(axes) if self._game.integrable else self._as_dots(axes)
        if len(places) <= MOST_NUMBERED:
            canvas.number_places(axes, places, [PALETTE[shade] for shade in self.shades])
        return axes

    def _on_line(self, axes: Axes) -> Axes:
        places, labels = along_line(self._regions)
        heights = self._game.samples * self._game.line.height(places)
        for shade in np.unique(self.shades):
            inside = self.shades[labels] == shade
            axes.fill_between(places, heights, where=inside, color=PALETTE[shade], alpha=0.8, linewidth=0)
        axes.plot(places, heights, color=canvas.INK, linewidth=1)
        axes.set(xlabel="prior mean", ylabel="samples per unit", ylim=(0, None))
        if len(centroids := self._regions.centroids) <= 25:
            badges = np.column_stack([centroids, np.full(len(centroids), 0.07 * heights.max())])
            canvas.number_places(axes, badges, [PALETTE[shade] for shade in self.shades])
        return axes

    def _as_cells(self, axes: Axes) -> Floats:
        from matplotlib.colors import to_rgba_array

        regions = self._regions
        assert regions.sites is not None
        corners = np.vstack([np.quantile(_agents(self._game), [0.0005, 0.9995], axis=0), regions.centroids])
        margin = 0.04 * np.ptp(corners, axis=0)
        low, high = corners.min(axis=0) - margin, corners.max(axis=0) + margin
        grid = np.stack(np.meshgrid(*np.linspace(low, high, _PIXELS).T), axis=-1).reshape(-1, 2)
        labels = nearest(grid, regions.sites).reshape(_PIXELS, _PIXELS)
        heights = _heights(self._game, grid).reshape(labels.shape)
        image = to_rgba_array(PALETTE)[self.shades[labels]]
        image[..., 3] = 0.12 + 0.88 * np.round(12 * np.sqrt(heights / (heights.max() or 1))) / 12
        image[1:, 1:][(labels[1:, 1:] != labels[:-1, 1:]) | (labels[1:, 1:] != labels[1:, :-1])] = 1
        shape = (high - low)[0] / (high - low)[1]
        extent = (low[0], high[0], low[1], high[1])
        axes.imshow(image, origin="lower", extent=extent, aspect="equal" if 0.2 < shape < 5 else "auto")
        axes.set(xlabel="prior mean 1", ylabel="prior mean 2")
        return regions.centroids

    def _as_dots(self, axes: Axes) -> Floats:
        agents, regions = _agents(self._game), self._regions
        assert regions.sites is not None
        weights = np.append(np.ones(len(agents)), np.zeros(len(regions)))
        view = view_of(np.vstack([agents, regions.centroids]), weights)
        colours = np.array(PALETTE)[self.shades[nearest(agents, regions.sites)]]
        x, y = view.places[: len(agents)].T
        axes.scatter(x, y, s=7, c=colours, linewidths=0, rasterized=True)
        axes.set_aspect("equal", adjustable="datalim")
        axes.set(xlabel=view.titles[0], ylabel=view.titles[1])
        return view.places[len(agents) :]


def draw_errors(regions: Regions, given: "Axes | None") -> Axes:
    """An agent without mass has no finite error alone, so the grand coalition is the baseline."""
    game, axes = regions.game, canvas.axes_for(given, 3.4)
    grand = Regions.around(game, regions.centroids.reshape(len(regions), -1)[:1])
    if regions.sites is None:
        across, labels = along_line(regions)
        agents = across[:, None]
        axes.set_xlabel("prior mean")
    else:
        agents = _agents(game)
        across, labels = np.linspace(0, 100, len(agents)), nearest(agents, regions.sites)
        axes.set_xlabel("agents, from the lowest error to the highest (%)")
    curves = (
        ("in one grand coalition", _errors(grand, agents, np.zeros_like(labels)), PALETTE[-1]),
        ("in these coalitions", _errors(regions, agents, labels), canvas.GOOD),
    )
    for title, errors, colour in curves:
        axes.plot(across, errors if regions.sites is None else np.sort(errors), color=colour, label=title)
    axes.set(ylabel="error", ylim=(0, 3 * np.quantile(curves[1][1], 0.95) or None))
    axes.legend(frameon=False, ncols=2, loc="lower left", bbox_to_anchor=(0, 1))
    return axes


def along_line(regions: Regions) -> tuple[Floats, Ints]:
    """Ascending places that cover the density and lie on both sides of each boundary, with their regions."""
    line, cuts = regions.game.line, regions.boundaries
    assert cuts is not None
    ends = np.append(line.spaced(np.array([0.0005, 0.9995]), 1), regions.centroids)
    even = np.linspace(ends.min() - 0.03 * np.ptp(ends), ends.max() + 0.03 * np.ptp(ends), _STEPS)
    dense = line.spaced(np.linspace(0.001, 0.999, _STEPS // 3), 1)  # narrow peaks fall between even steps
    places = np.unique(np.concatenate([even, dense, cuts, np.nextafter(cuts, np.inf)]))
    return places, np.searchsorted(cuts, places)


def _agents(game: Density) -> Floats:
    return equal_masses(game.components, game.shares, _AGENTS)


def _errors(regions: Regions, agents: Floats, labels: Ints) -> Floats:
    game, centroids = regions.game, regions.centroids.reshape(len(regions), -1)
    with np.errstate(divide="ignore", invalid="ignore"):  # the mass of a far tail may round to 0
        noise = float(game.sampling_variance) / regions.masses[labels]
    errors = noise + ((agents - centroids[labels]) ** 2).sum(axis=1) + float(game.prior_variance)
    return np.asarray(np.nan_to_num(errors, posinf=1e300))


def _heights(game: Density, points: Floats) -> Floats:
    heights = np.zeros(len(points))
    for component, share in zip(game.components, game.shares, strict=True):
        along = points if component.axes is None else points @ component.axes.T
        heights += share * np.prod(
            [law.height(x) for law, x in zip(component.laws, along.T, strict=True)], axis=0
        )
    return heights
