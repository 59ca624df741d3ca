"""Integrals over Voronoi cells in the plane, as integrals along their sides (Green's theorem)."""

import numpy as np

from cpfl_opt.games.density.components import Component
from cpfl_opt.games.density.laws import Law
from cpfl_opt.games.density.moments import NODES, WEIGHTS
from cpfl_opt.numerics.arrays import Floats, Ints
from cpfl_opt.numerics.clustering import group_sums

_NOISE = 1e-14
"""The share of a component's mass that rounding can leave in an empty cell."""

Polygon = list[complex]
"""Corners, anticlockwise."""


def cell_integrals(component: Component, sites: Floats) -> tuple[Floats, Floats, Floats]:
    """For the points nearest each site: their mass, their centroid, and their distortion about it."""
    (across, left), (up, below) = (law.centred for law in component.laws)
    local = (sites if component.axes is None else sites @ component.axes.T) - (left, below)
    starts, ends, cells = _sides(local[:, 0] + 1j * local[:, 1], across.edges, up.edges)
    starts, ends, cells = _cut(starts, ends, cells, across, up)
    nodes = (starts[:, None] + (ends - starts)[:, None] * NODES).ravel()
    cells = np.repeat(cells, len(NODES))
    # Each node stands for the strip between it and the mean's height, with a sign.
    strips = up.moments(np.minimum(nodes.imag, up.mean), np.maximum(nodes.imag, up.mean))
    steps = np.outer((starts - ends).real, WEIGHTS).ravel()
    masses = steps * across.height(nodes.real) * np.sign(nodes.imag - up.mean) * strips.mass
    mass = np.bincount(cells, masses, len(sites)).astype(np.float64)
    mass[mass <= _NOISE] = 0
    places = np.column_stack([nodes.real, strips.mean])
    centroids = group_sums(places, masses, cells, len(sites))[1] / np.where(mass > 0, mass, np.inf)[:, None]
    squares = ((places - centroids[cells]) ** 2).sum(axis=1) + strips.variance
    distortions = np.maximum(np.bincount(cells, masses * squares, len(sites)), 0) * (mass > 0)
    return mass, component.placed(centroids + np.array([left, below])), distortions


def _sides(sites: Floats, xs: Floats, ys: Floats) -> tuple[Floats, Floats, Ints]:
    """Where each side of each cell starts and ends, as complex numbers, and whose it is."""
    box = [complex(xs[0], ys[0]), complex(xs[-1], ys[0]), complex(xs[-1], ys[-1]), complex(xs[0], ys[-1])]
    starts, ends, cells = [], [], []
    for cell, site in enumerate(sites.tolist()):
        polygon = box
        for other in sites[np.argsort(np.abs(sites - site))[1:]].tolist():
            if not polygon or abs(other - site) > 2 * max(abs(corner - site) for corner in polygon):
                break
            polygon = _nearer(polygon, site, other)
        starts += polygon
        ends += polygon[1:] + polygon[:1]
        cells += [cell] * len(polygon)
    return np.array(starts), np.array(ends), np.array(cells)


def _nearer(polygon: Polygon, site: complex, other: complex) -> Polygon:
    """The part of the polygon that is nearer to the site than to the other."""
    middle, normal = (site + other) / 2, (other - site).conjugate()
    excess = [((corner - middle) * normal).real for corner in polygon]
    kept = []
    for at, corner in enumerate(polygon):
        if (excess[at - 1] > 0) != (excess[at] > 0):
            # Stepping from the nearer corner keeps the digits when the other is far out in a tail.
            near, far = sorted((at - 1, at), key=lambda end: abs(excess[end]))
            share = excess[near] / (excess[near] - excess[far])
            kept.append(polygon[near] + (polygon[far] - polygon[near]) * share)
        if excess[at] <= 0:
            kept.append(corner)
    return kept


def _cut(starts: Floats, ends: Floats, cells: Ints, across: Law, up: Law) -> tuple[Floats, Floats, Ints]:
    """The sides in pieces, along each of which both laws are smooth."""
    for edges, axis in ((across.edges, 1), (up.edges, 1j)):
        begin, finish = (starts / axis).real, (ends / axis).real
        first = np.searchsorted(edges, np.minimum(begin, finish), side="right")
        counts = np.maximum(np.searchsorted(edges, np.maximum(begin, finish)) - first, 0)
        side = np.repeat(np.arange(len(starts)), counts)
        rank = np.arange(len(side)) - np.repeat(counts.cumsum() - counts, counts)
        crossed = edges[first[side] + np.where(begin[side] < finish[side], rank, counts[side] - 1 - rank)]
        anchor = np.where(np.abs(starts) < np.abs(ends), starts, ends)[side]
        slope = (ends - starts)[side] / (finish - begin)[side]
        crossings = anchor + slope * (crossed - (anchor / axis).real)
        starts, ends = np.insert(starts, side + 1, crossings), np.insert(ends, side, crossings)
        cells = np.repeat(cells, counts + 1)
    return starts, ends, cells
