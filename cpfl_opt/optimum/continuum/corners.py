"""Finite games whose optimum bounds a density's.

Spread the mass of each cell of a grid onto its corners, keeping its mean. For any centres c, the function
min |t - c|^2 - |t|^2 is concave in t, so spreading cannot raise its integral. Hence the density's distortion
is at least the corners', less the second moment that spreading added. Leaving out mass only lowers it.
"""

from typing import NamedTuple

import numpy as np

from cpfl_opt.games.density.game import Density
from cpfl_opt.games.density.laws import Law
from cpfl_opt.games.density.line import Line
from cpfl_opt.numerics.arrays import Floats


class Corners(NamedTuple):
    points: Floats
    weights: Floats
    added: float
    """The second moment that spreading added."""


def on_line(law: Law | Line, nodes: Floats) -> Corners:
    """The mass between the first and the last node."""
    cells = law.moments(nodes[:-1], nodes[1:])
    mass, width = cells.mass, np.diff(nodes)
    along = np.clip((cells.mean - nodes[:-1]) / width, 0, 1)
    weights = np.append(mass * (1 - along), 0) + np.append(0, mass * along)
    return Corners(nodes, weights, float(mass @ (along * (1 - along) * width**2 - cells.variance)))


def trimmed(line: Line, nodes: Floats, negligible: float) -> Floats:
    """Without the cells at either end whose second moment about the mean sums to a negligible amount."""
    cells = line.moments(nodes[:-1], nodes[1:])
    second = cells.mass * ((cells.mean - cells.mass @ cells.mean) ** 2 + cells.variance)
    negligible = min(negligible, 1e-3 * second.sum())
    first = int(np.searchsorted(second.cumsum(), negligible))
    return nodes[first : len(nodes) - int(np.searchsorted(second[::-1].cumsum(), negligible))]


def in_plane(game: Density, count: int, negligible: float) -> Corners:
    """About so many corners. Components with the same axes share a grid."""
    frames: dict[bytes, list[int]] = {}
    for at, component in enumerate(game.components):
        frames.setdefault(b"" if component.axes is None else component.axes.tobytes(), []).append(at)
    points, weights, added = [], [], 0.0
    for members in frames.values():
        components, shares = [game.components[at] for at in members], game.shares[members]
        lines = [Line([component.laws[axis] for component in components], shares) for axis in (0, 1)]
        xs, ys = _grid_lines(lines, count / len(frames), negligible)
        table = np.zeros((len(xs), len(ys)))
        for component, share in zip(components, shares, strict=True):
            across, up = on_line(component.laws[0], xs), on_line(component.laws[1], ys)
            table += share * np.outer(across.weights, up.weights)
            added += share * (across.added * up.weights.sum() + up.added * across.weights.sum())
        grid = components[0].placed(np.stack(np.meshgrid(xs, ys, indexing="ij"), axis=-1).reshape(-1, 2))
        points.append(grid)
        weights.append(table.ravel())
    return _without_dust(Corners(np.vstack(points), np.concatenate(weights), added), negligible)


def _grid_lines(lines: list[Line], count: float, negligible: float) -> list[Floats]:
    """Spacing by the density to the power -1/3 adds the least second moment."""
    spans = [line.measure(1 / 3)[-1] ** 1.5 for line in lines]
    found = []
    for line, span, other in zip(lines, spans, spans[::-1], strict=True):
        number = int(np.clip((count * span / other) ** 0.5, 6, max(6, count / 6)))
        ends = trimmed(line, line.mesh, negligible)[[0, -1]]
        shares = np.interp(ends, line.mesh, measure := line.measure(1 / 3)) / measure[-1]
        nodes = line.spaced(np.linspace(shares[0], shares[1], number), 1 / 3)
        found.append(np.unique(np.clip(np.append(nodes, _shores(line, nodes)), *ends)))
    return found


def _shores(line: Line, nodes: Floats) -> Floats:
    """More nodes for the cells that reach across a void, whose corners would lie far from their mass."""
    widths = np.diff(nodes)
    usual = np.minimum(np.append(widths[1:], np.inf), np.append(np.inf, widths[:-1]))
    extra = [np.zeros(0)]
    for at in np.flatnonzero(widths > 3 * usual):
        steps = usual[at] * 2.0 ** np.arange(int(np.log2(widths[at] / usual[at])))
        extra += [nodes[at] + steps, nodes[at + 1] - steps]
    return np.concatenate(extra)


def _without_dust(corners: Corners, negligible: float) -> Corners:
    points, weights, added = corners
    second = weights * ((points - weights @ points) ** 2).sum(axis=1)
    order = np.argsort(second + weights * second.sum())
    dust = (second[order].cumsum() <= min(negligible, 1e-3 * second.sum())) & (weights[order].cumsum() < 1e-4)
    kept = np.sort(order[~dust & (weights[order] > 0)])
    return Corners(points[kept], weights[kept], added)
