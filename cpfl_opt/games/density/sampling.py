"""Quasi-random points that stand for a mixture."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cpfl_opt.games.density.components import Component
from cpfl_opt.numerics.arrays import Floats, Ints

BATCHES = 16


class Cloud(NamedTuple):
    points: Floats
    weights: Floats
    """They sum to 1."""
    batches: Ints
    """Each batch is an independent sample, so their spread measures the error of an estimate."""


def draw(components: Sequence[Component], shares: Floats, count: int, seed: int) -> Cloud:
    """About so many weighted points. Light components get more than their share of them."""
    generator = np.random.default_rng(seed)
    points, weights, batches = [], [], []
    for component, share, part in zip(components, shares, shares**0.5 / (shares**0.5).sum(), strict=True):
        size = 1 << max(1, round(np.log2(count * part / BATCHES)))
        for batch in range(BATCHES):
            points.append(_sample(component, size, generator, matched=size >= 64))
            weights.append(np.full(size, share / size / BATCHES))
            batches.append(np.full(size, batch))
    return Cloud(np.vstack(points), np.concatenate(weights), np.concatenate(batches))


def equal_masses(components: Sequence[Component], shares: Floats, count: int) -> Floats:
    """So many points that each stand for the same mass. They are the same in every call."""
    generator = np.random.default_rng(0)
    sizes = np.diff(np.rint(np.append(0, shares.cumsum()) * count)).astype(int).tolist()
    pairs = zip(components, sizes, strict=True)
    return np.vstack(
        [_sample(component, size, generator, matched=False) for component, size in pairs if size]
    )


def _sample(component: Component, size: int, generator: np.random.Generator, matched: bool) -> Floats:
    """Scrambled Sobol points; if `matched`, with each coordinate's exact mean and variance."""
    from scipy.stats import qmc

    if not component.laws:
        return np.reshape(component.source.rvs(size=size, random_state=generator), (size, -1))
    cube = qmc.Sobol(component.dimension, seed=generator).random_base2((size - 1).bit_length())[:size]
    columns = []
    for law, shares in zip(component.laws, cube.T + 2.0**-31, strict=True):
        column = law.quantile(shares)
        if matched:
            column = law.mean + (column - column.mean()) * law.variance**0.5 / column.std()
        columns.append(column)
    return component.placed(np.column_stack(columns))
