"""Lower bounds on the distortion of k coalitions, in any dimension."""

import numpy as np

from cpfl_opt.games.density.components import Component
from cpfl_opt.games.density.game import Density
from cpfl_opt.numerics.arrays import Floats


def least_distortions(game: Density, counts: Floats) -> Floats:
    """Per unit of mass, for each count. Components that can only be sampled count as 0."""
    known = [(c, share) for c, share in zip(game.components, game.shares, strict=True) if c.laws]
    if not known:
        return np.zeros(len(counts))
    # No component does better than it would with all k centres to itself.
    apart = sum(share * _shannon(component, counts) for component, share in known)
    return np.maximum(apart, _beyond_span(known, counts))


def _shannon(component: Component, counts: Floats) -> Floats:
    """A label holds at most ln k nats, and r nats about a coordinate leave its entropy power times e^-2r.

    Independent coordinates share the nats at best by reverse water-filling.
    """
    logs = np.sort([2 * law.entropy - np.log(2 * np.pi * np.e) for law in component.laws])[::-1]
    logs = logs[np.isfinite(logs)]
    level = np.full(len(counts), -np.inf)
    for served, total in enumerate(logs.cumsum(), start=1):
        level = np.maximum(level, (total - 2 * np.log(counts)) / served)
    return sum((np.exp(np.minimum(level, own)) for own in logs), np.zeros(len(counts)))


def _beyond_span(known: list[tuple[Component, float]], counts: Floats) -> Floats:
    """k centres span k - 1 directions, so at least the variance in the lesser directions remains."""
    shares = np.array([share for _, share in known])
    means = np.array([c.placed(np.array([law.mean for law in c.laws])) for c, _ in known])
    means -= shares @ means / shares.sum()
    covariance = means.T * shares @ means
    for component, share in known:
        deviations = component.placed(np.diag([law.variance**0.5 for law in component.laws]))
        covariance += share * deviations.T @ deviations
    variances = np.linalg.eigvalsh(covariance)
    sums = np.append(0, np.maximum(variances - 1e-14 * variances[-1], 0).cumsum())
    return np.asarray(sums[np.maximum(len(variances) + 1 - counts, 0).astype(int)])
