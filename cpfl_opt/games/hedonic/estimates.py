"""The prices that a good partition of a hedonic game suggests."""

import numpy as np

from cpfl_opt.games.hedonic.patches import nearest
from cpfl_opt.games.hedonic.points import Points
from cpfl_opt.games.pricing import Estimate, Prices, labelled
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Floats, Ints

_NEIGHBOURS = 8


def implied_prices(points: Points, labels: Ints, fixed_count: bool, limit: Limit) -> Estimate:
    """Each agent pays between what it adds to its own coalition and what it would add to another."""
    samples, owns = points.samples, points.prior * points.samples
    masses, centroids, scatters, mean_owns = points.summary(labelled(labels))
    stay, leave = np.zeros(len(labels)), np.full(len(labels), np.inf)
    for others in [labels, *nearest(centroids, points.means, _NEIGHBOURS).T]:
        limit.check()
        mass, home = masses[others], labels == others
        pull = samples * (
            mass * ((points.means - centroids[others]) ** 2).sum(axis=1) - owns + mean_owns[others]
        )
        stay[home] = (pull / np.maximum(mass - samples, 1e-15 * mass))[home]
        leave[~home] = np.minimum(leave, pull / (mass + samples))[~home]
    alone = np.bincount(labels)[labels] == 1
    noise = points.noise
    if fixed_count:  # what one more coalition would save is less than what dropping any would cost
        dropping = np.bincount(labels, np.maximum(leave - stay * ~alone, 0)) + mean_owns
        noise = float(min(0.8 * dropping.min(), scatters.max() + owns.max()))
    leave = np.minimum(leave, noise - owns)
    stay = np.minimum(np.where(alone, leave, stay), leave)
    typical = (noise * len(masses) + scatters.sum()) / len(labels)
    room: Floats = np.maximum(leave - stay, 0.05 * typical) + 1e-300
    missing = noise + scatters - mean_owns - np.bincount(labels, stay)
    shares = stay + room / np.bincount(labels, room)[labels] * missing[labels]
    return Estimate(
        Prices(-shares - owns, {1: noise} if fixed_count else {}), np.minimum(room, 4 * typical) + 1e-150
    )
